// Elements, numbers and charts, for the report and the workbench. Text only enters a page as text nodes.
//   element(tag, properties, ...children)   makes an element; children that are null, false or "" are left out
//   shown(kind, value)                      writes an amount, share, chance, change or date
//   sparkline(letters)                      draws what packing.sparklines encoded
//   draw(target, figure)                    draws a figure of figures.py in an element of class "chart"
"use strict";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(2).filter((child) => child || child === 0));
  return made;
}

const digits = (most, more) => new Intl.NumberFormat("en", { maximumFractionDigits: most, ...more }).format;
const [whole, tenths, hundredths] = [0, 1, 2].map((most) => digits(most, { signDisplay: "negative" }));
const calendar = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

const FORMATS = {
  amount: (value) => (Math.abs(value) >= 9.95 ? whole : Math.abs(value) >= 1 ? tenths : hundredths)(value),
  share: digits(0, { style: "percent" }),
  chance: (value) => (value >= 0.995 ? "over 99%" : value < 0.005 ? "under 1%" : FORMATS.share(value)),
  change: digits(0, { style: "percent", signDisplay: "exceptZero" }),
  date: (value) => calendar.format(new Date(value)).replace("Sept", "Sep"),
};

function shown(kind, value) {
  if (!(kind in FORMATS)) return value ?? "";
  return value === null || value === undefined ? "–" : FORMATS[kind](value);
}

// The letters are heights from a to z; a space is a gap, and a bar starts the forecast.
function sparkline(letters) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("class", "spark");
  svg.setAttribute("aria-hidden", "true");
  const step = 92 / Math.max(letters.length - 2, 1);
  let position = 0;
  letters.split("|").forEach((part, ahead) => {
    let path = "";
    [...part].forEach((letter, at) => {
      const point = `${2 + step * position++},${24 - 0.88 * (letter.charCodeAt(0) - 97)}`;
      if (letter !== " ") path += at && part[at - 1] !== " " ? `L${point}` : `M${point}h0`;
    });
    const line = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
    line.setAttribute("d", path);
    if (ahead) line.setAttribute("class", "ahead");
  });
  return svg;
}

// Plotly may follow this script in the page.
const pageLoaded = new Promise((resolve) =>
  document.readyState === "loading" ? addEventListener("DOMContentLoaded", resolve) : resolve(),
);
const NARROW_CHART = 480; // pixels
const PRINTED_CHART = 640; // pixels, which fit on A4 and on Letter

// Paper is narrower than a screen, and Plotly would follow only after the page is printed.
for (const [event, size] of [["beforeprint", { width: PRINTED_CHART }], ["afterprint", { width: null, autosize: true }]]) {
  addEventListener(event, () => {
    for (const plot of document.querySelectorAll(".js-plotly-plot")) if (plot.clientWidth) Plotly.relayout(plot, { ...size });
  });
}

// Plotly's own legend takes half of a phone's chart, and cannot be reached by keyboard.
function legendOf(data, redraw) {
  return new Map(data.filter((trace) => trace.showlegend !== false && trace.name).map((trace) => {
    const filled = trace.type === "bar" || trace.fill;
    const swatch = element("span", { className: `swatch ${filled ? "filled" : trace.mode === "markers" ? "point" : trace.line.dash}` });
    swatch.style.color = trace.fillcolor ?? trace.line?.color ?? trace.marker.color;
    const onclick = () => {
      const visible = trace.visible === "legendonly" || "legendonly";
      for (const each of data) if (each === trace || (each.legendgroup ?? 0) === trace.legendgroup) each.visible = visible;
      button.ariaPressed = visible === true;
      redraw();
    };
    const button = element("button", { type: "button", onclick, ariaPressed: trace.visible !== "legendonly" }, swatch, unescaped(trace.name));
    return [trace, button];
  }));
}

// Plotly reads tags in a name, so names are escaped as by figures.plain. A text node needs no escapes.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const unescaped = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

// A chart over time offers some spans of history. Cutting the traces lets the other axis fit what is shown.
function viewsOf(data, layout, narrow) {
  const { views = [], opening = 1 } = layout.meta ?? {};
  const shorter = views.filter(({ from }) => data.some(({ x }) => x[0] < from));
  const offered = [...shorter, { name: "All", from: "" }];
  return [offered, offered[Math.min(opening - narrow, shorter.length)]];
}

function since(from, trace) {
  const first = from ? trace.x.findLastIndex((date) => date < from) + 1 : 0;
  return { ...trace, x: trace.x.slice(first), y: trace.y.slice(first) };
}

// Plotly cannot measure a hidden element, so call this once the target is shown. It may be called again.
async function draw(target, figure) {
  await pageLoaded;
  if (!target.clientWidth) return;
  const { data, layout } = figure;
  const traces = data.map((trace) => ({ ...trace }));
  const [narrow, touch] = [target.clientWidth < NARROW_CHART, matchMedia("(pointer: coarse)").matches];
  let [views, view] = viewsOf(data, layout, narrow);
  const plot = element("div", { className: "plot" });
  target.querySelectorAll(".js-plotly-plot").forEach((earlier) => Plotly.purge(earlier));

  function redraw() {
    const own = { ...structuredClone(layout), showlegend: false };
    if (layout.meta?.views) delete own.xaxis.range;
    if (narrow) own.font.size = 10;
    if (narrow && layout.yaxis4) own.yaxis.title = own.yaxis4.title = undefined;
    // A finger has to scroll the page, and a tap shows the numbers without changing the view.
    if (touch) for (const name in own) if (/^[xy]axis/.test(name)) own[name].fixedrange = true;
    if (touch) own.dragmode = false;
    buttons.forEach((button, at) => (button.ariaPressed = views[at] === view));
    for (const [trace, key] of keys) key.hidden = since(view.from, trace).y.every((value) => value === null);
    const config = { displayModeBar: false, responsive: true, doubleClick: !touch && "reset+autosize", showTips: false };
    return Plotly.react(plot, traces.map((trace) => since(view.from, trace)), own, config);
  }

  const buttons = views.map((each) => element("button", { type: "button", onclick: () => ((view = each), redraw()) }, each.name));
  const keys = legendOf(traces, redraw);
  const legend = layout.showlegend !== false && element("div", { className: "legend" }, [...keys.values()]);
  const spans = views.length > 1 && element("div", { className: "segments", role: "group", ariaLabel: "History shown" }, buttons);
  if (layout.height || layout.yaxis4) plot.style.height = `${layout.height ?? (narrow ? 380 : 440)}px`;
  target.replaceChildren(element("div", { className: "chart-tools" }, legend, spans), plot);
  await redraw();
}
