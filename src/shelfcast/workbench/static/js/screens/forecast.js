// Forecast: periods across and any grouping down, beside last year. A number typed at any level is spread
// over the items and periods under it.

import { address, get, post } from "../api.js";
import { undoDecisions } from "../decisions.js";
import { fill, h, icon, onPhone } from "../dom.js";
import { counted, day, estimate, heading, month, parseEntry, percent, signed } from "../format.js";
import { Grid } from "../grid/grid.js";
import { attempt, toast, undoable } from "../messages.js";
import { itemLink, pageHead, searchBox, segments, select } from "../parts.js";
import { link } from "../router.js";
import { savedFilters } from "../saved_filters.js";
import { can, refresh, state } from "../state.js";

const EACH_ITEM = "*";

function periodColumn(period, place, step) {
  const title = step === "day" || step === "week" || period.total ? day(period.first) : month(period.date);
  return {
    key: `p${place}`, title: period.total ? "Total" : title + (period.partial ? "*" : ""), hint: `${day(period.first)} to ${day(period.last)}`,
    width: period.total ? 96 : 76, grow: 1, numeric: true, sortable: false, period,
    value: (row) => row.values[place] && +row.values[place].toFixed(row.values[place] < 10 ? 1 : 0),
    show: (row) => [h(period.total ? "b" : "span", estimate(row.values[place])), row.last_year && h("small", estimate(row.last_year[place]))],
    tone: (row) => (row.changed[place] ? "changed" : row.promoted[place] && "promoted"),
    editable: () => can("planner"),
  };
}

export default {
  path: "forecast", title: "Forecast", icon: "forecast", daily: true, fixed: true,

  async show(page) {
    const { params } = page;
    const { steps, has_prices } = state.run;
    const where = params.getAll("where");
    const { groups: open } = await get("groups", { where });
    const filter = () => ({ where, by: params.get("by") ?? open[0] ?? EACH_ITEM, step: params.get("step") ?? steps[0], measure: params.get("measure") ?? "units", search: params.get("search") });
    const kept = () => ({ step: params.get("step"), measure: params.get("measure") });
    const inside = (row) => (row.id < 0 || row.series === 1 ? itemLink(row) : link("forecast", { where: row.where, ...kept() }));
    const [footer, reason] = [h("footer"), h("input.wide", { placeholder: "Reason for your changes", "aria-label": "Reason for your changes", maxlength: 500 })];
    let [known, seen] = [state.revision, null];

    function columns({ periods, step }) {
      const name = {
        key: "label", title: filter().by === EACH_ITEM ? "Item" : heading(filter().by), width: onPhone() ? 130 : 200, grow: 2,
        show: (row) => [h("a.item", { href: inside(row) }, row.label), h("small.name", row.description || counted(row.series, "item"))],
      };
      const growth = (row) => (row.last_year?.[0] > 0 ? row.values[0] / row.last_year[0] - 1 : null);
      const against = { key: "growth", title: "On last year", width: 92, numeric: true, wide: true, value: growth, show: (row) => signed(growth(row), percent), tone: (row) => (growth(row) == null ? "faint" : growth(row) < 0 ? "red" : "green") };
      const [total, ...each] = periods.map((period, place) => periodColumn(period, place, step));
      return [name, total, state.run.has_last_year && against, ...each];
    }

    async function save(entries) {
      const cells = entries.map(({ row, column: { period }, text }) => ({ where: row.where, first: period.first, last: period.last, ...parseEntry(text) }));
      const saving = post("forecast/edits", { cells, seen, measure: filter().measure, reason: reason.value });
      const { made, message } = await saving.finally(() => grid.reload({ keepPlace: true }));
      made.length ? undoable(message, () => undoDecisions(made)) : toast(message);
      await refresh();
    }

    const grid = new Grid(page, {
      label: "Forecast", rowHeight: 48,
      load: (offset, limit) => get("forecast", { ...filter(), offset, limit }),
      onLoad(answer) {
        [known, seen] = [answer.revision, answer.seen];
        grid.setColumns(columns(answer));
        fill(footer,
          state.run.has_last_year && h("span", "Grey figures are last year's sales."),
          answer.periods.some(({ partial }) => partial) && h("span", "* The forecast covers only part of it."),
          can("planner") && h("span.wide", "Type a number or +10% over any cell; Delete takes it back."),
          h(".spread"), h("span.tag.amber", "Promotion"), h("span.tag.violet", "Changed by hand"));
        download.href = address("forecast.xlsx", filter());
      },
      rowClass: (row) => row.id < 0 && "total",
      onEdit: save,
      onOpen: (row) => location.assign(inside(row)),
    });
    const change = attempt((changes) => (page.set(changes), grid.reload()));
    page.onShown(() => grid.reload());
    page.onChange(() => state.revision === known || grid.busy || grid.reload({ keepPlace: true }));

    const download = h("a.button.wide", { download: true }, icon("download"), "Excel");
    const crumb = (pair, place) => [icon("right"), h("a", { href: link("forecast", { where: where.slice(0, place + 1), ...kept() }) }, pair.slice(pair.indexOf("=") + 1) || "None")];
    const lead = where.length ? h(".crumbs", h("a", { href: link("forecast", kept()) }, "Everything"), where.map(crumb)) : "Open a row to go down a level. The orders follow what you type.";
    const tools = h(".tools",
      h("label", "By", select([...open.map((name) => [name, heading(name)]), [EACH_ITEM, "Item"]], filter().by, { onchange: (event) => change({ by: event.target.value }) })),
      steps.length > 1 && segments("Periods", steps.map((step) => [step, `${heading(step)}s`]), filter().step, (step) => change({ step })),
      has_prices && segments("Measure", [["units", "Units"], ["money", "Money"]], filter().measure, (measure) => change({ measure })),
      searchBox(params.get("search"), (search) => change({ search })),
      h(".spread.wide"), can("planner") && reason, savedFilters(page, "forecast"), download,
    );
    return [pageHead("Forecast", lead), h(".panel", tools, grid.element, footer)];
  },
};
