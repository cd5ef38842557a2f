// A grid draws only the rows in view, so it is printed as a plain table of all of them.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { attempt } from "../messages.js";
import { table } from "../parts.js";

export function printWhole(grid, signal) {
  let sheet = null;

  addEventListener("keydown", (event) => {
    if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    attempt(() => grid.chosen(true).then(print))();
  }, { signal });

  // The browser's own menu cannot be made to wait for more rows.
  addEventListener("beforeprint", () => {
    const rows = [];
    while (grid.rows.at(rows.length)) rows.push(grid.rows.at(rows.length));
    const columns = grid.view.columns.map((column) => ({ ...column, wide: false, show: column.show ?? ((row) => row[column.key]) }));
    const left = grid.rows.total - rows.length;
    sheet = h(".printed", table(columns, rows), left > 0 && h("b", `${counted(left, "more row")} not printed. Print with Ctrl+P to get them all.`));
    grid.element.after(sheet);
  }, { signal });

  addEventListener("afterprint", () => sheet?.remove(), { signal });
}
