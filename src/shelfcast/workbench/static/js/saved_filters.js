// A menu of the filters that the user has named on a screen.

import { get, post, remove } from "./api.js";
import { h, icon } from "./dom.js";
import { ask, attempt, menu, toast } from "./messages.js";
import { field } from "./parts.js";

export function savedFilters(page, screen) {
  let saved = [];
  const load = async () => ({ rows: saved } = await get("filters", { screen }));
  page.onShown(load);

  const save = () => ask({
    title: "Save this filter",
    body: field("Name", h("input", { name: "name", required: true, maxlength: 60 }), "It keeps the supplier, view, search and sorting."),
    button: "Save",
    submit: ({ name }) => post("filters", { screen, name, query: String(page.params) }).then(load).then(() => toast(`Saved “${name}”.`)),
  });

  function items() {
    const open = saved.find(({ query }) => query === String(page.params));
    const forget = attempt(() => remove("filters", { screen, name: open.name }).then(load));
    return [...saved.map(({ name, query }) => [name, `#/${screen}?${query}`]), open ? [`Forget “${open.name}”`, forget] : ["Save this filter…", save]];
  }
  return menu(icon("star"), items, { class: "square", "aria-label": "Saved filters", title: "Saved filters" });
}
