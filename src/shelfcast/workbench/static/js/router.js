// Shows the screen that the address names, as in #/buy?supplier=Mill. A new page opens at its top, and Back
// returns to where the reader was.
//
// A screen is { path, title, icon, show(page) }. show gives the content, and `page` has:
//   params            the address's parameters; set(changes) writes some of them back
//   signal            aborted when the reader leaves
//   keep(name, get)   saves get() for Back, and gives what was saved
//   onShown(work)     runs when the content is on the page
//   onChange(work)    runs when the workspace changes; without it, the screen is drawn again

import { query } from "./api.js";
import { fill, h } from "./dom.js";
import { attempt } from "./messages.js";

const places = new Map(); // by history entry, what its page kept
let current = null;

export const link = (path, parameters) => `#/${path}${query(parameters)}`;
export const go = (path, parameters) => location.assign(link(path, parameters));
export const changed = () => attempt(current?.refresh ?? (() => {}))();

export function route(main, choose, onNavigate) {
  async function show({ quietly = false } = {}) {
    const [path, search] = location.hash.slice(2).split("?");
    const screen = choose(path);
    if (current?.shown) places.set(current.entry, current.leave());
    current?.controller.abort();
    if (!history.state) history.replaceState(Math.random(), "");
    const page = (current = newPage(screen, new URLSearchParams(search), () => show({ quietly: true })));
    onNavigate(screen);
    main.ariaBusy = "true";
    const content = await Promise.resolve(page).then(screen.show).catch(failure);
    if (page !== current) return;
    fill(main, content).className = screen.fixed ? "fixed" : "";
    if (!quietly) main.focus({ preventScroll: true });
    await Promise.all(page.afterwards.map((work) => attempt(work)()));
    if (page !== current) return;
    scrollTo(0, page.recalled.scroll ?? 0);
    document.title = `${main.querySelector("h1")?.textContent ?? screen.title} · Shelfcast`;
    [main.ariaBusy, page.shown] = [null, true];
  }
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => show());
  return show;
}

function newPage(screen, params, redraw) {
  const [controller, getters] = [new AbortController(), { scroll: () => scrollY }];
  const page = {
    params,
    controller,
    redraw,
    entry: history.state,
    signal: controller.signal,
    recalled: places.get(history.state) ?? {},
    afterwards: [],
    refresh: () => document.querySelector("dialog[open], main :is(input, select):focus") || redraw(),
    onShown: (work) => page.afterwards.push(work),
    onChange: (work) => (page.refresh = work),
    keep: (name, get) => ((getters[name] = get), page.recalled[name]),
    leave: () => Object.fromEntries(Object.entries(getters).map(([name, get]) => [name, get()])),
    set(changes) {
      if (controller.signal.aborted) return;
      Object.keys(changes).forEach((name) => params.delete(name));
      new URLSearchParams(query(changes)).forEach((value, name) => params.append(name, value));
      history.replaceState(history.state, "", `#/${screen.path}${params.size ? `?${params}` : ""}`);
    },
  };
  return page;
}

function failure(error) {
  if (!("status" in error)) console.error(error);
  return h(".blank", h("h1", "This page cannot be shown"), h("p", error.message), h("a.button", { href: "#/" }, "Go to Today"));
}
