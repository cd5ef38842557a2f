// A grid that is paged by the server, and has Excel's keys, selection, copy and paste.
//
// A column has a key, title and width, and may have: grow, numeric, hint, wide (hidden on a phone), sortable,
// show(row) for its content, value(row) for what is copied and edited, tone(row) for a class, and editable(row).
// The grid's options:
//   load(offset, limit)   fetches { rows, total }; each row has an id
//   onLoad(answer)        is told of each fresh first answer
//   onEdit(entries)       saves [{ row, column, text }], and may return the changed rows
//   onPaste(cells)        may take a pasted block for itself, by returning true
//   onOpen(row), onCursor(row), onSort(key), rowClass(row), and empty() for a grid with no rows

import { fill, h, onPhone } from "../dom.js";
import { attempt } from "../messages.js";
import { fromClipboard, toClipboard } from "./clipboard.js";
import { printWhole } from "./printing.js";
import { Rows } from "./rows.js";
import { Selection } from "./selection.js";
import { View } from "./view.js";

const valueOf = (row, column) => (column.value ? column.value(row) : row[column.key]);

export class Grid {
  #typed = new Map();
  #saving = Promise.resolve();
  #editor = null;

  constructor(page, { rowHeight = 44, ...options }) {
    this.options = options;
    this.view = new View({ ...options, rowHeight });
    this.rows = new Rows(options.load);
    this.selection = new Selection();
    this.blank = h(".grid-blank", { hidden: true });
    this.element = h(".grid-frame", this.view.element, this.blank);
    this.#listen(page);
    printWhole(this, page.signal);
    this.recalled = page.keep(options.label, () => ({ ...this.selection.cursor, scroll: this.view.element.scrollTop }));
  }

  get current() {
    return this.rows.at(this.selection.cursor.row);
  }

