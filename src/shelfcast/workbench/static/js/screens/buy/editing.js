// Changes to order lines: typed, pasted, in bulk, and to reach a supplier's minimum. Each can be undone.

import { post } from "../../api.js";
import { h } from "../../dom.js";
import { counted, number, parseEntry, parseNumber, units } from "../../format.js";
import { ask, toast, undoable } from "../../messages.js";
import { field, reasonField, select } from "../../parts.js";
import { can, state } from "../../state.js";

// What was typed, as the API takes it. A blank goes back to the proposal.
function editOf(row, text) {
  const { value, percent } = parseEntry(text);
  return { id: row.id, version: row.version, ...(percent == null ? { quantity: value ?? null } : { percent }) };
}

const versionsOf = (rows) => Object.fromEntries([...rows].filter(({ version }) => version != null).map(({ id, version }) => [id, version]));

export function lineEditor(grid, showTotals, reload) {
  const run = state.run.id;
  // The latest version of each line that this page has written, so that several undos can follow each other.
  const versions = new Map();

  async function send(path, body) {
    try {
      const answer = await post(path, { run, ...body });
      answer.rows.forEach((row) => versions.set(row.id, row.version));
      grid.patch(answer.rows);
      await showTotals();
      return answer;
    } catch (error) {
      if (!error.body?.rows) throw error;
      // Someone else changed a line first. Their number is shown, and the user may still insist.
      grid.patch(error.body.rows);
      await showTotals();
      const theirs = versionsOf(error.body.rows);
      const again = body.edits ? { edits: body.edits.map((edit) => ({ ...edit, version: theirs[edit.id] ?? edit.version })) } : { seen: { ...body.seen, ...theirs } };
      error.action = path !== "lines/fill" && ["Use mine", async () => report(await send(path, { ...body, ...again }))];
      throw error;
    }
  }

  const reverting = ({ undo }) => async () => {
    const edits = undo.map((edit) => ({ ...edit, version: Math.max(edit.version, versions.get(edit.id)) }));
    return reverting(await send("lines/edits", { edits }));
  };

  function report(answer, message) {
    const [row, ...others] = answer.rows;
    const broken = answer.rows.filter(({ warning }) => warning);
    const said = message ?? (others.length ? `Changed ${counted(answer.rows.length, "line")}.` : `${row.label}: order ${units(row.order)}.`);
    const warning = !broken.length ? "" : others.length ? ` ${number(broken.length)} of them break a pack or a minimum.` : ` Note: ${row.warning}.`;
    undoable(said + warning, reverting(answer));
  }

  const save = async (edits, reason) => report(await send("lines/edits", { edits, reason }));

  return {
    typed: (entries) => save(entries.map(({ row, text }) => editOf(row, text))),

    // Rows of item codes and a quantity are matched by code, in whatever order they come.
    async pasted(cells) {
      if (cells[0].length < 2 || !can("planner")) return false;
      const headed = !/\d/.test(cells[0].at(-1)) && cells.length > 1;
      const rows = cells.slice(headed ? 1 : 0).filter((row) => row.at(-1).trim());
      const named = rows.map((row) => ({ keys: row.slice(0, -1), quantity: parseNumber(row.at(-1)) }));
      report(await send("lines/paste", { rows: named, seen: versionsOf(grid.rows.known.values()) }));
      await reload();
      return true;
    },

    async bulk() {
      const { top, bottom } = grid.selection.block;
      const scopes = [["all", `All ${counted(grid.rows.total, "line")} in this list`], ["selected", `The ${counted(bottom - top + 1, "selected line")}`]];
      await ask({
        title: "Change many lines",
        body: [
          field("Lines", select(scopes, bottom > top ? "selected" : "all", { name: "scope" })),
          field("New order", h("input", { name: "entry", autofocus: true, autocomplete: "off", placeholder: "48, or +10%, or -25%" }),
            "A percentage is rounded to whole packs. Leave it blank to go back to the proposal."),
          reasonField(),
        ],
        button: "Change",
        async submit({ scope, entry, reason }) {
          const rows = (await grid.chosen(scope === "all")).filter((row) => !row.po && row.version != null);
          if (!rows.length) throw new Error("There is no line to change.");
          await save(rows.map((row) => editOf(row, entry)), reason);
        },
      });
      grid.focus();
    },

    async fillToMinimum(supplier) {
      await grid.settled();
      const answer = await send("lines/fill", { supplier: supplier.id });
      await reload();
      if (!answer.rows.length) return toast("The minimum is already met.");
      report(answer, `Added to ${counted(answer.rows.length, "line")}, those that are needed soonest.`);
    },
  };
}

const KEYS = [
  ["Arrows, Page Down, Home", "Move. Shift selects, and Ctrl goes to the end."],
  ["A number, Enter or F2", "Edit. +10% and -25% are changes."],
  ["Ctrl+Enter", "While editing, fill the whole selection."],
  ["Delete", "Go back to the proposal."],
  ["Ctrl+C, Ctrl+V", "Copy and paste. Codes with a quantity are matched by code."],
  ["Ctrl+D", "Fill down."],
  ["Ctrl+Z, Ctrl+Y", "Undo and redo."],
  ["Shift+Enter", "Open the item."],
  ["Alt+Down", "Sort by this column."],
  ["/", "Find an item."],
];

export const showKeys = () =>
  ask({ title: "Keyboard shortcuts", body: h("dl.keys", KEYS.map(([keys, text]) => [h("dt", h("kbd", keys)), h("dd", text)])) });
