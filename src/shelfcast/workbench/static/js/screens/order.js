// One purchase order: download it, send it, change it, and receive its goods.

import { address, get, post } from "../api.js";
import { fill, h, icon, onPhone } from "../dom.js";
import { capital, counted, date, day, moment, number, parseNumber, price, units } from "../format.js";
import { Grid } from "../grid/grid.js";
import { ask, attempt, menu, toast, undoable } from "../messages.js";
import { button, field, itemCell, itemLink, pageHead, reasonField, table } from "../parts.js";
import { link } from "../router.js";
import { can, refresh } from "../state.js";
import { FORMAT_NAMES, route, statusTag } from "./orders.js";

const OPEN = ["approved", "sent", "part received"];

function progress(order) {
  const received = order.received > 0 && `${number(order.received)} of ${counted(order.units, "unit")}`;
  const steps = [
    ["Approved", order.status !== "draft" && `${day(order.order_date)}, by ${order.author}`],
    ["Sent", order.sent_date ? day(order.sent_date) : received && " "],
    [order.status === "part received" ? "Part received" : "Received", received, OPEN.includes(order.status) && `Due ${day(order.due_date)}`],
  ];
  return h("ol.steps", steps.map(([name, done, waiting]) => h("li", { class: done && "reached" }, name, h("small", done || waiting))));
}

function columns(order, came) {
  const amount = (key, title, wide, format = units) => ({ key, title, width: 84, numeric: true, wide, show: (row) => format(row[key]) });
  const ordered = { ...amount("quantity", "Ordered", Boolean(came)), editable: () => !came && can("approver") && [...OPEN, "draft"].includes(order.status) };
  const counting = (row) => came.get(row.id) ?? row.open;
  return [
    { key: "label", title: "Item", width: onPhone() ? 150 : 220, grow: 3, show: itemCell, value: (row) => Object.values(row.where) },
    ordered, amount("received", "Received", true), amount("open", "To come", !came),
    came && { key: "came", title: "Came", width: 90, numeric: true, value: counting, show: (row) => units(counting(row)), editable: () => true, tone: (row) => (counting(row) === row.open ? "entry" : "changed") },
    amount("due_date", "Due", true, day), amount("unit_cost", "Cost", true, price), { ...amount("value", "Value", Boolean(came), price), width: 100 },
  ];
}

const showHistory = ({ po, history }) => ask({
  title: `History of ${po}`, wide: true,
  body: table([
    { title: "When", show: (row) => moment(row.at) }, { title: "Who", show: (row) => row.author },
    { title: "What", show: (row) => [`${capital(row.action)}: ${row.detail}`, h("small", row.reason)] },
  ], history),
});

export default {
  path: "order", title: "Purchase order", under: "orders", fixed: true,
  async show(page) {
    const order = await get("order", { number: page.params.get("number") });
    const { po } = order;
    const [open, bar] = [OPEN.includes(order.status), h(".order-bar")];
    let came = null; // while a delivery is booked, the units of the lines that did not come in full

    const act = async (path, body, message, revert) => {
      const { notices } = await post(path, body);
      const said = [message, ...notices].join(" ");
      revert ? undoable(said, revert) : toast(said);
      await page.redraw();
      await refresh();
    };
    const undoReceipt = () => post("order/undo-receipt", { number: po }).then(() => refresh());

    async function save(entries) {
      const typed = entries.map(({ row, text }) => ({ id: row.id, version: row.version, quantity: text.trim() ? parseNumber(text) : null }));
      if (came) return typed.forEach(({ id, quantity }) => came.set(id, quantity ?? 0));
      if (typed.some(({ quantity }) => quantity == null)) throw new Error("Type a quantity, or 0 to drop the line.");
      await act("order/edits", { number: po, edits: typed }, `Changed ${po}.`);
    }

    function receiving(on) {
      came = on ? new Map() : null;
      const [when, rest] = [h("input", { type: "date", value: order.today, required: true }), h("input", { type: "checkbox" })];
      const book = attempt(async () => {
        await grid.settled();
        const receipt = { number: po, day: when.value || null, quantities: Object.fromEntries(came), close: rest.checked, received: order.received };
        await act("order/receive", receipt, `Booked the delivery on ${po}.`, undoReceipt);
      });
      const totals = h("div", h("strong", order.value == null || order.transfer ? counted(order.units, "unit") : price(order.value)), h("small", `${counted(order.lines, "line")} · ${counted(order.units, "unit")}`));
      fill(bar, !on ? [totals, h(".spread", progress(order))] : [
        h("div", h("h2", "What came?"), h("small", "Correct any line that did not come in full.")),
        h("label.inline", "On", when), h("label.inline", rest, "The rest will not come"),
        h(".actions", button("Cancel", () => receiving(false)), button([icon("check"), "Book the delivery"], book, { class: "primary" })),
      ]);
      grid.setColumns(columns(order, came));
      return grid.reload().then(() => on && grid.focus());
    }

    const grid = new Grid(page, {
      label: "Lines of the order",
      load: (offset, limit) => get("order/lines", { number: po, offset, limit }),
      onEdit: save,
      onOpen: (row) => location.assign(itemLink(row)),
    });
    page.onShown(() => receiving(false));
    page.onChange(() => came || grid.busy || page.redraw());

    const reschedule = () => ask({
      title: "Change the due date", button: "Save",
      body: [field("Now due on", h("input", { type: "date", name: "day", value: order.due_date, required: true })), reasonField()],
      submit: (typed) => act("order/due-date", { number: po, ...typed }, `${po} is now due on ${date(typed.day)}.`),
    });
    const cancel = () => ask({
      title: `Cancel ${po}?`, button: "Cancel the order", danger: true, dismiss: "Keep it",
      body: [h("p", "Nothing more will be expected. The next run proposes again whatever is still needed."), reasonField()],
      submit: ({ reason }) => act("orders/cancel", { numbers: [po], reason }, `Cancelled ${po}.`),
    });
    const more = () => [
      ["History", () => showHistory(order)],
      can("planner") && open && ["Change the due date…", reschedule],
      can("planner") && order.received > 0 && ["Take back the last delivery", undoReceipt],
      can("approver") && (open || order.status === "draft") && ["Cancel the order…", cancel],
    ];
    const formats = () => order.formats.map((format) => [FORMAT_NAMES[format] ?? format, address("orders/download", { number: po, format })]);
    const next = (status, role, label, path, message) =>
      order.status === status && can(role) && button(label, attempt(() => act(path, { numbers: [po] }, message)), { class: "primary" });
    return [
      pageHead([po, statusTag(order)], h(".crumbs", h("a", { href: link("orders") }, "Orders"), icon("right"), route(order)),
        menu([icon("download"), "Download"], formats),
        open && can("planner") && button("Receive", attempt(() => receiving(true)), { class: order.status !== "approved" && "primary" }),
        next("approved", "planner", "Mark as sent", "orders/send", `Marked ${po} as sent.`),
        next("draft", "approver", "Approve", "orders/approve", `Approved ${po}.`),
        menu(icon("more"), more, { class: "square", "aria-label": "More" })),
      h(".panel", bar, grid.element),
    ];
  },
};
