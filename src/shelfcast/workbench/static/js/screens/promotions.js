// Promotions: a calendar of those that are planned, and what a new one would do before it is saved.

import { get, post } from "../api.js";
import { undoButton, undoDecisions } from "../decisions.js";
import { fill, h, icon } from "../dom.js";
import { capital, counted, day, daysBetween, heading, month, number, parseNumber, percent, signed } from "../format.js";
import { ask, attempt, toast } from "../messages.js";
import { blank, button, card, field, figure, meter, pageHead, runReminder, select, suffixed, table, tag } from "../parts.js";
import { can, ended, refresh, state } from "../state.js";

const offer = ({ discount, uplift }) => [discount && `${percent(discount)} off`, uplift && `${signed(uplift, percent)} units`].filter(Boolean).join(", ");

function calendar({ periods, step, planned, saved, group }) {
  const [start, days] = [periods[0].first, daysBetween(periods[0].first, periods.at(-1).last) + 1];
  const share = (iso, extra = 0) => Math.min(Math.max((daysBetween(start, iso) + extra) / days, 0), 1);
  const placed = ({ first, last }) => ({ "--from": `${100 * share(first)}%`, "--length": `${100 * (share(last, 1) - share(first))}%` });
  const slots = (where) => periods.map((period) => can("planner")
    ? h("button.slot", { style: placed(period), tabindex: -1, "aria-label": `Plan a promotion from ${day(period.first)}`, onclick: () => plan({ ...period, where }) })
    : h(".slot", { style: placed(period) }));
  const lane = (name, where, spans) => h(".lane", name, h(".track", slots(where), spans));
  const label = ({ first, date }) => (step === "week" ? day(first) : month(date));
  const given = (span) => h(".span.amber", { style: placed(span), title: `${day(span.first)} to ${day(span.last)}: ${counted(span.items, "item")} on offer` }, counted(span.items, "item"));
  return h(".scroll", h(".calendar",
    h(".lane", h("small", group ? heading(group) : ""), h(".track", periods.map((period) => h(".slot", { style: placed(period) }, label(period))))),
    saved.map((each) => lane(h("b", each.name), each.where, h("button.span.blue", { style: placed(each), onclick: () => show(each) }, offer(each)))),
    planned.map((row) => lane(h("span", row.label), row.where, row.spans.map(given))),
  ));
}

const show = (promotion) => ask({
  title: promotion.name,
  body: [h("p", `${capital(offer(promotion))} on ${promotion.scope}, from ${day(promotion.first)} to ${day(promotion.last)}.`), h("p.quiet", `Planned by ${promotion.author}.`)],
  button: can("planner") && "Remove it", danger: true,
  submit: () => undoDecisions([promotion.id]),
});

function effects({ before, after, items, notices }) {
  const change = (name, key, note) => after[key] != null && figure(name, signed(after[key] - before[key]), note ?? `${number(before[key])} to ${number(after[key])}`);
  const loses = after.margin < before.margin;
  return [
    h("p.quiet", `For ${counted(items, "item")}, over the whole forecast:`),
    h(".figures.effects", change("Units", "units"), change("Revenue", "revenue"), change("Margin", "margin"), change("Orders, at cost", "order_value") || change("Units to order", "order_units")),
    [loses && "The extra units do not pay for the discount.", ...notices].filter(Boolean).map((notice) => h(".notices", notice)),
  ];
}

async function plan({ first, last, where = {} }) {
  const [[column, value] = ["", ""]] = Object.entries(where);
  const [values, result] = [h("datalist", { id: "group-values" }), h(".dialog-body", { role: "status" })];
  const chosen = h("input", { name: "value", value, list: "group-values", autocomplete: "off", required: true, disabled: !column });
  const offerValues = attempt(async (name) => fill(values, name && (await get("values", { column: name })).values.map((text) => h("option", { value: text }))));
  const onchange = ({ target }) => ((chosen.value = ""), (chosen.disabled = !target.value), offerValues(target.value));
  const share = (text) => (text.trim() ? parseNumber(text.replace("%", "")) / 100 : null);
  const asked = (typed) => ({ name: typed.name, first: typed.first, last: typed.last, where: typed.column ? { [typed.column]: typed.value } : {}, discount: share(typed.discount), uplift: share(typed.uplift) });
  offerValues(column);

  async function tryIt({ target }) {
    const form = target.closest("form");
    if (!form.reportValidity()) return;
    try {
      fill(result, h("small", "Forecasting with the promotion…"), meter(null));
      const job = await ended(await post("promotions/preview", asked(Object.fromEntries(new FormData(form)))));
      fill(result, job.state === "done" ? effects(job.result) : h("p.problem", job.error ?? "It was cancelled."));
    } catch (error) {
      fill(result, h("p.problem", error.message));
    }
  }

  const dated = (label, name, day) => field(label, h("input", { type: "date", name, value: day, required: true }));
  await ask({
    title: "Plan a promotion", wide: true, button: "Save and update the plan",
    body: h(".dialog-body", { oninput: (event) => event.target.name === "name" || fill(result) },
      h(".fields",
        field("Name", h("input", { name: "name", value: "Promotion", required: true, maxlength: 80 })),
        field("Applies to", select([["", "Everything"], ...state.run.columns.map((name) => [name, heading(name)])], column, { name: "column", onchange })),
        field("Which", chosen), values),
      h(".fields", dated("From", "first", first), dated("To", "last", last),
        field("Discount", suffixed("%", { name: "discount", autofocus: true })),
        field("Extra lift", suffixed("%", { name: "uplift" }), "Beyond what the discount brings")),
      h("div", button([icon("forecast"), "See what it does"], attempt(tryIt))), result),
    async submit(typed) {
      const { job } = await post("promotions", asked(typed));
      toast(job ? "Saved. The plan is being run again with it." : "Saved. It counts from the next run, which you can start on the Data screen.");
      await refresh();
    },
  });
}

export default {
  path: "promotions", title: "Promotions", icon: "calendar",
  async show(page) {
    const known = await get("promotions");
    const add = can("planner") && button([icon("plus"), "Plan a promotion"], () => plan(known.periods[Math.min(2, known.periods.length - 1)]), { class: "primary" });
    const columns = [
      { title: "Name", show: (row) => [h("b", row.name), " ", !row.in_plan && tag("Not in the plan yet", "amber")] },
      { title: "Applies to", show: (row) => capital(row.scope), wide: true },
      { title: "Dates", show: (row) => `${day(row.first)} to ${day(row.last)}` },
      { title: "Offer", show: offer },
      { title: "By", show: (row) => row.author, wide: true },
      { title: h("span", { "aria-label": "Actions" }), numeric: true, show: undoButton },
    ];
    const note = `Amber shows the items on offer in the current plan.${can("planner") ? " Click a free place to plan one there." : ""}`;
    return [
      pageHead("Promotions", "See the units, margin and orders of an offer before you commit to it.", add),
      runReminder(page),
      card("Calendar", note, calendar(known)),
      card("Planned here", null, known.saved.length ? table(columns, known.saved) : blank("calendar", "None yet", "A promotion that you save here is part of every later forecast and order.")),
    ];
  },
};
