// The page of one item, and that of an order line which several items share.
"use strict";

const SHOWN_VARIANTS = 12;
const rowOf = (rows, row) => Object.fromEntries(Object.entries(rows).map(([key, values]) => [key, values[row]]));
const card = (title, ...contents) => element("div", { className: "card" }, element("h2", {}, title), ...contents);
const remark = (text) => element("p", { className: "quiet" }, text);
const known = (value) => value !== null && value !== undefined;
const NO_ROOM = "The report had no room for this item's details. Its numbers are in plan.xlsx.";

function keyFigure(label, value, detail) {
  const parts = [element("span", {}, label), element("strong", {}, value), element("small", {}, detail)];
  return element("div", { className: "figure" }, parts);
}

function keyFigures(item, order) {
  const range = known(item.low) ? `, likely ${shown("amount", item.low)} to ${shown("amount", item.high)}` : "";
  const off = Math.abs(item.bias);
  const leaning = off < 0.005 ? "on the mark" : `${shown("share", off)} too ${item.bias > 0 ? "high" : "low"}`;
  const arrival = order?.order ? `units, arriving ${shown("date", order.arrival_date)}` : "nothing today";
  return element("div", { className: "figures" }, [
    order && keyFigure("Order", shown("amount", order.order), arrival),
    known(item.forecast) && keyFigure(`Forecast, next ${settings.span}`, shown("amount", item.forecast), `units${range}`),
    known(item.sold) && keyFigure(`Sold, last ${settings.span}`, shown("amount", item.sold), "units"),
    item.last_year > 0 && keyFigure("Sold a year ago", shown("amount", item.last_year), "units, in the same season"),
    known(item.wape) && keyFigure("Error in past tests", shown("share", item.wape), `of sales; ${leaning} overall`),
  ]);
}

function orderCards(line) {
  return element("div", { className: "pair" },
    card("Why this order", remark(`In units. ${line.remarks}`), orderSum(line)),
    card("Deliveries", deliveryList(line), element("h3", {}, "About the order"), factList(line)),
  );
}

function sharedStock(order) {
  const link = element("a", { href: `#${order.page}` }, "See the shared stock and its order");
  const text = `${whole(order.serves)} items draw on the stock of ${order.label}, so the order of ${shown("amount", order.order)} is for all of them. `;
  return element("div", { className: "callout blue" }, element("h2", {}, "Ordered together with others"), element("p", {}, text, link));
}

// Some rows of the list of items, under their total.
function itemsCard(title, items, found, current) {
  const columns = settings.lists.items.columns.filter(({ key }) => key !== "note");
  const rows = found.map((row) => listRow(items, row, columns));
  rows.forEach((row, at) => {
    if (found[at] === current) row.ariaCurrent = "true";
    else row.hidden = at >= SHOWN_VARIANTS;
  });
  const onclick = () => (rows.forEach((row) => (row.hidden = false)), more.remove());
  const more = rows.some((row) => row.hidden) && element("button", { className: "button", onclick }, `Show all ${whole(rows.length)}`);
  const table = element("table", {}, element("thead", {}, plainHeading(columns), totalRow(items, found, columns)), element("tbody", {}, rows));
  return card(title, element("div", { className: "scroll" }, table), more);
}

// The item's own sales and forecast beside its look-alikes' sales, each from its launch.
async function alikeCard(items, place, chart) {
  const { data, layout } = settings.charts.launches;
  const places = [place, ...items.alikes[place].map(({ alike }) => alike)].slice(0, data.length);
  const curves = await Promise.all(places.map(async (each) => (await loadRow("item", each))?.since_launch));
  const names = places.map((each, at) => (at ? escaped(items.label[each]) : "This item"));
  const traces = curves.map((y, at) => y?.some(known) && { ...data[at], name: names[at], y }).filter(Boolean);
  const lines = items.alikes[place].map(({ alike, weight }) => {
    const link = element("a", { className: "item", href: `#item/${alike}` }, items.label[alike]);
    const launched = items.launch[alike] ? `launched ${shown("date", items.launch[alike])}` : "launched before the history";
    const name = element("div", {}, link, element("small", {}, [items.name[alike], launched].filter(Boolean).join(", ")));
    return element("li", {}, name, element("b", { className: "stake" }, shown("share", weight)));
  });
  return element("div", { className: "pair" },
    card("Look-alikes", remark("Earlier launches that this forecast leans on, with their weights."), element("ul", { className: "lines" }, lines)),
    traces.length > 1 && card("Launch curves", remark("What the closest look-alikes sold, beside this item's sales and forecast."), chart({ data: traces, layout })),
  );
}

