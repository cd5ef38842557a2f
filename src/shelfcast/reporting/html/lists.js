// A list that can be searched, filtered and sorted. Its state is in the address, so Back returns to it.
"use strict";

const PAGE = 50;
const alphabet = new Intl.Collator("en", { numeric: true }).compare;

const searchable = remembered((rows) => {
  const texts = Object.entries(rows).filter(
    ([key, values]) => key !== "spark" && typeof values.find((value) => value !== null) === "string",
  );
  return rows.label.map((_, row) => texts.map(([, values]) => values[row] ?? "").join(" ").toLowerCase());
});

function matching(rows, spec, state) {
  let found = [...rows.label.keys()];
  for (const { key } of spec.filters) {
    if (state.has(key)) found = found.filter((row) => (rows[key][row] ?? "") === state.get(key));
  }
  for (const word of (state.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean)) {
    const texts = searchable(rows);
    found = found.filter((row) => texts[row].includes(word));
  }
  const values = rows[state.get("sort")] ?? rows[spec.sort];
  const sign = state.has("up") ? 1 : -1;
  const compare = (a, b) => (typeof a === "string" ? alphabet(a, b) : a - b);
  return found.sort((a, b) => {
    const blank = (values[a] === null) - (values[b] === null);
    return blank || (values[a] === null ? 0 : sign * compare(values[a], values[b]));
  });
}

function classOf({ kind, narrow }) {
  return [kind in FORMATS && "number", !narrow && "wide"].filter(Boolean).join(" ");
}

function cell(rows, row, column) {
  const value = rows[column.key][row];
  const made = element("td", { className: classOf(column) });
  if (column.kind === "series") {
    const link = rows.series[row] === null ? {} : { href: `#item/${rows.series[row]}` };
    made.append(element("a", { className: "item", ...link }, value), element("small", {}, rows.name[row]));
  } else if (column.kind === "spark") {
    made.append(value ? sparkline(value) : "");
  } else if (column.kind === "tag") {
    made.append(element("span", { className: `tag ${settings.tones[value]}` }, value));
  } else {
    made.append(shown(column.kind, value));
    if (column.key === "stockout_date" && value && value < rows.arrival_date[row]) made.classList.add("down");
    if (column.kind === "change" && Math.abs(value) >= 0.1) made.classList.add(value > 0 ? "up" : "down");
  }
  return made;
}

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

async function showList(section, name, state) {
  const [spec, rows] = [settings.lists[name], await loadList(name)];
  const [head, body, count] = [element("tr"), element("tbody"), element("span", { className: "quiet", role: "status" })];
  const more = element("button", { className: "button", onclick: () => extend(4 * PAGE) }, "Show more");
  let found = [];

  function extend(size) {
    const next = found.slice(body.rows.length, body.rows.length + size);
    body.append(...next.map((row) => element("tr", {}, spec.columns.map((column) => cell(rows, row, column)))));
    more.hidden = body.rows.length === found.length;
  }

  function change(changes) {
    for (const [key, value] of Object.entries(changes)) value === null ? state.delete(key) : state.set(key, value);
    if (Object.keys(changes).length) history.replaceState(null, "", `#${name}?${state}`);
    found = matching(rows, spec, state);
    count.textContent = `${whole(found.length)} of ${whole(rows.label.length)}`;
    head.replaceChildren(...spec.columns.map((column) => heading(column, spec, state, change)));
    body.replaceChildren();
    extend(PAGE);
  }

  const search = element("input", {
    type: "search",
    placeholder: "Search by code, name or attribute",
    ariaLabel: "Search",
    value: state.get("q") ?? "",
    oninput: () => change({ q: search.value || null }),
  });
  const filters = spec.filters.map((column) => filter(rows, column, state, change));
  const table = element("table", {}, element("thead", {}, head), body);
  const tools = element("div", { className: "tools" }, search, filters, count);
  section.querySelector(".card")?.remove();
  section.append(element("div", { className: "card" }, tools, element("div", { className: "scroll" }, table), more));
  change({});
}
