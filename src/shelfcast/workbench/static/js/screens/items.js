// Items: everything in the plan, with its stock, cover and risk.

import { address, get } from "../api.js";
import { COLUMNS } from "../columns.js";
import { fill, h, icon } from "../dom.js";
import { counted, number } from "../format.js";
import { Grid } from "../grid/grid.js";
import { attempt } from "../messages.js";
import { itemLink, pageHead, searchBox, segments } from "../parts.js";
import { savedFilters } from "../saved_filters.js";
import { state } from "../state.js";

const VIEWS = [["all", "All"], ["short", "Will run out"], ["excess", "Overstocked"]];
const SORTS = { all: "-forecast", short: "-missed_value", excess: "-excess_value" };

function columns(view) {
  const { label, supplier, on_hand, incoming, recent_sales, forecast, cover_days, stockout_date, missed_value, excess_value } = COLUMNS;
  const listed = state.run.has_orders
    ? [label, supplier, on_hand, incoming, recent_sales, forecast, cover_days, stockout_date, missed_value, excess_value]
    : [label, recent_sales, forecast];
  // A phone keeps the figure that the list is ranked by.
  const kept = [SORTS[view].slice(1), view === "short" ? "stockout_date" : "on_hand"];
  return listed.map((column) => ({ ...column, wide: column.wide && !kept.includes(column.key) }));
}

export default {
  path: "items", title: "Items", icon: "items", fixed: true,
  show(page) {
    const view = () => (page.params.get("view") in SORTS ? page.params.get("view") : "all");
    const filter = () => ({ view: view(), search: page.params.get("search"), sort: page.params.get("sort") ?? SORTS[view()] });
    const change = attempt((changes) => {
      page.set(changes);
      grid.setColumns(columns(view()), filter().sort);
      download.href = address("lines.xlsx", filter());
      return grid.reload();
    });
    const views = segments("View", VIEWS, view(), (key) => change({ view: key, sort: null }));
    const download = h("a.button.wide", { download: true }, icon("download"), "Excel");
    const footer = h("footer");
    const grid = new Grid(page, {
      label: "Items",
      load: (offset, limit) => get("lines", { ...filter(), offset, limit }),
      onLoad({ total, counts, sums }) {
        views.show(view(), counts);
        const sum = (name, key) => sums[key] > 0 && h("span", `${name} `, h("b", number(sums[key])));
        fill(footer, h("b", counted(total, "item")), sum("Stock at cost", "stock_value"), sum("Sales at risk", "missed_value"), sum("Overstock", "excess_value"));
      },
      onSort: (sort) => change({ sort }),
      onOpen: (row) => location.assign(itemLink(row)),
    });
    page.onShown(() => change({}));
    page.onChange(() => grid.reload({ keepPlace: true }));
    const tools = h(".tools", state.run.has_orders && views, searchBox(filter().search, (search) => change({ search })), h(".spread"), savedFilters(page, "items"), download);
    return [pageHead("Items", "Stock, cover and risk for everything in the plan."), h(".panel", tools, grid.element, footer)];
  },
};
