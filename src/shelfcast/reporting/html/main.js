// Shows the page that the address names: #items?q=red, #item/12, #line/3, #accuracy.
"use strict";

const sections = [...document.querySelectorAll("[data-page]")];
const PARENTS = { item: "items", line: "orders" };
// A new page opens at its top, and Back or Forward returns to where the reader was. The browser cannot do
// that itself, as it would scroll before the page is built.
const scrolled = new Map();
let visit;
history.scrollRestoration = "manual";

async function route() {
  scrolled.set(visit, scrollY);
  const own = (visit = history.state?.visit ?? Math.random());
  history.replaceState({ visit }, "");
  const [path, query] = location.hash.slice(1).split("?");
  const [asked, place] = path.split("/");
  const section = sections.find(({ dataset }) => dataset.page === (asked in PARENTS ? "item" : asked)) ?? sections[0];
  const name = section.dataset.page;
  for (const other of sections) other.hidden = other !== section;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${PARENTS[asked] ?? name}` ? "page" : null;
  }
  scrollTo(0, 0);
  if (name in settings.lists) await showList(section, name, new URLSearchParams(query));
  if (name === "item") await showItem(section, asked, Number(place));
  for (const chart of section.querySelectorAll("[data-figure]")) await draw(chart, settings.figures[chart.dataset.figure]);
  if (own === visit && scrolled.get(visit)) scrollTo(0, scrolled.get(visit));
}

for (const holder of document.querySelectorAll("[data-spark]")) holder.append(sparkline(holder.dataset.spark));
addEventListener("hashchange", route);
route();
