// Results: how good the forecasts, the stock and the suppliers are, and who decided what.

import { h } from "../../dom.js";
import { pageHead } from "../../parts.js";
import { link } from "../../router.js";
import { state } from "../../state.js";
import { accuracy } from "./accuracy.js";
import { changes, decisions, events } from "./lists.js";
import { stock, suppliers } from "./stock.js";

const TABS = [
  { key: "accuracy", title: "Accuracy", show: accuracy },
  { key: "stock", title: "Stock and service", show: stock, ordering: true },
  { key: "suppliers", title: "Suppliers", show: suppliers, ordering: true },
  { key: "changes", title: "What changed", show: changes, ordering: true },
  { key: "decisions", title: "Decisions", show: decisions },
  { key: "history", title: "History", show: events },
];

export default {
  path: "results", title: "Results", icon: "results",
  async show(page) {
    const offered = TABS.filter(({ ordering }) => state.run.has_orders || !ordering);
    const tab = offered.find(({ key }) => key === page.params.get("tab")) ?? TABS[0];
    const links = offered.map(({ key, title }) => h("a", { href: link("results", { tab: key }), "aria-current": key === tab.key && "page" }, title));
    return [pageHead("Results"), h("nav.tabs", { "aria-label": "Results" }, links), await tab.show(page)];
  },
};