function periodTable(arrays, parts) {
  const named = [["before_override", "Before override"], ["mean", "Forecast"], ["low", "Likely from"], ["high", "Likely to"]];
  const columns = [...parts.filter(({ meta }) => meta !== "mean").map(({ meta, name }) => [meta, name]), ...named]
    .filter(([key]) => arrays[key]?.some(known));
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

// A blank chart with these numbers in it, without the traces that have nothing to show.
function filled(name, arrays, runsOut) {
  const { data, layout } = settings.charts[name];
  const worth = ({ type, meta }) => arrays[meta]?.some((value) => (type === "bar" ? value : known(value)));
  const traces = data.filter(worth).map((trace) => {
    const first = arrays[trace.meta].findIndex(known);
    return { ...trace, x: trace.x.slice(first), y: arrays[trace.meta].slice(first) };
  });
  const mark = data.find(({ meta }) => meta === "runs_out");
  if (mark && runsOut && traces.some(({ x }) => runsOut <= x.at(-1))) traces.push({ ...mark, x: [runsOut] });
  return { data: traces, layout };
}

function chipsOf(item, place) {
  const reason = settings.reasons.find(([, places]) => places.includes(place))?.[0];
  const label = (title) => element("span", { className: "quiet" }, `${title} `);
  const notes = [item.note, reason && `Reason: ${reason}`].map((text) => text && element("span", { className: "note" }, text));
  const launch = item.launch && element("span", {}, label(item.launch >= settings.dates[0] ? "Launches" : "Launched"), shown("date", item.launch));
  const facts = settings.lists.items.facts.filter(({ key }) => item[key]).map(({ key, title }) =>
    element("a", { className: "item", href: `#items?${new URLSearchParams({ [key]: item[key] })}` }, label(title), item[key]),
  );
  return [notes, launch, facts];
}

async function itemPage(place, chart) {
  const [items, own] = await Promise.all([loadList("items"), loadRow("item", place)]);
  const item = rowOf(items, place);
  if (!item.label) return [element("h1", {}, "This item is not in the report")];
  const orders = item.line >= 0 ? await loadList("orders") : null;
  const anyOrder = orders?.label[item.line] === undefined ? null : rowOf(orders, item.line);
  const order = anyOrder?.shared ? null : anyOrder;
  const stock = order && (await loadRow("line", item.line));
  const parts = own?.baseline && filled("parts", own);
  const style = [...items.style.keys()].filter((row) => items.style[row] === item.style);
  const figure = own && filled(stock ? "demand_and_stock" : "demand", { ...stock, ...own }, order?.stockout_date);
  return [
    element("h1", {}, item.label),
    element("div", { className: "chips" }, item.name && element("b", {}, item.name), chipsOf(item, place)),
    stock && stockCallout(stock.words),
    anyOrder?.shared && sharedStock(anyOrder),
    keyFigures(item, order),
    own ? card(stock ? "Sales, forecast and stock" : "Sales and forecast", chart(figure)) : remark(NO_ROOM),
    parts && card("What the forecast is made of", chart(parts)),
    stock && orderCards(stock.words),
    item.alikes && (await alikeCard(items, place, chart)),
    style.length > 1 && itemsCard("The whole style, in all sizes and stores", items, style, place),
    own && periodTable(own, parts?.data ?? []),
  ];
}

async function linePage(place, chart) {
  const [items, orders, stock] = await Promise.all([loadList("items"), loadList("orders"), loadRow("line", place)]);
  const order = rowOf(orders, place);
  if (!order.label) return [element("h1", {}, "This order line is not in the report")];
  const served = [...items.line.keys()].filter((row) => items.line[row] === place);
  const each = await Promise.all(served.map((row) => loadRow("item", row)));
  // Sums over only some of the items would mislead, so they are shown only if the report holds them all.
  const complete = served.length > 0 && served.length === order.serves && each.every(Boolean);
  const added = (name) => each[0][name]?.map((_, period) => sum(each.map((arrays) => arrays[name]?.[period])));
  const sums = complete && { sales: added("sales"), mean: added("mean") };
  const totals = complete ? { forecast: sum(served.map((row) => items.forecast[row])), sold: sum(served.map((row) => items.sold[row])) } : {};
  const whose = ["It supplies other places", "Its forecast is in the tables"][order.serves] ?? `One stock and one order for ${whole(order.serves)} items`;
  const figure = stock && (sums ? filled("demand_and_stock", { ...stock, ...sums }, order.stockout_date) : filled("stock", stock));
  return [
    element("h1", {}, order.label),
    element("div", { className: "chips" }, order.name && element("b", {}, order.name), element("span", {}, whose)),
    stock && stockCallout(stock.words),
    keyFigures(totals, order),
    stock ? card(sums ? "Sales, forecast and stock, for all together" : "Projected stock", chart(figure)) : remark(NO_ROOM),
    stock && orderCards(stock.words),
    served.length > 0 && itemsCard("The items that it serves", items, served),
  ];
}

async function showItem(section, kind, place) {
  const charts = new Map();
  function chart(figure) {
    const target = element("div", { className: "chart" });
    charts.set(target, figure);
    return target;
  }
  // The last item goes before this one is unpacked, so that its figures never stand under this one's address.
  const onclick = (event) => history.length > 1 && (event.preventDefault(), history.back());
  const page = element("div", {}, element("a", { className: "back", href: "#items", onclick }, "← Back"));
  section.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  section.replaceChildren(page);
  const contents = await (kind === "line" ? linePage : itemPage)(place, chart);
  if (!page.isConnected) return;
  page.append(...element("div", {}, contents).childNodes);
  for (const [target, figure] of charts) await draw(target, figure);
}
