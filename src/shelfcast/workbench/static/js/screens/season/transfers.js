// Transfers: send the warehouse's stock to stores and move it between them.

import { get, post } from "../../api.js";
import { fill, h, icon, onPhone } from "../../dom.js";
import { capital, counted, moment, number, parseEntry, parseNumber, signed, units } from "../../format.js";
import { Grid } from "../../grid/grid.js";
import { ask, attempt, toast, undoable } from "../../messages.js";
import { blank, button, itemCell, itemLink, notices, pageHead, searchBox, tag } from "../../parts.js";
import { go } from "../../router.js";
import { can, refresh, state } from "../../state.js";
import { planButton } from "./planning.js";

const FIELDS = [
  ["transfer_cost", "Cost of moving a unit", "5% of its price", "From a warehouse, nothing by default.", parseNumber],
  ["reserve", "Share that the warehouse keeps", "0", "From 0 to 1.", parseNumber],
];
const COLUMNS = [
  { key: "label", title: "Item", width: onPhone() ? 130 : 190, grow: 1, show: itemCell, value: (row) => Object.values(row.where) },
  { key: "from", title: "Move", width: onPhone() ? 90 : 160, show: (row) => h("span", `${row.from} → ${row.to}`), value: (row) => [row.from, row.to] },
  {
    key: "order", title: "Units", width: 72, numeric: true, editable: (row) => can("planner") && !row.po,
    show: (row) => [units(row.order), row.order !== row.proposed && h("small", `was ${units(row.proposed)}`)],
    tone: (row) => (row.po ? "faint" : row.order === row.proposed ? "entry" : "changed"),
  },
  { key: "gain", title: "Gain", hint: "The margin that it is expected to add, after its cost", width: 72, numeric: true, show: (row) => signed(row.gain), tone: (row) => (row.gain < 0 ? "red" : "green") },
  { key: "reason", title: "Why", width: 260, grow: 3, wide: true, show: (row) => (row.po ? tag(row.po, "green") : row.review ? tag(capital(row.review), "amber") : h("small", { title: row.reason }, row.reason)) },
];

export default {
  path: "transfers", title: "Transfers", icon: "move", section: "Season", fixed: true,
  offered: () => state.run.has_places,
  async show(page) {
    const { run, options } = await get("season/allocate");
    const plan = planButton(page, { verb: "allocate", title: "Plan transfers", fields: FIELDS, options, first: !run });
    if (!run) {
      const text = "Find the moves from the warehouse and between stores that add the most margin, and keep size runs whole.";
      return [pageHead("Transfers"), h(".card", blank("move", "Put the stock where it sells", text, plan))];
    }
    const bar = h(".order-bar");
    const approve = ({ lines, units: count, seal }) => ask({
      title: "Approve these moves?", button: "Approve",
      body: h("p", `${counted(count, "unit")} on ${counted(lines, "line")} become transfer orders, each with a pick list.`),
      async submit() {
        const { numbers } = await post("transfers/approve", { run: run.id, seal }).finally(reload);
        toast(`Approved ${counted(numbers.length, "transfer")}.`, { action: ["Open", () => go("orders")] });
        refresh();
      },
    });
    const send = (edits) => post("transfers/edits", { run: run.id, edits }).finally(reload);
    async function save(entries) {
      const latest = (id) => [...grid.rows.known.values()].find((row) => row.id === id);
      const edits = entries.map(({ row, text }) => {
        const { value, percent } = parseEntry(text);
        return { id: row.id, version: (latest(row.id) ?? row).version, quantity: value, percent };
      });
      const before = entries.map(({ row }) => ({ id: row.id, quantity: row.order }));
      await send(edits);
      const versioned = (edit, place) => ({ ...edit, version: latest(edit.id)?.version ?? edits[place].version + 1 });
      undoable(`Changed ${counted(edits.length, "move")}.`, () => send(before.map(versioned)).then(() => {}));
    }
    const grid = new Grid(page, {
      label: "Moves",
      load: (offset, limit) => get("transfers", { search: page.params.get("search"), offset, limit }),
      onLoad: ({ waiting }) => fill(bar,
        h("div", h("h2", waiting.lines ? counted(waiting.lines, "move") : "Nothing waits for approval"), h("small", counted(waiting.units, "unit"))),
        waiting.lines > 0 && h("div", h("strong", signed(waiting.gain, number)), h("small", "margin expected, after costs")),
        h(".actions", can("approver") && waiting.lines > 0 && button([icon("check"), "Approve moves"], () => grid.settled().then(() => approve(grid.answer.waiting)), { class: "primary" }))),
      empty: () => (page.params.get("search") ? "No move matches." : "No move would gain more than it costs."),
      onEdit: save,
      onOpen: (row) => location.assign(itemLink(row)),
    });
    const reload = () => grid.reload({ keepPlace: true });
    grid.setColumns(COLUMNS);
    page.onShown(() => grid.reload());
    page.onChange(() => grid.busy || reload());
    const tools = h(".tools", searchBox(page.params.get("search"), attempt((search) => (page.set({ search }), grid.reload())), "Item or store"));
    return [pageHead("Transfers", `Planned on ${moment(run.created)}. Type over a quantity, and its gain follows.`, plan), notices(run.notices), h(".panel", bar, tools, grid.element)];
  },
};
