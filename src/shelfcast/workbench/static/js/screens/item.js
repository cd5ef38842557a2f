// Item: sales, forecast and stock on one time axis, why the order is what it is, and what a change would do.
// stockCallout, orderSum, deliveryList and factList are the report's, from order_line.js.

import { get, post } from "../api.js";
import { decisionList, undoDecisions } from "../decisions.js";
import { debounced, fill, h, icon } from "../dom.js";
import { counted, date, day, estimate, heading, number, parseNumber, units } from "../format.js";
import { attempt, undoable } from "../messages.js";
import { button, card, chart, drawChart, field, figure, itemLink, pageHead, suffixed, table, tag } from "../parts.js";
import { link } from "../router.js";
import { can, refresh, state } from "../state.js";

function figures({ line, sold, forecast, last_year, stretch }) {
  return [
    line && figure("On hand", units(line.on_hand), line.incoming ? `and ${units(line.incoming)} on order` : "nothing on order"),
    figure("Sold", estimate(sold), `in the last ${stretch}`),
    figure("Forecast", estimate(forecast), `for the next ${stretch}`),
    last_year != null && figure("A year earlier", estimate(last_year), "in the same season"),
  ];
}

function outcome({ line }, saved) {
  const moved = saved.line.order !== line.order;
  const what = line.po
    ? ["Approved in ", h("a", { href: link("order", { number: line.po }) }, line.po)]
    : line.order ? `${line.order_value == null ? "Arrives" : `${number(line.order_value)} at cost, arriving`} ${date(line.arrival_date)}` : "Nothing is to be ordered now";
  return [
    h(".outcome", { role: "status" }, moved && h("s", units(saved.line.order)), h("strong", units(line.order)), line.order === 1 ? "unit" : "units"),
    h("small", what, line.serves > 1 && `, for ${number(line.serves)} places or sizes together`),
    line.order !== line.proposed && h("small.toned.violet", `Set by ${line.edited_by}. The proposal is ${units(line.proposed)}.`),
    line.review && h("small.toned.violet", `To review: ${line.review}.`),
  ];
}

// The fields that try a change. `preview` shows its effect, and nothing is saved until the user says so.
function trial(page, item, preview) {
  const { lead_time_days, service_level } = item.terms ?? {};
  const before = { lead_time_days: String(lead_time_days ?? ""), service_level: service_level ? String(+(100 * service_level).toFixed(2)) : "", percent: "0" };
  const input = (label, name, suffix) => field(label, suffixed(suffix, { name, value: before[name], placeholder: "–" }));
  const [problem, saving] = [h("p.problem", { role: "alert" }), h(".saving", { hidden: true })];
  let turn = 0;

  function changes() {
    const typed = [...new FormData(form)].filter(([name, text]) => name in before && text.trim() && text.trim() !== before[name]);
    return Object.fromEntries(typed.map(([name, text]) => [name, parseNumber(text.replace("%", "")) / (name === "service_level" ? 100 : 1)]));
  }

  async function update() {
    const mine = ++turn;
    try {
      const asked = changes();
      const any = Object.keys(asked).length > 0;
      const tried = any ? await post("item/preview", { where: item.where, ...asked }) : item;
      if (mine !== turn) return;
      preview(tried);
      [problem.textContent, saving.hidden] = ["", !any || !can("planner")];
    } catch (error) {
      if (mine === turn) [problem.textContent, saving.hidden] = [error.message, true];
    }
  }

  const save = attempt(async () => {
    if (!can("planner") || !Object.keys(changes()).length) return;
    const { decisions } = await post("item/changes", { where: item.where, seen: item.seen, ...changes(), reason: form.elements.reason.value });
    undoable(`Saved the change to ${item.label}.`, () => undoDecisions(decisions));
    await page.redraw();
    await refresh();
  });

  fill(saving, h("input", { name: "reason", placeholder: "Reason", "aria-label": "Reason", maxlength: 500 }), h("button.button.primary", "Save"),
    button(icon("undo"), () => (Object.entries(before).forEach(([name, text]) => form.elements[name] && (form.elements[name].value = text)), update()), { class: "square", "aria-label": "Reset" }));
  const form = h("form.try", { oninput: debounced(update, 150), onsubmit: (event) => (event.preventDefault(), save()) },
    h("h3", "Try a change"),
    h(".fields", item.terms && [input("Lead time", "lead_time_days", "days"), input("Service level", "service_level", "%")], input("Forecast", "percent", "± %")),
    problem, saving);
  page.onChange(() => !saving.hidden || form.contains(document.activeElement) || page.redraw());
  return form;
}

