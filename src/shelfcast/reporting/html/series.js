// The page of one series.
"use strict";

const rowOf = (rows, row) => Object.fromEntries(Object.entries(rows).map(([key, values]) => [key, values[row]]));
const card = (title, ...contents) => element("div", { className: "card" }, element("h2", {}, title), ...contents);
const remark = (text) => element("p", { className: "quiet" }, text);

const zooming = matchMedia("(pointer: coarse)").matches
  ? "Tap for the numbers."
  : "Drag to zoom in; double-click to see all the history.";

function keyFigure(label, value, detail) {
  const parts = [element("span", {}, label), element("strong", {}, value), element("small", {}, detail)];
  return element("div", { className: "figure" }, parts);
}

function keyFigures(item, order) {
  const known = (value) => value !== null && value !== undefined;
  const range = known(item.low) ? `, likely ${shown("amount", item.low)} to ${shown("amount", item.high)}` : "";
  const off = Math.abs(item.bias);
  const leaning = off < 0.005 ? "on the mark" : `${shown("share", off)} too ${item.bias > 0 ? "high" : "low"}`;
  return element("div", { className: "figures" }, [
    keyFigure(`Forecast, next ${settings.span}`, shown("amount", item.forecast), `units${range}`),
    known(item.sold) && keyFigure(`Sold, last ${settings.span}`, shown("amount", item.sold), "units"),
    item.last_year > 0 && keyFigure("Sold a year ago", shown("amount", item.last_year), "units, in the same season"),
    known(item.wape) && keyFigure("Error in backtests", shown("share", item.wape), `${leaning} overall`),
    order && keyFigure("Order", shown("amount", order.order), `units, arriving ${shown("date", order.arrival_date)}`),
  ]);
}

// The order as a sum: first the terms of the need, then what lies between that and the order.
function sumLines(order) {
  const rounded = (terms) => terms.map(([title, units]) => [title, Math.round(100 * (units ?? 0)) / 100 || 0]);
  const ofNeed = rounded([
    ["Demand until the cover ends", order.demand],
    ["Safety stock", order.safety_stock],
    ["On hand", -order.on_hand],
    ["Committed to customers", order.committed],
    ["On order, and due in time", (order.incoming_later ?? 0) - order.incoming],
    ["Expires unsold", order.expiring],
    ["Likely lost before the order arrives", -order.lost_before_arrival],
  ]);
  const rest = ofNeed.reduce((left, [, units]) => left - units, order.need);
  const ofOrder = rounded([
    ["Rounding to packs", order.pack_rounding],
    ["The item's minimum", order.item_minimum],
    ["The supplier's minimum", order.supplier_minimum],
    ["Bought ahead", order.bought_ahead],
    ["Left for a later order", order.postponed],
    ["Held for you to release", order.held],
    ["Cut for the budget", order.budget_cut],
    ["Cut for room", order.room_cut],
    ["More than its source has", order.source_cut],
  ]);
  const exact = (units) => Math.abs(units).toLocaleString("en", { maximumFractionDigits: 2 });
  const line = (title, text, className = "") => element("li", { className }, title, element("b", {}, text));
  const term = ([title, units]) => Math.abs(units) >= 0.005 && line(title, `${units < 0 ? "−" : "+"} ${exact(units)}`);
  return [
    line(ofNeed[0][0], exact(ofNeed[0][1])),
    ...[...ofNeed.slice(1), [rest > 0 ? "To spare" : "Not to be ordered", order.need > 0 ? 0 : rest]].map(term),
    line("Need", exact(order.need), "sum need"),
    ...ofOrder.map(term),
    line("Order", exact(order.order), "sum"),
  ];
}

function orderCards(item, order, stockChart) {
  const facts = settings.lists.orders.facts
    .filter(({ key }) => order[key] !== null)
    .map(({ key, title, kind }) => element("li", {}, title, element("b", {}, shown(kind, order[key]))));
  const pooled = order.label === item.label ? "" : ` The stock is that of ${order.label}.`;
  const said = (title, text) => (text ? ` ${title}: ${text}.` : "");
  const why = remark(`In units.${pooled}${said("Review", order.review)}${said("Note", order.note)}`);
  return element("div", { className: "pair" }, [
    card("Why this order", why, element("ul", { className: "lines facts" }, sumLines(order), facts)),
    card("Projected stock", remark("At the end of each period, with the deliveries that are planned."), stockChart),
  ]);
}

