// How the files were read, and the questions that they raise.

import { h } from "../../dom.js";
import { counted, parseNumber } from "../../format.js";
import { attempt } from "../../messages.js";
import { field, suffixed } from "../../parts.js";
import { can } from "../../state.js";

export function reading({ summary, files, warnings }) {
  const file = ({ name, columns, findings }, place) =>
    h("details", { open: place === 0 }, h("summary", h("b", name), " ", h("span.quiet", counted(columns.length, "column"))),
      h(".roles", columns.map(({ column, role }) => h("span", column, h("small", role)))),
      findings.map((finding) => h("p", finding)));
  return [h("p", summary), warnings.length > 0 && h(".notices", warnings.map((warning) => h("p", warning))), files.map(file)];
}

function form(fields, submit) {
  const save = attempt(submit);
  const onsubmit = (event) => (event.preventDefault(), save([...new FormData(event.target).values()]));
  return h("form.stack", { onsubmit }, h(".fields", fields), h("button.button.primary", "Save"));
}

function leadTimes({ suppliers }, answerDays) {
  const fields = suppliers.map(({ supplier, items }) => field(supplier || "No supplier named", suffixed("days", { name: "days", required: true }), counted(items, "item")));
  const save = (typed) => answerDays(Object.fromEntries(suppliers.map(({ supplier }, place) => [supplier, parseNumber(typed[place])])));
  return h(".callout.blue", h("h2", "How long does a delivery take?"), h("p", "Give the days from placing an order until its goods can be sold."), can("planner") && form(fields, save));
}

// Where no choice can be offered, or none may fit, the answer is typed.
const TYPED = {
  year: ["The year of the first date", (text) => text],
  unit_size: ["The units in one, as in Box=24", (text, given = []) => [given, text].flat()],
};

// Our messages go on to name the options of the command, for which this screen has buttons.
const withoutOptions = (message) => message.replace(/(?<=[.?]) (Give|Say|Read|If|Check|Export|Write)\b[^.]*--[a-z].*$/s, "").replace(/,? (or )?give --[a-z].*$/s, ".");

export function problem({ error, question }, given, answer, answerDays) {
  if (!question) return h(".callout.red", { role: "alert" }, h("h2", "The files cannot be used yet"), h("p", error));
  if (question.suppliers) return leadTimes(question, answerDays);
  const choice = ({ label, options, examples }) =>
    h("button", { type: "button", onclick: attempt(() => answer(options)) }, h("b", label), examples.length > 0 && h("small", examples.join(" · ")));
  const [hint, read] = TYPED[question.option] ?? [];
  const typed = hint && form(field(hint, h("input", { name: "answer", required: true })), ([text]) => answer({ [question.option]: read(text, given[question.option]) }));
  const answerable = can("planner") && (typed || question.choices.length > 0);
  return h(".callout.blue", { role: "alert" }, h("h2", "A question"), h("p", answerable ? withoutOptions(question.message) : question.message),
    answerable && [h(".choices", question.choices.map(choice)), typed]);
}
