// The search for an item or a group, from any screen.

import { get } from "./api.js";
import { debounced, fill, h } from "./dom.js";
import { attempt } from "./messages.js";
import { itemLink } from "./parts.js";

export function openFinder() {
  let [found, at, searched] = [[], 0, ""];
  const list = h("ul", { id: "found", role: "listbox", "aria-label": "Matches" });
  const open = (row) => row && (dialog.close(), location.assign(itemLink(row)));

  function show() {
    const entry = (row, place) =>
      h("li", { id: `found${place}`, role: "option", "aria-selected": String(place === at), onclick: () => open(row) },
        h("span.item", row.label), h("span.name", row.description));
    const hint = searched ? "Nothing matches." : "Type a code, a name, a size or a store.";
    fill(list, found.length ? found.map(entry) : h("li.quiet", { role: "status" }, hint));
    input.setAttribute("aria-activedescendant", found.length ? `found${at}` : "");
    list.children[at].scrollIntoView({ block: "nearest" });
  }

  const search = attempt(async () => {
    const text = input.value;
    const { rows } = text.trim() ? await get("search", { search: text }) : { rows: [] };
    if (text !== input.value) return;
    [found, at, searched] = [rows, 0, text];
    show();
  });

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (searched !== input.value) await search();
    at = (at + step + found.length) % found.length || 0;
    step ? show() : open(found[at]);
  }

  const roles = { role: "combobox", "aria-controls": "found", "aria-expanded": "true", "aria-label": "Find an item" };
  const input = h("input", { ...roles, placeholder: "Find an item…", autocomplete: "off", oninput: debounced(search, 80), onkeydown });
  const closers = { onclose: () => dialog.remove(), onclick: (event) => event.target === dialog && dialog.close() };
  const dialog = h("dialog.finder", { "aria-label": "Find an item", ...closers }, input, list);
  document.body.appendChild(dialog).showModal();
  show();
}