  get busy() {
    return Boolean(this.#editor || this.#typed.size);
  }

  setColumns(columns, sort) {
    this.view.setColumns(columns.filter((column) => column && !(column.wide && onPhone())), sort);
  }

  // Fetch the rows again. The old ones stay until the new ones are here, so nothing flickers.
  async reload({ keepPlace = false } = {}) {
    const place = this.recalled ?? (keepPlace && { ...this.selection.cursor, scroll: this.view.element.scrollTop });
    const rows = (this.latest = new Rows(this.options.load));
    const first = place ? Math.floor(place.scroll / this.view.rowHeight) : 0;
    const answer = await rows.need(first, first + this.view.pageRows);
    if (rows !== this.latest) return;
    [this.rows, this.answer, this.recalled] = [rows, answer, null];
    this.options.onLoad?.(answer);
    const editable = rows.at(0) && this.view.columns.findIndex((column) => column.editable?.(rows.at(0)));
    if (!keepPlace) this.selection.moveTo(place?.row ?? 0, place?.column ?? editable ?? 0, this.#size);
    else if (this.selection.block.bottom >= rows.total) this.selection.moveTo(Infinity, place.column, this.#size);
    fill(this.blank, this.options.empty?.() ?? "Nothing matches.").hidden = rows.total > 0;
    this.#draw(true);
    if (!keepPlace) this.view.element.scrollTop = place?.scroll ?? 0;
    this.options.onCursor?.(this.current);
  }

  patch(changed) {
    this.rows.patch(changed);
    this.#draw(true);
    this.options.onCursor?.(this.current);
  }

  focus() {
    this.view.element.focus({ preventScroll: true });
  }

  // The selected rows, or all of them.
  async chosen(all = false) {
    const { top, bottom } = all ? { top: 0, bottom: this.rows.total - 1 } : this.selection.block;
    await this.rows.need(top, bottom);
    return Array.from({ length: bottom - top + 1 }, (_, place) => this.rows.at(top + place)).filter(Boolean);
  }

  // Resolves when every entry so far is saved or refused.
  settled() {
    this.#finishEditing();
    return this.#saving;
  }

  get #size() {
    return { rows: this.rows.total, columns: this.view.columns.length };
  }

  #draw(afresh = false) {
    this.view.draw(this.rows, this.selection, this.#typed, afresh);
    const [first, last] = [this.view.inView[0], Math.min(this.view.inView[1], this.rows.total - 1)];
    if (last < first || (this.rows.at(first) && this.rows.at(last))) return;
    clearTimeout(this.fetching); // while the scroll bar is dragged, the rows that fly past are not fetched
    this.fetching = setTimeout(attempt(async () => {
      await this.rows.need(first, last);
      this.view.draw(this.rows, this.selection, this.#typed, false);
      this.options.onCursor?.(this.current);
    }), 30);
  }

  #moveTo(row, column, extend) {
    this.selection.moveTo(row, column, this.#size, extend);
    this.view.reveal(this.selection.corner);
    this.#draw();
    this.options.onCursor?.(this.current);
  }

  #listen({ signal }) {
    const { element } = this.view;
    element.addEventListener("scroll", () => this.#draw());
    element.addEventListener("keydown", (event) => event.target === element && this.#onKey(event));
    element.addEventListener("mousedown", (event) => {
      const place = this.view.placeOf(event);
      if (!place || event.button || event.target.closest("a, button")) return;
      event.preventDefault();
      const again = this.selection.single && this.selection.has(...place);
      this.focus();
      this.#moveTo(...place, event.shiftKey);
      if (event.detail === 2 || (again && onPhone())) this.#activate();
    });
    element.addEventListener("mouseover", (event) => {
      const place = event.buttons === 1 && document.activeElement === element && this.view.placeOf(event);
      if (place) this.#moveTo(...place, true);
    });
    // Browsers send these to the document when the focus is not in a text field.
    const whenFocused = (work) => (event) => document.activeElement === element && (event.preventDefault(), attempt(work)(event));
    document.addEventListener("copy", whenFocused((event) => this.#copy(event)), { signal });
    document.addEventListener("paste", whenFocused((event) => this.#paste(event.clipboardData.getData("text/plain"))), { signal });
    addEventListener("resize", () => this.#draw(), { signal });
  }

  #onKey(event) {
    if (!this.rows.total) return;
    const { key } = event;
    const command = event.ctrlKey || event.metaKey;
    const target = !event.altKey && this.selection.target(event, this.view.pageRows);
    const { column } = this.selection.cursor;
    if (target) this.#moveTo(...target, event.shiftKey);
    else if (key === "Enter" && (command || event.shiftKey)) this.options.onOpen?.(this.current);
    else if (key === "Enter" || key === "F2") this.#activate();
    else if (key === "Delete" || key === "Backspace") attempt(() => this.#enter(this.selection.block, () => ""))();
    else if (command && key === "d") attempt(() => this.#fillDown())();
    else if (command && key === "a") this.#selectAll();
    else if (event.altKey && key === "ArrowDown") this.view.head.children[column].querySelector("button")?.click();
    else if (!(/^[\d.,+-]$/.test(key) && !command && this.#edit(key))) return;
    event.preventDefault();
  }

  #selectAll() {
    this.selection.moveTo(0, 0, this.#size);
    this.selection.moveTo(Infinity, Infinity, this.#size, true);
    this.#draw();
  }

  #activate() {
    if (!this.#edit() && this.current) this.options.onOpen?.(this.current);
  }

  #edit(firstKey) {
    const { cursor, block } = this.selection;
    const [row, column] = [this.current, this.view.columns[cursor.column]];
    if (!row || !column.editable?.(row)) return false;
    this.view.reveal(cursor);
    const before = String(valueOf(row, column) ?? "");
    const style = Object.fromEntries(Object.entries(this.view.boxOf(cursor)).map(([name, size]) => [name, `${size}px`]));
    const input = h("input.grid-editor", { value: firstKey ?? before, inputmode: "decimal", "aria-label": column.title, style });
    const one = { top: cursor.row, bottom: cursor.row, left: cursor.column, right: cursor.column };
    this.#editor = { input, row, column, unchanged: firstKey ? null : before };
    input.addEventListener("blur", () => this.#finishEditing());
    input.addEventListener("keydown", (event) => {
      const back = event.shiftKey ? -1 : 1;
      const step = { Enter: [back, 0], Tab: [0, back], ArrowDown: [1, 0], ArrowUp: [-1, 0], Escape: [0, 0] }[event.key];
      if (!step) return;
      event.preventDefault();
      const everywhere = event.key === "Enter" && (event.ctrlKey || event.metaKey);
      if (everywhere || event.key === "Escape") this.#editor.unchanged = input.value;
      if (everywhere) attempt(() => this.#enter(block, () => input.value))();
      this.focus();
      if (!everywhere) this.#moveTo(one.top + step[0], one.left + step[1]);
    });
    this.view.body.append(input);
    input.focus({ preventScroll: true });
    if (!firstKey) input.select();
    return true;
  }

  #finishEditing() {
    if (!this.#editor) return;
    const { input, row, column, unchanged } = this.#editor;
    this.#editor = null;
    input.remove();
    if (input.value !== unchanged) this.#save([{ row, column, text: input.value }]);
  }

  // Put textAt(down, across) into each editable cell of a block.
  async #enter({ top, bottom, left, right }, textAt) {
    const [rows, last] = [this.rows, Math.min(bottom, this.rows.total - 1)];
    await rows.need(top, last);
    const entries = [];
    for (let index = top; index <= last; index++) {
      this.view.columns.slice(left, right + 1).forEach((column, across) => {
        const [row, text] = [rows.at(index), textAt(index - top, across)];
        if (text !== undefined && column.editable?.(row)) entries.push({ row, column, text });
      });
    }
    if (entries.length) this.#save(entries);
    else if (this.options.onEdit) throw new Error("None of these cells can be changed.");
  }

  // Entries are saved one after another, so that a fast typist never waits and each sees the last one's result.
  #save(entries) {
    const keys = entries.map(({ row, column }) => `${row.id}\t${column.key}`);
    keys.forEach((key, place) => this.#typed.set(key, entries[place].text || "…"));
    this.#draw(true);
    this.#saving = this.#saving.then(async () => {
      const changed = await attempt(this.options.onEdit)(entries);
      keys.forEach((key) => this.#typed.delete(key));
      this.patch(changed ?? []);
    });
  }

  async #fillDown() {
    const { block } = this.selection;
    const from = block.top - (block.top === block.bottom ? 1 : 0);
    if (from < 0) return;
    await this.rows.need(from, from);
    const texts = this.view.columns.slice(block.left).map((column) => String(valueOf(this.rows.at(from), column) ?? ""));
    await this.#enter({ ...block, top: from + 1 }, (_, across) => texts[across]);
  }

  async #paste(text) {
    const cells = fromClipboard(text);
    if (!text || (await this.options.onPaste?.(cells))) return;
    const { block } = this.selection;
    const one = cells.length === 1 && cells[0].length === 1;
    const reach = { ...block, bottom: block.top + cells.length - 1, right: block.left + cells[0].length - 1 };
    if (reach.bottom >= this.rows.total) {
      throw new Error(`The clipboard has ${cells.length} rows, and there is room for ${this.rows.total - block.top}. Nothing was pasted.`);
    }
    await this.#enter(one ? block : reach, (down, across) => (one ? cells[0][0] : cells[down][across]));
  }

  async #copy(event) {
    const { top, bottom, left, right } = this.selection.block;
    const columns = this.view.columns.slice(left, right + 1);
    const text = (rows) => toClipboard(rows.map((row) => columns.flatMap((column) => valueOf(row, column))));
    const here = Array.from({ length: bottom - top + 1 }, (_, place) => this.rows.at(top + place));
    if (here.every(Boolean)) event.clipboardData.setData("text/plain", text(here));
    else await navigator.clipboard.writeText(text(await this.chosen()));
  }
}
