// The long lists of the Results screen: what changed, the decisions, and all that anyone did.

import { get } from "../../api.js";
import { undoButton, undoDecisions } from "../../decisions.js";
import { h, onPhone } from "../../dom.js";
import { capital, moment, number, signed, units } from "../../format.js";
import { Grid } from "../../grid/grid.js";
import { ask, attempt } from "../../messages.js";
import { itemCell, itemLink, searchBox, tag } from "../../parts.js";
import { can } from "../../state.js";

function list(page, { path, columns, tools, ...options }) {
  const load = (offset, limit) => get(path, { search: page.params.get("search"), offset, limit });
  const grid = new Grid(page, { load, rowHeight: 48, ...options });
  grid.setColumns(columns);
  page.onShown(() => grid.reload());
  page.onChange(() => grid.reload({ keepPlace: true }));
  return h(".panel.tall", tools && h(".tools", tools(grid)), grid.element);
}

const text = (key, title, width, more) => ({ key, title, width, show: (row) => h("span", { title: row[key] }, row[key]), ...more });
const twoLines = (first, second) => [h("span", { title: first }, first), h("small.name", { title: second }, second)];

export const changes = (page) => list(page, {
  label: "What changed", path: "changes",
  empty: () => "No order differs from the run before, or this is the first run.",
  onOpen: (row) => location.assign(itemLink(row)),
  columns: [
    { key: "label", title: "Item", width: 150, grow: 2, show: itemCell },
    { key: "because", title: "Mostly because of", width: 200, grow: 1, wide: true, show: (row) => capital(row.because) },
    { key: "order_before", title: "Last run", width: 90, numeric: true, wide: true, show: (row) => units(row.order_before) },
    { key: "order", title: "This run", width: 90, numeric: true, wide: true, show: (row) => units(row.order) },
    { key: "change", title: "Units", width: 80, numeric: true, show: (row) => signed(row.change, units) },
    { key: "value", title: "At cost", width: 96, numeric: true, show: (row) => h("b", signed(row.value, number)) },
  ],
});

const confirmUndo = (row) => can("planner") && !row.undone_by &&
  ask({ title: "Undo this decision?", body: h("p", `${row.summary}, for ${row.scope}.`), button: "Undo", submit: () => undoDecisions([row.id]) });

export const decisions = (page) => list(page, {
  label: "Decisions", path: "decisions",
  empty: () => "Overrides, settings and promotions will be listed here, and can be undone.",
  onOpen: confirmUndo,
  columns: [
    { key: "summary", title: "Decision", width: 220, grow: 3, show: (row) => twoLines(row.summary, `For ${row.scope}`) },
    text("reason", "Reason", 140, { grow: 2, wide: true }),
    { key: "author", title: "By", width: 150, wide: true, show: (row) => twoLines(row.author, moment(row.time)) },
    { key: "undone_by", title: "State", width: 96, show: (row) => (row.undone_by ? tag("Undone") : undoButton(row) || "In force") },
  ],
});

export const events = (page) => list(page, {
  label: "History", path: "history",
  tools: (grid) => searchBox(page.params.get("search"), attempt((search) => (page.set({ search }), grid.reload())), "Search the history"),
  columns: [
    { key: "author", title: "Who", width: onPhone() ? 124 : 160, show: (row) => twoLines(row.author, moment(row.at)) },
    { key: "detail", title: "What", width: 220, grow: 3, show: (row) => twoLines(capital(row.detail), `${capital(row.action)} · ${row.subject}`) },
    text("reason", "Reason", 140, { grow: 1, wide: true }),
  ],
});
