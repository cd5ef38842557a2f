// The columns that the Buy and Items grids choose from.

import { h, onPhone } from "./dom.js";
import { capital, day, duration, estimate, number, price, units } from "./format.js";
import { itemCell, tag } from "./parts.js";

const amount = (key, title, width, hint, format = estimate) =>
  ({ key, title, width, hint, numeric: true, wide: true, show: (row) => format(row[key]), tone: (row) => !row[key] && "faint" });

function flag(row) {
  if (row.po) return tag(row.po, "green");
  if (row.warning) return tag(capital(row.warning), "amber");
  if (row.review) return tag(capital(row.review), "violet");
  if (row.runs_short) return tag("Runs out", "red");
  return row.excess >= 1 && tag("Overstocked", "amber");
}

export const COLUMNS = {
  label: { key: "label", title: "Item", width: onPhone() ? 150 : 200, grow: 3, show: itemCell, value: (row) => Object.values(row.where) },
  supplier: { key: "supplier", title: "Supplier", width: 120, grow: 1, wide: true, show: (row) => h("span", row.supplier) },
  on_hand: amount("on_hand", "On hand", 74, "Units counted", units),
  incoming: amount("incoming", "On order", 78, "Units on their way", units),
  recent_sales: amount("recent_sales", "Sold", 62, "Units sold in the last four weeks, or the last period if that is longer"),
  forecast: amount("forecast", "Forecast", 82, "Units expected to sell over the whole forecast"),
  cover_days: amount("cover_days", "Lasts", 96, "How long the stock on hand and on order lasts", duration),
  stockout_date: {
    ...amount("stockout_date", "Runs out", 80, "When stock ends if nothing more is ordered", day),
    tone: (row) => (row.runs_short ? "red" : "faint"),
  },
  missed_value: amount("missed_value", "Sales at risk", 100, "Sales likely to be missed before a new order can arrive", number),
  excess_value: amount("excess_value", "Overstock", 90, "Stock beyond a quarter's demand, at cost", number),
  need: amount("need", "Need", 62, "Units that the target calls for, before packs and minimums"),
  pack_size: amount("pack_size", "Pack", 54, "Orders come in multiples of this", units),
  unit_cost: amount("unit_cost", "Cost", 72, "For one unit", price),
  order_value: { ...amount("order_value", "Value", 80, "The order at cost", number), wide: false },
  arrival_date: amount("arrival_date", "Arrives", 72, "When an order placed now arrives", day),
  flag: { key: "review", title: "Note", width: 110, grow: 2, wide: true, show: flag },
};
