// A list that can be searched, filtered and sorted. Its state is in the address, so Back returns to it.
"use strict";

const FIRST_ROWS = 50;
const MORE_ROWS = 200;
const MAX_PRINTED_ROWS = 5000; // about 150 pages
const alphabet = new Intl.Collator("en", { numeric: true }).compare;
const sum = (values) => values.reduce((total, value) => (known(value) ? total + value : total), null);
const UNSEARCHED = ["spark", "page"];

const searchable = remembered((rows) => {
  const texts = Object.entries(rows).filter(([key, values]) => !UNSEARCHED.includes(key) && typeof values.find(known) === "string");
  return rows.label.map((_, row) => texts.map(([, values]) => values[row] ?? "").join(" ").toLowerCase());
});

// A short word such as a size is part of many others, so where it stands by itself only that counts.
function searched(found, texts, word) {
  const alone = /^[a-z\d]{1,3}$/.test(word) && new RegExp(`(?<![\\p{L}\\d'’])${word}(?![\\p{L}\\d])`, "u");
  const exact = alone ? found.filter((row) => alone.test(texts[row])) : [];
  return exact.length ? exact : found.filter((row) => texts[row].includes(word));
}

function matching(rows, spec, state) {
  const view = rows[state.get("show") ?? spec.views[0]?.[0]];
  let found = [...rows.label.keys()].filter((row) => !view || view[row]);
  for (const { key } of [...spec.filters, ...spec.facts]) {
    if (state.has(key)) found = found.filter((row) => (rows[key][row] ?? "") === state.get(key));
  }
  const words = (state.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) {
    const texts = searchable(rows);
    const hits = words.map((word) => new Set(searched([...texts.keys()], texts, word)));
    found = found.filter((row) => hits.every((each) => each.has(row)));
  }
  const values = rows[state.get("sort")] ?? rows[spec.sort];
  const sign = state.has("up") ? 1 : -1;
  const compare = (a, b) => (typeof a === "string" ? alphabet(a, b) : a - b);
  return found.sort((a, b) => {
    const blank = (values[a] === null) - (values[b] === null);
    return blank || (values[a] === null ? 0 : sign * compare(values[a], values[b]));
  });
}

const classOf = ({ kind, phone }) => [kind in FORMATS && "number", phone !== "stays" && "wide"].filter(Boolean).join(" ");

function contentOf(rows, row, { key, kind }) {
  const value = rows[key][row];
  if (kind === "spark") return value && sparkline(value);
  return kind === "tag" ? element("span", { className: `tag ${settings.tones[value]}` }, value) : shown(kind, value);
}

function listRow(rows, row, columns) {
  return element("tr", {}, columns.map((column) => {
    const value = rows[column.key][row];
    if (column.kind === "item") {
      const link = element("a", { className: "item", href: `#${rows.page?.[row] ?? `item/${row}`}` }, value);
      const serves = rows.serves?.[row] > 1 && `for ${whole(rows.serves[row])} items together`;
      const name = element("small", {}, [rows.name[row], serves].filter(Boolean).join(", "));
      const under = columns.filter(({ phone }) => phone === "under").map((each) => element("small", { className: "narrow" }, contentOf(rows, row, each)));
      return element("td", {}, link, name, under);
    }
    const made = element("td", { className: classOf(column) }, contentOf(rows, row, column));
    if (rows[column.alert]?.[row]) made.classList.add("down");
    if (column.kind === "change" && Math.abs(value) >= 0.1) made.classList.add(value > 0 ? "up" : "down");
    return made;
  }));
}

function totalRow(rows, found, columns, name = "Total") {
  if (!columns.some(({ total }) => total)) return null;
  const text = ({ key, kind, total }) => (total ? shown(kind, sum(found.map((row) => rows[key][row]))) : "");
  const first = element("td", {}, name, element("span", { className: "quiet" }, ` ${whole(found.length)} ${found.length === 1 ? "line" : "lines"}`));
  return element("tr", { className: "total" }, first, columns.slice(1).map((column) => element("td", { className: classOf(column) }, text(column))));
}

// Paper has no "Show more", so it gets all the rows, under a total for each supplier or other group.
function printedRows(rows, found, { columns, group }) {
  const groups = new Map();
  for (const row of found.slice(0, MAX_PRINTED_ROWS)) {
    const name = rows[group]?.[row] ?? "";
    (groups.get(name) ?? groups.set(name, []).get(name)).push(row);
  }
  const lines = [...groups.keys()].sort(alphabet).flatMap((name) => [
    group && totalRow(rows, groups.get(name), columns, name || `No ${group}`),
    ...groups.get(name).map((row) => listRow(rows, row, columns)),
  ]);
  const cut = found.length > MAX_PRINTED_ROWS && `Only the first ${whole(MAX_PRINTED_ROWS)} lines are printed. Filter the list, or use plan.xlsx.`;
  return [...lines, cut && element("tr", {}, element("td", { colSpan: columns.length }, cut)), totalRow(rows, found, columns)].filter(Boolean);
}

