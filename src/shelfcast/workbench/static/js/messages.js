// Toasts, dialogs and menus, and the undo that toasts offer.

import { fill, h, icon, isTyping } from "./dom.js";

const TOAST_SECONDS = 6;
const toasts = document.body.appendChild(h(".toasts", { popover: "manual" }));
const [done, undone] = [[], []];

// An error stays until it is closed or the next message replaces it. `action` is [label, work].
export function toast(message, { error = false, action } = {}) {
  const close = () => element.remove();
  const act = action && h("button.link", { onclick: () => (close(), attempt(action[1])()) }, action[0]);
  const closer = h("button.bare", { onclick: close, "aria-label": "Dismiss" }, icon("close"));
  const element = h(".toast", { role: error ? "alert" : "status", class: error && "error" }, icon(error ? "alert" : "check"), h("span", message), act, closer);
  toasts.querySelectorAll(error ? ".toast" : ".toast:not(.error)").forEach((old) => old.remove());
  toasts.append(element);
  toasts.togglePopover(false); // shown anew, it lies above any open dialog
  toasts.togglePopover(true);
  setTimeout(close, (error ? 5 : 1) * TOAST_SECONDS * 1000);
}

// The same function, with any failure shown to the user. A button that starts it is disabled meanwhile.
export const attempt = (work) => async (...given) => {
  const button = given[0]?.currentTarget instanceof HTMLButtonElement ? given[0].currentTarget : null;
  if (button?.ariaBusy) return;
  try {
    if (button) button.ariaBusy = "true";
    return await work(...given);
  } catch (error) {
    toast(error.message, { error: true, action: error.action });
    if (error instanceof TypeError || error instanceof ReferenceError) console.error(error);
  } finally {
    if (button) button.ariaBusy = null;
  }
};

// Say what was done, and let Ctrl+Z take it back. `revert` does so, and may return a function that does it again.
export function undoable(message, revert) {
  done.push({ message, revert });
  undone.length = 0;
  toast(message, { action: ["Undo", undo] });
}

async function step(from, to, word) {
  const last = from.pop();
  if (!last) return toast(`There is nothing to ${word.toLowerCase()}.`);
  const revert = await last.revert();
  if (revert) to.push({ ...last, revert });
  toast(`${word}ne: ${last.message}`);
}

// Steps wait for each other, as a held key starts many.
let stepping = Promise.resolve();
const inTurn = (...given) => (stepping = stepping.catch(() => {}).then(() => step(...given)));
export const undo = () => inTurn(done, undone, "Undo");

addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && !isTyping(event) && event.key.toLowerCase();
  if (key !== "z" && key !== "y") return;
  event.preventDefault();
  attempt(key === "y" || event.shiftKey ? () => inTurn(undone, done, "Redo") : undo)();
});

// A dialog with a form. submit(values) does the work; if it fails, the dialog stays open and says why.
// Resolves with what submit returned, or with undefined if the dialog was closed.
export function ask({ title, body, button, submit, danger = false, wide = false, dismiss = button ? "Cancel" : "Close" }) {
  return new Promise((resolve) => {
    const problem = h("p.problem", { role: "alert" });
    const confirm = button && h("button.button", { class: danger ? "danger" : "primary" }, button);
    async function onsubmit(event) {
      event.preventDefault();
      if (confirm.ariaBusy) return;
      confirm.ariaBusy = "true";
      try {
        resolve((await submit(Object.fromEntries(new FormData(event.target)))) ?? true);
        dialog.close();
      } catch (error) {
        fill(problem, error.message);
      }
      confirm.ariaBusy = null;
    }
    const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, dismiss);
    const form = h("form", { onsubmit }, h("h2", title), h(".dialog-body", body), problem, h("footer", cancel, confirm));
    const dialog = h("dialog", { "aria-label": title, class: wide && "broad-dialog", onclose: () => (dialog.remove(), resolve()) }, form);
    document.body.appendChild(dialog).showModal();
    if (confirm && !danger && !form.querySelector("input, select")) confirm.focus();
  });
}

// A button that opens a list. items() gives [label, work or address] pairs when it opens.
export function menu(label, items, properties = {}) {
  const list = h(".menu", { popover: "auto" });
  const entry = ([text, target]) =>
    typeof target === "string"
      ? h("a", { href: target, download: target.startsWith("/api/") }, text)
      : h("button", { type: "button", onclick: attempt(target) }, text);
  function open() {
    fill(list, items().filter(Boolean).map(entry)).showPopover();
    const { right, bottom, top } = button.getBoundingClientRect();
    list.style.left = `${Math.max(8, right - list.offsetWidth)}px`;
    list.style.top = `${bottom + list.offsetHeight + 8 < innerHeight ? bottom + 4 : Math.max(8, top - list.offsetHeight - 4)}px`;
    list.firstChild?.focus();
  }
  list.addEventListener("click", () => list.hidePopover());
  list.addEventListener("keydown", (event) => {
    const next = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
    if (next) (event.preventDefault(), event.target[next]?.focus());
  });
  const button = h("button.button", { type: "button", "aria-haspopup": "true", onclick: open, ...properties }, label);
  return h("span.menu-holder", button, list);
}
