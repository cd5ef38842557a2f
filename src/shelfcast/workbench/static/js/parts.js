// Pieces that several screens are made of.

import { post } from "./api.js";
import { debounced, fill, h, icon } from "./dom.js";
import { number } from "./format.js";
import { attempt } from "./messages.js";
import { link } from "./router.js";
import { can, isRunning, refresh, state, watch } from "./state.js";

export const pageHead = (title, lead, ...actions) =>
  h("header.page-head", h("div", h("h1", title), typeof lead === "string" ? h("p.lead", lead) : lead), actions);

export const card = (title, note, ...content) => h("section.card", h("h2", title), note && h("p.quiet", note), content);

export const figure = (name, value, note, { tone, href } = {}) =>
  h(href ? "a.figure" : ".figure", { class: tone, href }, h("span", name), h("strong", value), h("small", note));

export const tag = (text, tone = "grey") => h("span.tag", { class: tone, title: text }, text);

// A bar that is `share` full, or one that moves if the share is unknown.
export const meter = (share, tone = "blue") =>
  h("span.meter", { class: `${tone} ${share == null ? "moving" : ""}`, style: { "--share": `${100 * Math.min(share ?? 0, 1)}%` } });

export const blank = (symbol, title, text, action) => h(".blank", icon(symbol), h("h2", title), h("p", text), action);

export const itemLink = ({ where }) => link("item", { where });

export const itemCell = (row) => [h("a.item", { href: itemLink(row) }, row.label), row.description && h("small.name", row.description)];

export const button = (label, onclick, properties) => h("button.button", { type: "button", onclick, ...properties }, label);

export const field = (label, control, note) => h("label.field", label, control, note && h("small", note));

export const suffixed = (suffix, properties) =>
  h("span.suffixed", h("input", { inputmode: "decimal", autocomplete: "off", ...properties }), h("span", suffix));

export const reasonField = (required = false) =>
  field("Reason", h("input", { name: "reason", maxlength: 500, required, placeholder: required ? "" : "Optional. It is kept in the history." }));

export const select = (options, value, properties) =>
  h("select", { value, ...properties }, options.map(([key, text]) => h("option", { value: key }, text)));

export const searchBox = (value, onSearch, label = "Filter items") =>
  h("input", { type: "search", value, placeholder: label, "aria-label": label, oninput: debounced((event) => onSearch(event.target.value)) });

// Buttons of which one is pressed. Its method `show` presses another, and gives each a count.
export function segments(label, options, value, onChoose) {
  const buttons = options.map(([key]) => h("button", { type: "button", onclick: () => (element.show(key), onChoose(key)) }));
  const element = h(".segments", { role: "group", "aria-label": label }, buttons);
  let counts = {};
  element.show = (chosen, latest = counts) => {
    counts = latest;
    options.forEach(([key, text], at) => {
      fill(buttons[at], text, key in counts && h("span.count", number(counts[key]))).ariaPressed = key === chosen;
    });
  };
  element.show(value);
  return element;
}

// A plain table. A column is { title, show(row), numeric, wide }.
export function table(columns, rows, rowProperties = () => ({})) {
  const kept = columns.filter(Boolean);
  const classes = ({ numeric, wide }) => `${numeric ? "number" : ""} ${wide ? "wide" : ""}`;
  const cell = (column, row) => h("td", { class: classes(column) }, column.show(row));
  return h(".scroll", h("table",
    h("thead", h("tr", kept.map((column) => h("th", { scope: "col", class: classes(column), title: column.hint }, column.title)))),
    h("tbody", rows.map((row) => h("tr", rowProperties(row), kept.map((column) => cell(column, row))))),
  ));
}

export const notices = (messages) =>
  messages.length === 1 ? h(".notices", messages[0])
    : messages.length > 1 && h("details.notices", h("summary", `${messages.length} notes on this plan`), messages.map((message) => h("p", message)));

// Says so while the plan is behind something that only a new run can take in.
export function runReminder({ signal }) {
  const words = h("span.spread");
  const update = can("planner") && button("Update the plan", attempt(() => post("jobs/run").then(refresh)), { class: "small" });
  const element = h(".notices.reminder", { role: "status" }, words, update);
  function show() {
    const { outdated, needs_a_run } = state.run;
    words.textContent = outdated ? "Orders or transfers were approved since this plan was made. Update it before you approve more."
      : "A promotion, a markdown or another change needs a new run before the plan can follow it.";
    element.hidden = !(outdated || needs_a_run) || isRunning();
  }
  watch(show, signal);
  show();
  return element;
}

let plotly = null;

// Plotly is large, so it is fetched when the first page is already on screen.
export const loadPlotly = () =>
  (plotly ??= new Promise((onload, onerror) => document.head.append(h("script", { src: "/plotly.js", onload, onerror }))));

// `draw` is the report's, from view.js.
export const drawChart = (target, chart) => loadPlotly().then(() => draw(target, chart));

export function chart(page, figure) {
  const target = h(".chart");
  page.onShown(() => void drawChart(target, figure));
  page.signal.addEventListener("abort", () => setTimeout(() => target.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot)), 5000));
  return target;
}