const plainHeading = (columns) => element("tr", {}, columns.map((column) => element("th", { className: classOf(column) }, column.title)));

function heading(column, spec, state, change) {
  const made = element("th", { className: classOf(column) });
  const current = (state.get("sort") ?? spec.sort) === column.key;
  if (current) made.ariaSort = state.has("up") ? "ascending" : "descending";
  const up = current ? !state.has("up") : !["amount", "share", "change"].includes(column.kind);
  const onclick = () => change({ sort: column.key, up: up ? "1" : null });
  made.append(column.kind === "spark" ? column.title : element("button", { onclick }, column.title));
  return made;
}

function filter(rows, { key, title }, state, change) {
  const values = [...new Set(rows[key].map((value) => value ?? ""))].sort(alphabet);
  const options = values.map((value) => new Option(value || "(blank)", value, false, state.get(key) === value));
  const onchange = ({ target }) => change({ [key]: target.selectedIndex ? target.value : null });
  return element("select", { ariaLabel: title, onchange }, new Option(`${title}: all`), options);
}

function viewChoice({ views }, state, change) {
  const options = [...views, ["all", "All stocked items"]].map(([key, name]) => new Option(name, key, false, state.get("show") === key));
  return views.length > 0 && element("select", { ariaLabel: "Lines shown", onchange: ({ target }) => change({ show: target.value }) }, options);
}

async function showList(section, name, state) {
  const [spec, rows] = [settings.lists[name], await loadList(name)];
  const [head, body, count] = [element("thead"), element("tbody"), element("span", { className: "quiet", role: "status" })];
  const more = element("button", { className: "button", onclick: () => change({ rows: body.rows.length + MORE_ROWS }) }, "Show more");
  let found = [];

  function render() {
    const sorted = state.get("sort") ?? spec.sort;
    const columns = spec.columns.map((column) => (column.key === sorted ? { ...column, phone: "stays" } : column));
    const focused = [...head.querySelectorAll("button")].indexOf(document.activeElement);
    found = matching(rows, spec, state);
    count.textContent = `${whole(found.length)} of ${whole(rows.label.length)}`;
    head.replaceChildren(element("tr", {}, columns.map((column) => heading(column, spec, state, change))), totalRow(rows, found, columns) ?? "");
    head.querySelectorAll("button")[focused]?.focus();
    body.replaceChildren(...found.slice(0, Number(state.get("rows")) || FIRST_ROWS).map((row) => listRow(rows, row, columns)));
    more.hidden = body.rows.length === found.length;
  }

  function change(changes) {
    for (const [key, value] of Object.entries({ rows: null, ...changes })) value === null ? state.delete(key) : state.set(key, value);
    history.replaceState(history.state, "", `#${name}?${state}`);
    render();
  }

  const search = element("input", {
    type: "search",
    placeholder: "Search by code, name or size",
    ariaLabel: "Search",
    value: state.get("q") ?? "",
    oninput: () => change({ q: search.value || null }),
  });
  const offered = new Map([...spec.filters, ...spec.facts.filter(({ key }) => state.has(key))].map((column) => [column.key, column]));
  const filters = [...offered.values()].map((column) => filter(rows, column, state, change));
  const tools = element("div", { className: "tools" }, search, viewChoice(spec, state, change), filters, count);
  const table = element("div", { className: "scroll" }, element("table", {}, head, body));
  const chosen = element("p", { className: "quiet printed" });
  section.querySelector(".list")?.remove();
  section.append(element("div", { className: "card list" }, tools, chosen, table, more));
  window.onbeforeprint = () => {
    const choices = [...tools.querySelectorAll("select")].filter((each) => each.selectedIndex || !filters.includes(each));
    const said = [...choices.map((each) => `${each.ariaLabel}: ${each.selectedOptions[0].text}`), search.value && `Search: ${search.value}`];
    chosen.textContent = said.filter(Boolean).join(". ");
    if (section.hidden) return;
    head.replaceChildren(plainHeading(spec.columns));
    body.replaceChildren(...printedRows(rows, found, spec));
  };
  window.onafterprint = render;
  render();
}