function alikeCard(items, alikes) {
  const lines = alikes.map(({ alike: place, weight }) => {
    const link = element("a", { className: "item", href: `#item/${place}` }, items.label[place]);
    const name = element("div", {}, link, element("small", {}, items.name[place]));
    return element("li", {}, name, sparkline(items.spark[place]), element("b", { className: "stake" }, shown("share", weight)));
  });
  const why = remark("Earlier launches that this forecast leans on, with their weights.");
  return card("Look-alikes", why, element("ul", { className: "lines" }, lines));
}

function periodTable(arrays, parts) {
  const named = [["before_override", "Before override"], ["mean", "Forecast"], ["low", "Low (10%)"], ["high", "High (90%)"]];
  const columns = [...parts.filter(({ meta }) => meta !== "mean").map(({ meta, name }) => [meta, name]), ...named]
    .filter(([key]) => arrays[key]?.some((value) => value !== null));
  const row = (tag, first, cells) =>
    element("tr", {}, element(tag, {}, first), cells.map((text) => element(tag, { className: "number" }, text)));
  const head = row("th", "Date", columns.map(([, title]) => title));
  const body = settings.dates.map((date, period) =>
    row("td", shown("date", date), columns.map(([key]) => shown("amount", arrays[key][period]))),
  );
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, body));
  const summary = element("summary", {}, element("h2", {}, "Period by period"));
  return element("details", { className: "card", open: true }, summary, element("div", { className: "scroll" }, table));
}

// A chart's template with this series' numbers in it, without the traces that have nothing to show.
function filled(chart, arrays) {
  const { data, layout } = settings.charts[chart];
  const worth = ({ type, meta }) => arrays[meta]?.some((value) => (type === "bar" ? value : value !== null));
  const traces = data.filter(worth).map((trace) => {
    const first = arrays[trace.meta].findIndex((value) => value !== null);
    return { ...trace, x: trace.x.slice(first), y: arrays[trace.meta].slice(first) };
  });
  const young = traces.every(({ x }) => x[0] > layout.xaxis.range?.[0]);
  return { data: traces, layout: young ? { ...layout, xaxis: { ...layout.xaxis, range: undefined } } : layout };
}

async function showSeries(section, place) {
  const [items, arrays] = await Promise.all([loadList("items"), loadSeries(place)]);
  const item = rowOf(items, place);
  const orders = item.stocked >= 0 ? await loadList("orders") : null;
  const order = orders?.label[item.stocked] === undefined ? null : rowOf(orders, item.stocked);
  const reason = settings.reasons.find(([, places]) => places.includes(place))?.[0];
  const alikes = item.alikes;
  const chips = settings.lists.items.facts
    .filter(({ key }) => item[key])
    .map(({ key, title }) => element("span", {}, element("span", { className: "quiet" }, `${title} `), item[key]));
  const notes = [item.note, reason && `Reason: ${reason}`].map((text) => text && element("span", { className: "note" }, text));
  const figures = Object.fromEntries(Object.keys(settings.charts).map((chart) => [chart, filled(chart, arrays ?? {})]));
  const charts = Object.fromEntries(Object.keys(figures).map((chart) => [chart, element("div", { className: "chart" })]));
  const parts = arrays?.baseline ? figures.parts.data : [];
  const back = (event) => history.length > 1 && (event.preventDefault(), history.back());

  section.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  section.replaceChildren(element("div", {},
    element("a", { className: "back", href: "#items", onclick: back }, "← Back"),
    element("h1", {}, item.label ?? "This series is not in the report"),
    element("div", { className: "chips" }, item.name && element("b", {}, item.name), notes, chips),
    keyFigures(item, order),
    arrays
      ? card("Sales and forecast", remark(zooming), charts.demand)
      : remark("The report had no room for this series' chart. Its numbers are in plan.xlsx."),
    parts.length > 0 && card("What the forecast is made of", charts.parts),
    order && orderCards(item, order, charts.stock),
    alikes && alikeCard(items, alikes),
    arrays && periodTable(arrays, parts),
  ));
  for (const [name, chart] of Object.entries(charts)) await draw(chart, figures[name]);
}
