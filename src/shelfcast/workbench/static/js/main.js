// Starts the workbench: the side bar, and the screen that the address names.

import { post } from "./api.js";
import { fill, h, icon, isTyping } from "./dom.js";
import { openFinder } from "./finder.js";
import { date } from "./format.js";
import { menu, toast } from "./messages.js";
import { loadPlotly, meter } from "./parts.js";
import { changed, link, route } from "./router.js";
import { SCREENS } from "./screens/index.js";
import { isRunning, refresh, state, watch } from "./state.js";

const hasPlan = ({ run, job } = state) => Boolean(run) && !(job?.kind === "demo" && job.state === "running");
const offered = () => SCREENS.filter((screen) => (hasPlan() || screen.path === "data") && (screen.offered?.() ?? true));
const choose = (path) => offered().find((screen) => screen.path === path) ?? offered()[0];

const nav = h("nav", { "aria-label": "Screens" });
const status = h("a.status", { href: link("data") });
const find = h("button.find", { onclick: openFinder, "aria-label": "Find an item" }, icon("search"), h("span", "Find an item"), h("kbd", "/"));
let [shown, drawn] = [null, ""];

function drawNav() {
  const listed = offered().filter((screen) => screen.icon);
  const current = shown?.under ?? shown?.path;
  const wanted = JSON.stringify([current, listed.map((screen) => [screen.path, screen.badge?.()])]);
  if (wanted === drawn) return; // drawing it again would take the keyboard's focus away
  drawn = wanted;
  const entry = (screen, place) => [
    screen.section !== listed[place - 1]?.section && screen.section && h("h2", screen.section),
    h("a", { href: link(screen.path), class: screen.daily && "daily", "aria-current": screen.path === current && "page" },
      icon(screen.icon), screen.title, screen.badge?.() > 0 && h("span.badge", screen.badge())),
  ];
  const others = () => listed.filter((screen) => !screen.daily).map((screen) => [screen.title, link(screen.path)]);
  fill(nav, listed.map(entry), menu([icon("more"), "More"], others));
}

function drawStatus() {
  const { job, run, recomputing, workspace } = state;
  const work = isRunning() ? job.task : recomputing && "Updating orders";
  fill(status, h("b", workspace), work ? [`${work}…`, meter(null)] : run ? `Sales up to ${date(run.sales_until)}` : "No plan yet");
  find.hidden = !run;
}

function account() {
  const signOut = () => post("logout").then(() => location.assign("/"));
  const { name, roles } = state.user;
  const label = [h("span.avatar", [...name][0]), h("span.who-name", `${name} · ${roles.at(-1)}`)];
  return h(".who", menu(label, () => [["Sign out", signOut]], { "aria-label": `Signed in as ${name}` }));
}

addEventListener("keydown", (event) => {
  const asked = (event.key === "/" && !isTyping(event)) || (event.key === "k" && (event.ctrlKey || event.metaKey));
  if (!asked || !state.run || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  openFinder();
});

await refresh();
const brand = h("a.brand", { href: "#/" }, h("i"), "Shelfcast");
fill(document.querySelector(".side"), brand, find, nav, status, state.accounts && account());
drawStatus();
const show = route(document.querySelector("main"), choose, (screen) => ((shown = screen), drawNav()));
await show();

watch((before) => {
  drawNav();
  drawStatus();
  const { job } = state;
  if (before.job?.state === "running" && job?.kind === "run" && job.state === "failed" && shown.path !== "data") {
    toast(`The run failed, and the last plan stays. ${job.error}`, { error: true });
  }
  if (hasPlan() && (before.run?.id !== state.run.id || !hasPlan(before))) {
    toast("The new plan is ready.");
    if (shown.path === "data") history.pushState(null, "", link("today"));
    show({ quietly: true });
  } else if (before.job?.kind === "demo" && before.job.state !== job.state) show();
  else if (before.revision !== state.revision) changed();
});
setTimeout(loadPlotly, 1500);
