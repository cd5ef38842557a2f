// Markdowns: when and how deep to cut each style. Changes are kept in this browser until they are approved.

import { address, get, post, query } from "../../api.js";
import { undoDecisions } from "../../decisions.js";
import { fill, h, icon, onPhone } from "../../dom.js";
import { capital, day, moment, number, parseNumber, percent, price, signed } from "../../format.js";
import { Grid } from "../../grid/grid.js";
import { ask, attempt, undoable } from "../../messages.js";
import { blank, button, itemLink, notices, pageHead, runReminder, searchBox, tag } from "../../parts.js";
import { can, refresh, state } from "../../state.js";
import { planButton } from "./planning.js";

const FIELDS = [
  ["ladder", "Discounts that may be given", "20%, 30%, 50%", null, (text) => text],
  ["max_changes", "Most cuts in a season", "3", null, parseNumber],
  ["floor", "Lowest price, as a share of the cost", "0", "1 never sells under cost.", parseNumber],
  ["elasticity", "Response to price", "Learned from your sales", "-2 means that 1% off sells 2% more.", parseNumber],
];

function columns(dates) {
  const week = (date, place) => ({
    key: date, title: day(date), width: 62, numeric: true, date,
    value: (row) => row.discounts[place] && +(100 * row.discounts[place]).toFixed(1),
    show: (row) => (row.discounts[place] == null ? "" : row.discounts[place] ? percent(row.discounts[place]) : "–"),
    editable: (row) => can("planner") && row.discounts[place] != null,
    tone: (row) => (row.changed[place] ? "changed" : row.discounts[place] > 0 ? `cut-${Math.min(3, Math.ceil(row.discounts[place] / 0.2 - 1e-6))}` : "faint"),
  });
  const note = (row) => (row.review ? h("small.toned.amber", { title: row.review }, capital(row.review)) : h("small", `${number(row.stock)} in stock, at ${price(row.full_price)}`));
  return [
    { key: "label", title: "Style", width: onPhone() ? 130 : 190, grow: 1, show: (row) => [h("a.item", { href: itemLink(row) }, row.label), note(row)] },
    { key: "gain", title: "Gain", hint: "Margin over that with no further markdown", width: 76, numeric: true, show: (row) => signed(row.gain), tone: (row) => (row.gain < 0 ? "red" : row.gain ? "green" : "faint") },
    { key: "sell_through", title: "Sold", hint: "The share of the stock that sells by its end date", width: 92, numeric: true, wide: true, show: (row) => [percent(row.sell_through), h("small", `${percent(row.no_markdown_sell_through)} uncut`)] },
    ...dates.map(week),
  ];
}

function comparison(sums) {
  const plans = [["", "This plan"], ["no_markdown_", "No markdown"], ["own_", "Your own prices"], ["recommended_", "Recommended"]];
  return plans.filter(([prefix]) => `${prefix}margin` in sums).map(([prefix, name]) =>
    h("div", h("small", name), h("strong", number(sums[`${prefix}margin`])), h("small", `margin · ${number(sums[`${prefix}closing_stock`])} units left`)));
}

export default {
  path: "markdowns", title: "Markdowns", icon: "tag", section: "Season", fixed: true,
  offered: () => state.run.has_orders && state.run.has_end_dates,
  async show(page) {
    const { run, options } = await get("season/markdown");
    const plan = planButton(page, { verb: "markdown", title: "Plan markdowns", fields: FIELDS, options, first: !run });
    if (!run) {
      const text = "Find when and how deep to cut each style, so that it sells by its end date for the most margin.";
      return [pageHead("Markdowns"), h(".card", blank("tag", "Clear the season's stock", text, plan))];
    }
    const [bar, draft] = [h(".order-bar"), JSON.parse(localStorage.getItem("markdowns"))];
    const preview = (changes, parameters) => post(`markdowns/preview${query(parameters)}`, { run: run.id, changes });
    let changes = draft?.created === run.created ? draft.changes : (await preview([], { limit: 1 })).accepted?.changes ?? [];
    const reload = () => grid.reload({ keepPlace: true });

    async function use(others) {
      await preview(others, { limit: 1 }); // a change that is refused must not be kept
      const before = changes;
      localStorage.setItem("markdowns", JSON.stringify({ created: run.created, changes: (changes = others) }));
      await reload();
      return () => use(before);
    }
    const change = ({ row, column, text }) => ({ style: row.id, day: column.date, discount: text.trim() ? parseNumber(text.replace("%", "")) / 100 : null });
    const approve = () => ask({
      title: "Approve these prices?", button: "Approve",
      body: h("p", "Later forecasts and orders follow them, in place of any markdowns approved before."),
      async submit() {
        const { decision } = await post("markdowns/approve", { run: run.id, changes });
        undoable("Approved the markdowns.", () => undoDecisions([decision]));
        await refresh();
      },
    });

    const grid = new Grid(page, {
      label: "Discounts by style", rowHeight: 48,
      load: (offset, limit) => preview(changes, { search: page.params.get("search"), offset, limit }),
      onLoad({ dates, sums, accepted }) {
        const approved = JSON.stringify(accepted?.changes) === JSON.stringify(changes);
        grid.setColumns(columns(dates));
        fill(bar, comparison(sums), h(".actions", approved
          ? [tag(`Approved by ${accepted.author}`, "green"), h("a.button", { href: address("markdowns.xlsx"), download: true }, icon("download"), "Price list")]
          : can("approver") && button([icon("check"), "Approve prices"], () => grid.settled().then(approve), { class: "primary" })));
      },
      onEdit: async (entries) => undoable("Changed the discounts.", await use([...changes, ...entries.map(change)])),
      onOpen: (row) => location.assign(itemLink(row)),
    });
    page.onShown(() => grid.reload());
    page.onChange(() => grid.busy || reload());
    const tools = h(".tools", searchBox(page.params.get("search"), attempt((search) => (page.set({ search }), grid.reload())), "Filter styles"));
    const lead = `Planned on ${moment(run.created)}. Type a discount over any date, and the margin follows.`;
    return [pageHead("Markdowns", lead, plan), runReminder(page), notices(run.notices), h(".panel", bar, tools, grid.element)];
  },
};
