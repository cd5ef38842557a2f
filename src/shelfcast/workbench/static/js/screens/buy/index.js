// Buy: the proposed lines by supplier, to change and approve.

import { address, get } from "../../api.js";
import { COLUMNS } from "../../columns.js";
import { fill, h, icon, onPhone } from "../../dom.js";
import { capital, counted, date, number, units } from "../../format.js";
import { Grid } from "../../grid/grid.js";
import { attempt, menu, undo } from "../../messages.js";
import { button, itemCell, itemLink, meter, pageHead, runReminder, searchBox, segments } from "../../parts.js";
import { savedFilters } from "../../saved_filters.js";
import { can, state } from "../../state.js";
import { approve } from "./approval.js";
import { lineEditor, showKeys } from "./editing.js";

const VIEWS = [["order", "To order"], ["review", "Review"], ["edited", "Changed"], ["stocked", "All"]];

function columns(supplier) {
  const order = {
    key: "order", title: "Order", width: 84, numeric: true, hint: "Type over it, or paste from Excel",
    show: (row) => [units(row.order), row.order !== row.proposed && h("small", `was ${units(row.proposed)}`)],
    editable: (row) => can("planner") && !row.po && row.version != null,
    tone: (row) => (row.po ? "faint" : row.order === row.proposed ? "entry" : "changed"),
  };
  const { label, on_hand, incoming, recent_sales, stockout_date, need, pack_size, order_value, flag } = COLUMNS;
  const withSupplier = (row) => itemCell({ ...row, description: [row.description, row.supplier].filter(Boolean).join(" · ") });
  const item = supplier == null ? { ...label, show: withSupplier } : label;
  return [item, on_hand, incoming, recent_sales, stockout_date, need, pack_size, order, order_value, flag];
}

const worth = ({ value, units: count }) => (value == null ? counted(count, "unit") : number(value));

function supplierButton(row, chosen, onclick) {
  const detail = row.lines ? [
    counted(row.lines, "line"),
    row.short > 0 ? h("span.toned.amber", " · under the minimum") : row.to_review > 0 && h("span.toned.violet", ` · ${number(row.to_review)} to review`),
  ] : row.orders?.length ? h("span.toned.green", `Approved: ${row.orders.join(", ")}`) : "Nothing to order";
  return h("button", { type: "button", "aria-pressed": String(chosen), onclick },
    h("b", { title: row.label }, row.label), h("span.number", row.lines > 0 && worth(row)), h("small", detail));
}

function limit(name, spent, allowed, wrong, note) {
  return h(".limit", h("small", `${name} ${number(allowed)}`, h("span.toned", { class: wrong ? "amber" : "green" }, ` · ${note}`)), meter(spent / allowed, wrong ? "amber" : "green"));
}

// The line under the cursor in words, so that most lines need no visit to their own page.
function why(row) {
  if (!row?.terms) return row && "The orders count on this move, in place of buying.";
  const term = ([name, amount], place) => [place || amount < 0 ? ` ${amount < 0 ? "−" : "+"} ` : "", h("b", number(Math.abs(amount), 1)), ` ${name.charAt(0).toLowerCase()}${name.slice(1)}`];
  const edit = row.edited_by && `Changed by ${row.edited_by}${row.reason ? `: ${row.reason}` : ""}.`;
  const remarks = [`${row.status}.`, row.review && `${capital(row.review)}.`, edit, row.warning && `${capital(row.warning)}.`];
  return [
    h("div", h("a", { href: itemLink(row) }, row.label), "  ", remarks.filter(Boolean).join(" ")),
    h("div", row.terms.map(term), " = ", h("b", units(row.proposed))),
  ];
}

