// Elements, numbers and charts. Text only ever enters the page as text nodes.
"use strict";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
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

// Plotly cannot measure a hidden element, so a chart is drawn only while its page is shown.
async function draw(target, figure) {
  await wholeFile;
  if (!target.clientWidth) return;
  const { data, layout } = structuredClone(figure);
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // a finger must scroll the page
  if (target.clientWidth < 480) {
    layout.font.size = 10;
    layout.legend.entrywidthmode = "fraction";
    layout.legend.entrywidth = 0.5;
    const range = layout.meta?.narrow;
    if (range && data.some(({ x }) => x[0] < range[0])) layout.xaxis.range = range;
  }
  await Plotly.newPlot(target, data, layout, { displayModeBar: false, responsive: true, doubleClick: "autosize" });
}
