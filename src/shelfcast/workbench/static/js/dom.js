// Elements are built here and nowhere else. Strings become text nodes, so users' text never becomes markup.

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  today: "M4 13h4l2 3h4l2-3h4M4 13l2.5-8h11L20 13v6H4z",
  buy: "M3 4h2.5l2.3 11h10.4L20.5 7H6.3M9 19.5h.01M17 19.5h.01",
  orders: "M6 3h9l4 4v14H6zM14 3v5h5M9 13h7M9 17h5",
  items: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  forecast: "M3 17l5-6 4 3 8-9M15 5h5v5M3 21h18",
  calendar: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  results: "M5 20v-7M12 20V5M19 20v-10",
  data: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 16v4h16v-4",
  move: "M4 8h15l-4-4M20 16H5l4 4",
  tag: "M4 4h8l8.5 8.5-8 8L4 12zM8.5 8.5h.01",
  wallet: "M4 7h16v12H4zM4 7l12-3v3M16 13h.01",
  search: "M10.5 4a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM15.5 15.5L20 20",
  undo: "M8 5L4 9l4 4M4 9h10a5.5 5.5 0 010 11h-3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  left: "M14.5 6l-6 6 6 6",
  right: "M9.5 6l6 6-6 6",
  down: "M6 9.5l6 6 6-6",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
  refresh: "M20 12a8 8 0 11-2.5-5.8L20 8.5M20 4v4.5h-4.5",
  star: "M12 4l2.5 5.2 5.5.8-4 4 1 5.7-5-2.7-5 2.7 1-5.7-4-4 5.5-.8z",
  more: "M4.5 12a.6.6 0 100-.01M11.4 12a.6.6 0 100-.01M18.3 12a.6.6 0 100-.01",
};

// h("a.button.primary", { href, onclick }, "Text", child). Null, false and empty children are skipped.
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (properties?.constructor !== Object) return fill(element, properties, children);
  fill(element, children);
  for (const [name, value] of Object.entries(properties)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "class") element.classList.add(...value.split(" ").filter(Boolean));
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (name === "value" || name === "checked") element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  Object.entries(attributes).forEach((pair) => element.setAttribute(...pair));
  return fill(element, children);
}

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export function debounced(work, milliseconds = 180) {
  let timer;
  return (...given) => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds, ...given);
  };
}

export const onPhone = () => matchMedia("(max-width: 820px)").matches;
export const isTyping = (event) => Boolean(event.target.closest?.("input, textarea, select"));