export default {
  path: "buy", title: "Buy", icon: "buy", daily: true, fixed: true,
  offered: () => state.run.has_orders,
  badge: () => state.run.suppliers_to_order,

  show(page) {
    const asked = (name) => page.params.get(name);
    const view = () => (VIEWS.some(([key]) => key === asked("view")) ? asked("view") : "order");
    const filter = () => ({ supplier: asked("supplier"), view: view(), search: asked("search"), sort: asked("sort") ?? "-order_value" });
    const [list, bar, footer] = [h(".suppliers", { role: "group", "aria-label": "Suppliers" }), h(".order-bar"), h("footer.why")];
    let known = state.revision;

    async function showTotals() {
      const { rows, all, budget, counts, revision } = await get("suppliers", filter());
      const chosen = rows.find(({ id }) => id === asked("supplier")) ?? all;
      const hadFocus = list.contains(document.activeElement);
      known = revision;
      views.show(view(), counts);
      fill(list, [all, ...rows].map((row) => supplierButton(row, row === chosen, () => change({ supplier: row.id }))));
      const pressed = list.querySelector("[aria-pressed=true]");
      if (hadFocus) pressed.focus({ preventScroll: true });
      list.scrollLeft = Math.max(Math.min(list.scrollLeft, pressed.offsetLeft - list.offsetLeft), pressed.offsetLeft - list.offsetLeft + pressed.offsetWidth - list.clientWidth);
      const about = `${counted(chosen.lines, "line")} · ${counted(chosen.units, "unit")}${chosen.arrives ? ` · arrives from ${date(chosen.arrives)}` : ""}`;
      const over = budget && budget.spent - budget.limit;
      const approving = attempt(async () => {
        await grid.settled();
        if (await approve(chosen.id)) await reload();
      });
      fill(bar,
        h("div", h("h2", chosen.label), h("small", about)),
        h("div", h("strong", worth(chosen)), h("small", chosen.value == null ? "no costs given" : "at cost")),
        chosen.minimum > 0 && chosen.lines > 0 && limit("Minimum", chosen.value, chosen.minimum, chosen.short > 0, chosen.short > 0 ? `${number(chosen.short)} short` : "met"),
        budget && limit("Budget", budget.spent, budget.limit, over > 0, `${number(Math.abs(over))} ${over > 0 ? "over" : "left"}`),
        h(".actions",
          can("planner") && chosen.minimum > (chosen.value ?? 0) && !chosen.orders?.length && button("Fill to the minimum", attempt(() => editor.fillToMinimum(chosen))),
          can("approver") && chosen.lines > 0 && button([icon("check"), chosen === all ? "Approve all" : "Approve order"], approving, { class: "primary" }),
        ),
      );
    }

    const reload = (options = { keepPlace: true }) => Promise.all([grid.reload(options), showTotals()]);
    const change = attempt((changes) => {
      page.set(changes);
      grid.setColumns(columns(filter().supplier), filter().sort);
      return reload({});
    });
    const views = segments("View", VIEWS, view(), (key) => change({ view: key }));
    const grid = new Grid(page, {
      label: "Order lines",
      load: (offset, limit) => get("lines", { ...filter(), offset, limit }),
      empty: () => (asked("search") ? "No line matches." : { order: "Nothing is left to order here.", review: "No line needs a second look.", edited: "No line has been changed." }[view()]),
      onEdit: (entries) => editor.typed(entries),
      onPaste: (cells) => editor.pasted(cells),
      onCursor: (row) => fill(footer, why(row)),
      onOpen: (row) => location.assign(itemLink(row)),
      onSort: (sort) => change({ sort }),
    });
    const editor = lineEditor(grid, showTotals, reload);
    page.onShown(() => change({}).then(() => onPhone() || grid.focus()));
    page.onChange(() => state.revision === known || grid.busy || reload());

    const more = () => [["Download these lines for Excel", address("lines.xlsx", filter())], !onPhone() && ["Keyboard shortcuts", showKeys]];
    const tools = h(".tools",
      views, searchBox(asked("search"), (search) => change({ search })), h(".spread.wide"),
      can("planner") && button("Change…", attempt(editor.bulk), { class: "wide", title: "Change many lines at once" }),
      can("planner") && button(icon("undo"), attempt(undo), { class: "square", "aria-label": "Undo", title: "Undo (Ctrl+Z)" }),
      savedFilters(page, "buy"),
      menu(icon("more"), more, { class: "square", "aria-label": "More" }),
    );
    return [pageHead("Buy", !onPhone() && state.run.headline), runReminder(page), h(".buy", list, h(".panel", bar, tools, grid.element, footer))];
  },
};
