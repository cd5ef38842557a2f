// Shows the page that the address names: #items?q=red, #item/12, #accuracy.
"use strict";

const sections = [...document.querySelectorAll("[data-page]")];

async function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [asked, place] = path.split("/");
  const section = sections.find(({ dataset }) => dataset.page === asked) ?? sections[0];
  const name = section.dataset.page;
  for (const other of sections) other.hidden = other !== section;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name === "item" ? "items" : name}` ? "page" : null;
  }
  if (name in settings.lists) await showList(section, name, new URLSearchParams(query));
  if (name === "item") await showSeries(section, Number(place));
  for (const chart of section.querySelectorAll("[data-figure]")) await draw(chart, settings.figures[chart.dataset.figure]);
}

for (const holder of document.querySelectorAll("[data-spark]")) holder.append(sparkline(holder.dataset.spark));
addEventListener("hashchange", route);
route();
