// What the stock is worth and the service that it gives, and how the suppliers deliver.

import { get, post } from "../../api.js";
import { undoDecisions } from "../../decisions.js";
import { h } from "../../dom.js";
import { counted, number, parseNumber, percent } from "../../format.js";
import { attempt, undoable } from "../../messages.js";
import { blank, card, figure, suffixed, table } from "../../parts.js";
import { link } from "../../router.js";
import { can, refresh } from "../../state.js";

const CLASSES = { A: "The first 80% of sales", B: "The next 15%", C: "The last 5%" };

function target(page, { abc, target: now }) {
  if (!can("planner")) return now == null ? "Varies" : percent(now, 1);
  const onchange = attempt(async ({ target: input }) => {
    const service_level = parseNumber(input.value.replace("%", "")) / 100;
    if (!(service_level > 0 && service_level < 1)) throw new Error("A service level lies above 0% and below 100%.");
    const { decisions } = await post("results/service-level", { abc, service_level });
    undoable(`Class ${abc} is held to ${percent(service_level, 1)}. The orders follow.`, () => undoDecisions(decisions));
    input.blur();
    await refresh();
  });
  return suffixed("%", { value: now && +(100 * now).toFixed(2), placeholder: "Varies", onchange, "aria-label": `Service level of class ${abc}` });
}

export async function stock(page) {
  const { all, classes, in_stock } = await get("results/stock");
  const amount = (title, key, wide) => ({ title, numeric: true, wide, show: (row) => number(row[key]) });
  return [
    h(".figures",
      all.stock_value == null ? figure("Stock", number(all.on_hand), "units; the files give no costs") : figure("Stock at cost", number(all.stock_value), all.weeks ? `enough for ${number(all.weeks, 1)} weeks of sales` : ""),
      figure("Overstock", number(all.excess_value), all.stock_value ? `${percent(all.excess_value / all.stock_value)} of the stock's value` : "", { tone: "amber", href: link("items", { view: "excess" }) }),
      figure("In stock", percent(in_stock.share, 1), `of the last ${in_stock.stretch}${in_stock.counted ? "" : ", judged from sales"}`),
      figure("Planned service", percent(all.planned, 1), "chance of enough once orders arrive")),
    card("Service by class", "A service level is the chance of not running out before the next delivery. A higher one takes more stock.",
      table([
        { title: "Class", show: (row) => [h("b", row.abc), h("small", CLASSES[row.abc])] },
        amount("Items", "items"), amount("Stock", "stock_value"),
        { title: "Weeks of sales", numeric: true, wide: true, show: (row) => number(row.weeks, 1) },
        amount("Overstock", "excess_value", true), amount("Sales at risk", "missed_value", true),
        { title: "Planned service", numeric: true, wide: true, show: (row) => percent(row.planned, 1) },
        { title: "Target", numeric: true, show: (row) => target(page, row) },
      ], classes)),
  ];
}

function verdict({ days_over_stated: over, days_added }) {
  if (over == null) return "No dated receipt yet.";
  const habit = Math.abs(over) < 0.5 ? "Delivers as stated." : `Takes ${counted(Math.round(Math.abs(over)), "day")} ${over > 0 ? "longer" : "less"} than stated.`;
  return `${habit} ${days_added == null ? "Too few orders to plan on it." : "The orders allow for it."}`;
}

export async function suppliers() {
  const { rows } = await get("results/suppliers");
  if (!rows.length) return h(".card", blank("orders", "No deliveries yet", "As you receive orders, this shows each supplier's real lead time, punctuality and fill rate."));
  return card("How your suppliers deliver", "From the receipts of the last year", table([
    { title: "Supplier", show: (row) => [h("b", row.supplier || "No supplier named"), h("small", verdict(row))] },
    { title: "Orders", numeric: true, wide: true, show: (row) => number(row.orders) },
    { title: "Days to deliver", numeric: true, show: (row) => number(row.lead_time_days, 1) },
    { title: "On time", numeric: true, show: (row) => percent(row.on_time) },
    { title: "Delivered in full", hint: "The share of the units ordered that came", numeric: true, show: (row) => percent(row.fill_rate) },
  ], rows));
}
