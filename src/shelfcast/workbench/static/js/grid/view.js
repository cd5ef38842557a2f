// Draws a grid. Only the rows in view exist as elements, so a long list costs no more than a short one.

import { fill, h } from "../dom.js";

const HEAD = 36;
const SPARE_ROWS = 6;
let gridsMade = 0;

export class View {
  constructor({ label, rowHeight, onSort, rowClass }) {
    Object.assign(this, { rowHeight, onSort, rowClass, id: `grid${++gridsMade}`, drawn: new Map(), columns: [] });
    this.head = h(".grid-head", { role: "row", "aria-rowindex": 1 });
    this.body = h(".grid-body", { role: "rowgroup" });
    const style = { "--row": `${rowHeight}px`, "--head": `${HEAD}px` };
    const attributes = { role: "grid", tabindex: 0, "aria-label": label, "aria-multiselectable": "true", style };
    this.element = h(".grid", attributes, this.head, this.body);
  }

  setColumns(columns, sort) {
    this.columns = columns;
    const widths = columns.map(({ width, grow }) => (grow ? `minmax(${width}px, ${grow}fr)` : `${width}px`));
    this.element.style.setProperty("--columns", widths.join(" "));
    this.element.style.setProperty("--width", `${columns.reduce((sum, { width }) => sum + width, 0)}px`);
    fill(this.head, columns.map((column) => this.#heading(column, sort)));
  }

  #heading({ key, title, hint, numeric, sortable = true }, sort) {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort];
    const next = order === "ascending" || (!order && numeric) ? `-${key}` : key;
    const label = this.onSort && sortable ? h("button", { type: "button", tabindex: -1, onclick: () => this.onSort(next) }, title) : title;
    return h(".cell", { role: "columnheader", "aria-sort": order, title: hint, class: numeric && "number" }, label);
  }

  get pageRows() {
    return Math.max(1, Math.floor(((this.element.clientHeight || innerHeight) - HEAD) / this.rowHeight));
  }

  get inView() {
    const first = Math.floor(this.element.scrollTop / this.rowHeight);
    return [Math.max(0, first - SPARE_ROWS), first + this.pageRows + SPARE_ROWS];
  }

  // `typed` holds the entries that are still on their way to the server.
  draw(rows, selection, typed, afresh) {
    const [first, last] = [this.inView[0], Math.min(this.inView[1], rows.total - 1)];
    this.body.style.height = `${rows.total * this.rowHeight}px`;
    this.element.setAttribute("aria-rowcount", rows.total + 1);
    for (const [index, { element, row }] of this.drawn) {
      if (afresh || index < first || index > last || row !== rows.at(index)) {
        element.remove();
        this.drawn.delete(index);
      }
    }
    for (let index = last; index >= first; index--) {
      if (this.drawn.has(index)) continue;
      const element = this.#row(rows.at(index), index, typed);
      this.body.insertBefore(element, this.drawn.get(index + 1)?.element ?? null);
      this.drawn.set(index, { element, row: rows.at(index) });
    }
    this.#mark(selection);
  }

  #row(row, index, typed) {
    const cells = this.columns.map((column, place) => {
      const waiting = row && typed.get(`${row.id}\t${column.key}`);
      const classes = [column.numeric && "number", row && column.editable?.(row) && "editable", row && column.tone?.(row), waiting && "waiting"];
      const content = row && (waiting || (column.show ? column.show(row) : row[column.key]));
      const attributes = { role: "gridcell", id: `${this.id}-${index}-${place}`, class: classes.filter(Boolean).join(" ") };
      return h(".cell", attributes, content);
    });
    const style = { top: `${index * this.rowHeight}px` };
    const element = h(".grid-row", { role: "row", "aria-rowindex": index + 2, class: row ? this.rowClass?.(row) : "loading", style }, cells);
    element.querySelectorAll("a, button").forEach((inner) => (inner.tabIndex = -1)); // the grid is one tab stop
    return element;
  }

  #mark(selection) {
    const { row, column } = selection.cursor;
    for (const [index, { element }] of this.drawn) {
      element.classList.toggle("current", index === row);
      [...element.children].forEach((cell, place) => {
        cell.setAttribute("aria-selected", selection.has(index, place));
        cell.classList.toggle("cursor", index === row && place === column);
      });
    }
    if (this.drawn.has(row)) this.element.setAttribute("aria-activedescendant", `${this.id}-${row}-${column}`);
    else this.element.removeAttribute("aria-activedescendant");
  }

  // The row and column of the cell that an event came from.
  placeOf(event) {
    return event.target.closest?.("[role=gridcell]")?.id.split("-").slice(1).map(Number);
  }

  boxOf({ row, column }) {
    const { offsetLeft, offsetWidth } = this.head.children[column];
    return { top: row * this.rowHeight, left: offsetLeft, width: offsetWidth };
  }

  reveal(place) {
    const { element } = this;
    const { top, left, width } = this.boxOf(place);
    const frozen = this.head.firstChild.offsetWidth;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + this.rowHeight + HEAD - element.clientHeight));
    element.scrollLeft = place.column && Math.min(left - frozen, Math.max(element.scrollLeft, left + width - element.clientWidth));
  }
}
