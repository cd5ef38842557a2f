// Purchase orders: the order book.

import { address, get, post } from "../api.js";
import { fill, h, icon, onPhone } from "../dom.js";
import { capital, counted, day, number, percent } from "../format.js";
import { Grid } from "../grid/grid.js";
import { attempt, menu, toast } from "../messages.js";
import { pageHead, searchBox, segments, tag } from "../parts.js";
import { go, link } from "../router.js";
import { can, refresh, state } from "../state.js";

const VIEWS = [["open", "Open"], ["late", "Late"], ["received", "Received"], ["all", "All"]];
const TONES = { approved: "blue", sent: "violet", "part received": "amber", received: "green" };
const MOST_AT_ONCE = 200; // documents, whose numbers all go in one address

export const FORMAT_NAMES = { pdf: "PDF", xlsx: "Excel", odoo: "For Odoo", erpnext: "For ERPNext", shopify: "For Shopify" };
export const statusTag = (order) => (order.days_late ? tag(`${counted(order.days_late, "day")} late`, "red") : tag(capital(order.status), TONES[order.status]));
export const route = ({ supplier, destination }) => [supplier || "No supplier named", destination].filter(Boolean).join(" → ");

const amount = (key, title, show, wide = true) => ({ key, title, width: 84, numeric: true, wide, show });
const COLUMNS = [
  { key: "po", title: "Order", width: onPhone() ? 130 : 240, grow: 3, show: (row) => [h("a.item", { href: link("order", { number: row.po }) }, row.po), h("small.name", route(row))] },
  { key: "status", title: "Status", width: 116, grow: 1, show: statusTag },
  amount("order_date", "Ordered", (row) => day(row.order_date)),
  amount("due_date", "Due", (row) => day(row.due_date)),
  amount("lines", "Lines", (row) => number(row.lines)),
  amount("units", "Units", (row) => number(row.units)),
  amount("received", "Received", (row) => (row.received ? percent(row.received / row.units) : "–")),
  amount("value", "Value", (row) => number(row.transfer ? null : row.value), false),
  { key: "author", title: "Approved by", width: 120, wide: true, show: (row) => h("span", row.author) },
];

export default {
  path: "orders", title: "Orders", icon: "orders", daily: true, fixed: true,
  offered: () => state.run.has_orders,
  show(page) {
    const filter = () => ({ view: page.params.get("view") ?? "open", search: page.params.get("search"), sort: page.params.get("sort") });
    const change = attempt((changes) => (page.set(changes), grid.setColumns(COLUMNS, filter().sort), grid.reload()));
    const views = segments("View", VIEWS, filter().view, (view) => change({ view }));
    const footer = h("footer");
    const grid = new Grid(page, {
      label: "Purchase orders", rowHeight: 48,
      load: (offset, limit) => get("orders", { ...filter(), offset, limit }),
      onLoad({ total, counts, value }) {
        views.show(filter().view, counts);
        fill(footer, h("b", counted(total, "order")), value > 0 && h("span", "Worth ", h("b", number(value))));
      },
      empty: () => h("span", "No orders here. They are made by approving lines in ", h("a", { href: link("buy") }, "Buy"), "."),
      onSort: (sort) => change({ sort }),
      onOpen: (row) => go("order", { number: row.po }),
    });

    // What is approved and not yet sent is the week's post.
    async function unsent() {
      const { rows } = await get("orders", { view: "open", limit: 5000 });
      const numbers = rows.filter(({ status }) => status === "approved").map(({ po }) => po);
      if (!numbers.length) throw new Error("No approved order is waiting to be sent.");
      return numbers.slice(0, MOST_AT_ONCE);
    }
    const fetchAll = (format) => async () => h("a", { href: address("orders/download", { number: await unsent(), format }), download: true }).click();
    async function sendAll() {
      const { numbers } = await post("orders/send", { numbers: await unsent() });
      toast(`Marked ${counted(numbers.length, "order")} as sent.`);
      await refresh();
    }
    const actions = () => [
      ...Object.entries(FORMAT_NAMES).map(([format, name]) => [`Download: ${name}`, fetchAll(format)]),
      can("planner") && ["Mark them all as sent", sendAll],
    ];

    page.onShown(() => change({}));
    page.onChange(() => grid.reload({ keepPlace: true }));
    const search = searchBox(filter().search, (search) => change({ search }), "Number or supplier");
    const tools = h(".tools", views, search, h(".spread.wide"), menu(["Unsent orders", icon("down")], actions));
    return [pageHead("Purchase orders", "From approval until the goods are in. Open orders count as incoming stock."), h(".panel", tools, grid.element, footer)];
  },
};