function related({ title, where, rows, total, count }, own) {
  const amount = (title, key, wide) => ({ title, wide, numeric: true, show: (row) => estimate(row[key]) });
  const { has_orders } = state.run;
  const name = (row) => (row === total ? h("a", { href: itemLink({ where }) }, `All ${number(count)}`) : h("a.item", { href: itemLink(row) }, row.label));
  const columns = [
    { title: "Item", show: name },
    amount("Sold", "recent_sales", true), amount("Forecast", "forecast", has_orders),
    has_orders && amount("On hand", "on_hand"), has_orders && amount("On order", "incoming", true),
    has_orders && { title: "Runs out", numeric: true, wide: true, show: (row) => (row.runs_short ? tag(row.stockout_date ? day(row.stockout_date) : "At risk", "red") : day(row.stockout_date)) },
    has_orders && amount("Order", "order"),
  ];
  const marks = (row) => ({ class: row === total && "total", "aria-current": row.id != null && row.id === own && "true" });
  return card(title, count > rows.length && `The largest ${rows.length} of ${number(count)}`, table(columns, [...rows, total], marks));
}

export default {
  path: "item", title: "Item", under: "items",
  async show(page) {
    const item = await get("item", { where: page.params.getAll("where") });
    const [story, numbers, result, sum, due] = [h("div"), h(".figures"), h("div"), h("div"), h("div")];
    const plot = chart(page, item.chart);

    function show(shown) {
      fill(numbers, figures(shown));
      if (!shown.line) return;
      fill(story, stockCallout(shown.story));
      fill(result, outcome(shown, item));
      fill(sum, orderSum(shown.story));
      fill(due, deliveryList(shown.story));
    }
    show(item);

    const chip = ([name, value]) => h("a", { href: link("item", { where: { [name]: value } }), title: `Everything with this ${name}` }, h("span.quiet", `${heading(name)} `), value);
    const lead = [item.description && h("p.lead", item.description), h(".chips", item.attributes.map(chip), item.notes.map((note) => h("span.note", note)))];
    const form = trial(page, item, (tried) => (show(tried), drawChart(plot, tried.chart)));
    const toBuy = item.line && h("a.more", { href: link("buy", { supplier: item.line.supplier_id, view: "stocked", search: Object.values(item.line.where).join(" ") }) }, "Edit in Buy");
    return [
      pageHead(item.label, lead, history.length > 1 && button([icon("left"), "Back"], () => history.back(), { class: "wide" })),
      h(".aside",
        h("div", story, numbers, card(item.line ? "Sales, forecast and stock" : "Sales and forecast", null, plot),
          item.line && h(".pair", card("Deliveries", null, due), card("Details", null, factList(item.story))),
          item.launches && card("Its look-alikes", "Earlier launches that resemble it, and guide its forecast", chart(page, item.launches)),
          item.related && related(item.related, item.line?.id)),
        h("div",
          item.line ? card([item.line.internal ? "Transfer" : "Order", toBuy], item.line.supplier, result, form) : card("Forecast", item.series > 1 && `A change applies to all ${number(item.series)} items.`, form),
          item.line && card("How it adds up", "In units", sum),
          item.decisions.length > 0 && card("Decisions", counted(item.decisions.length, "change") + " in force", decisionList(item.decisions)),
        ),
      ),
    ];
  },
};
