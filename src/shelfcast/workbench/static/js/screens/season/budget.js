// Budget: the open-to-buy. Budgets are typed here, and a new run then keeps the orders within them.

import { get, post } from "../../api.js";
import { fill, h, onPhone } from "../../dom.js";
import { month, number, parseEntry } from "../../format.js";
import { Grid } from "../../grid/grid.js";
import { attempt, toast } from "../../messages.js";
import { button, pageHead } from "../../parts.js";
import { can, refresh, state } from "../../state.js";

const amount = (key, title, hint, wide = true) =>
  ({ key, title, hint, wide, width: 96, numeric: true, show: (row) => number(row[key]), tone: (row) => (row[key] < 0 ? "red" : !row[key] && "faint") });

const COLUMNS = [
  { key: "label", title: "Group", width: onPhone() ? 130 : 170, grow: 1, show: (row) => [h("b", row.label), h("small", month(row.month))] },
  { ...amount("budget", "Budget", "For what arrives in the month, at cost", false), editable: () => can("planner"), tone: (row) => (row.typed ? "changed" : "entry") },
  amount("on_order", "On order"),
  amount("open_to_buy", "Open to buy", "The budget, less what is received or on order"),
  amount("planned", "Planned", "What the planned orders take"),
  amount("left", "Left", "What they leave", false),
  amount("sales", "Sales", "At cost"),
  amount("closing_stock", "Closing stock", "At cost"),
];

export default {
  path: "budget", title: "Budget", icon: "wallet", section: "Season", fixed: true,
  offered: () => state.run.has_orders,
  async show(page) {
    const [{ rows }, bar] = [await get("budget"), h(".order-bar")];
    const save = attempt(async () => {
      await grid.settled();
      await post("budget", { rows: rows.filter(({ budget }) => budget != null).map(({ where, month, budget }) => ({ where, month, budget })) });
      toast("Saved. The plan is being run again within the budgets.");
      await refresh();
    });

    function showTotals() {
      const budgeted = rows.filter(({ budget }) => budget != null);
      const total = (name, key) => h("div", h("small", name), h("strong", number(budgeted.reduce((sum, row) => sum + (row[key] ?? 0), 0))));
      const typed = rows.some((row) => row.typed);
      fill(bar,
        budgeted.length ? [total("Budget", "budget"), !typed && [total("Planned", "planned"), total("Left", "left")]] : h("div", h("h2", "No budgets yet"), h("small", "Type one for any month. A blank has no limit.")),
        h(".actions", can("planner") && button("Save and update the plan", save, { class: "primary", disabled: !typed })));
    }

    function type(entries) {
      const budgetOf = (row, { value, percent }) => (percent == null ? value ?? null : Math.round(row.budget * (1 + percent / 100)));
      const changed = entries.map(({ row, text }) => ({ id: row.id, budget: budgetOf(row, parseEntry(text)), typed: true }));
      changed.forEach((change) => Object.assign(rows[change.id], change));
      showTotals();
    }

    const grid = new Grid(page, { label: "Budgets", load: async (offset, limit) => ({ total: rows.length, rows: rows.slice(offset, offset + limit) }), onEdit: type });
    grid.setColumns(COLUMNS);
    showTotals();
    page.onShown(() => grid.reload());
    page.onChange(() => {});
    return [pageHead("Budget", "What may arrive in each month, at cost, and what the latest run leaves of it."), h(".panel", bar, grid.element)];
  },
};
