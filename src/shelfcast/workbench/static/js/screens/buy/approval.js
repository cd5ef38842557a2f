// The last look before lines become purchase orders.

import { get, post } from "../../api.js";
import { h } from "../../dom.js";
import { counted, number, price } from "../../format.js";
import { ask, toast } from "../../messages.js";
import { table } from "../../parts.js";
import { go } from "../../router.js";
import { refresh, state } from "../../state.js";

// `supplier` is the id of one supplier, or null for all. Resolves with whether anything was approved.
export async function approve(supplier) {
  const { rows, budget } = await get("suppliers");
  const chosen = rows.filter((row) => row.lines && (supplier == null || row.id === supplier));
  const sum = (key) => chosen.reduce((total, row) => total + (row[key] ?? 0), 0);
  const doubts = [
    ...chosen.filter((row) => row.short > 0).map((row) => `${row.label} is ${number(row.short)} under its minimum.`),
    sum("warnings") > 0 && `${counted(sum("warnings"), "line breaks", "lines break")} a pack or a minimum.`,
    sum("to_review") > 0 && `${counted(sum("to_review"), "line is", "lines are")} marked for review.`,
    supplier != null && supplier !== "spare" && rows.some(({ id, lines }) => id === "spare" && lines) && "The orders count on moves of spare stock, which are still to be approved.",
    budget?.spent > budget?.limit && `This round's orders are ${number(budget.spent - budget.limit)} over the budget.`,
  ].filter(Boolean);
  const columns = [
    { title: "Supplier", show: (row) => row.label },
    { title: "Lines", numeric: true, show: (row) => number(row.lines) },
    { title: "Units", numeric: true, show: (row) => number(row.units) },
    { title: "Value", numeric: true, show: (row) => price(row.value) },
  ];
  const total = { label: "Total", lines: sum("lines"), units: sum("units"), value: sum("value") || null };
  return ask({
    title: chosen.length === 1 ? "Approve this order?" : `Approve ${counted(chosen.length, "supplier")}' orders?`,
    body: [
      table(columns, chosen.length > 1 ? [...chosen, total] : chosen, (row) => ({ class: row === total && "total" })),
      doubts.length > 0 && h(".notices", doubts.map((doubt) => h("p", doubt))),
      h("p.quiet", "The lines become numbered purchase orders, and count as on order from then on."),
    ],
    button: "Approve",
    async submit() {
      // The seal says which quantities were shown, so that nobody approves an order that has since changed.
      const { numbers } = await post("orders", { run: state.run.id, suppliers: chosen.map(({ id, seal }) => ({ id, seal })) });
      const one = numbers.length === 1;
      toast(`Approved ${one ? numbers[0] : counted(numbers.length, "purchase order")}.`, { action: ["Open", () => (one ? go("order", { number: numbers[0] }) : go("orders"))] });
      refresh(); // the dialog does not wait for it, so that the toast can be clicked
    },
  });
}
