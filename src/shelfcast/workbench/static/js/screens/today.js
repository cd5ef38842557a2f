// Today: what needs a decision, with the most money first.

import { get } from "../api.js";
import { h, icon } from "../dom.js";
import { counted, date, estimate, number, signed } from "../format.js";
import { blank, card, figure, itemLink, notices, pageHead, runReminder } from "../parts.js";
import { link } from "../router.js";
import { can, state } from "../state.js";

const inUnits = (units, format = estimate) => `${format(units)} ${format(units).replace(/[+−]/, "") === "1" ? "unit" : "units"}`;

function entry(href, title, detail, row, format = estimate) {
  const stake = row.value == null ? h("b", inUnits(row.units, format)) : [h("b", format(row.value)), h("small", inUnits(row.units, format))];
  return h("li", h("a.row", { href }, h("div", h(".title", title), h("small", detail)), h(".stake", stake)));
}

const itemEntry = (row, format) => entry(itemLink(row), [h("span.item", row.label), row.description], row.detail, row, format);

const LISTS = [
  {
    key: "suppliers", title: "Orders to approve", tone: "blue", clear: "Nothing to order", more: link("buy"),
    note: "By supplier, at cost",
    entry: (row) => entry(link("buy", { supplier: row.id }), h("span.item", row.label), [
      counted(row.lines, "line"),
      row.to_review > 0 && h("span.toned.violet", ` · ${number(row.to_review)} to review`),
      row.short > 0 && h("span.toned.amber", ` · ${number(row.short)} under the minimum`),
    ], row),
  },
  {
    key: "short", title: "Will run out", tone: "red", clear: "Nothing runs out", more: link("items", { view: "short" }),
    note: "Sales likely to be missed before a new order can arrive", entry: (row) => itemEntry(row),
  },
  {
    key: "review", title: "Lines to review", tone: "violet", clear: "No line needs a second look", more: link("buy", { view: "review" }),
    note: "Unusual orders, at cost", entry: (row) => itemEntry(row),
  },
  {
    key: "late", title: "Late orders", tone: "red", clear: "No order is late", more: link("orders", { view: "late" }),
    note: "Still to come after their due date, at cost",
    entry: (row) => entry(link("order", { number: row.number }), [h("span.item", row.number), row.supplier], `Was due on ${date(row.due)}`, row),
  },
  {
    key: "excess", title: "Overstocked", tone: "amber", clear: "No overstock", more: link("items", { view: "excess" }),
    note: "Stock beyond what is likely to sell in a quarter, at cost", entry: (row) => itemEntry(row),
  },
  {
    key: "changes", title: "What changed", tone: "green", more: link("results", { tab: "changes" }),
    note: "Orders against the last run, at cost", entry: (row) => itemEntry(row, (value) => signed(value, estimate)),
  },
];

function list({ title, tone, note, more, entry }, { count, rows }) {
  const heading = [h("span.dot", { class: tone }), title, h("span.badge", number(count)), h("a.more", { href: more, "aria-label": `See all: ${title}` }, "See all")];
  return card(heading, note, h("ul.lines", rows.map(entry)));
}

function total(name, { value, units, count }, note, options) {
  const shown = !count ? "0" : value == null ? inUnits(units, number) : number(value);
  return figure(name, shown, note, { ...options, tone: count ? options.tone : null });
}

function figures({ suppliers, short, late, excess }) {
  return h(".figures",
    total("To order", suppliers, `${counted(suppliers.lines, "line")} from ${counted(suppliers.count, "supplier")}`, { href: link("buy") }),
    total("Sales at risk", short, `${counted(short.count, "item")} will run out`, { tone: "red", href: link("items", { view: "short" }) }),
    total("Late deliveries", late, counted(late.count, "purchase order"), { tone: "red", href: link("orders", { view: "late" }) }),
    total("Overstock", excess, counted(excess.count, "item"), { tone: "amber", href: link("items", { view: "excess" }) }),
  );
}

export default {
  path: "today", title: "Today", icon: "today", daily: true,
  async show(page) {
    const [today, { run }] = [await get("today"), state];
    const lead = `The plan from ${date(run.today)}, for ${counted(run.items, "item")}. ${today.accuracy}`;
    const head = pageHead("Today", lead, can("planner") && h("a.button.wide", { href: link("data") }, icon("data"), "New data"));
    if (!run.has_orders) {
      const add = h("a.button.primary", { href: link("data") }, "Add the stock");
      return [head, notices(today.notices), h(".card", blank("items", "The forecast is ready", "Add a stock file to see what runs out and what to buy.", add))];
    }
    const [busy, clear] = [true, false].map((wanted) => LISTS.filter(({ key }) => today[key].count > 0 === wanted));
    return [
      head,
      runReminder(page),
      figures(today),
      h(".columns", busy.map((each) => list(each, today[each.key]))),
      h(".all-clear", clear.map((each) => each.clear && h("span", icon("check"), each.clear))),
      notices(today.notices),
    ];
  },
};
