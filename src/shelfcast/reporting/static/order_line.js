// Shows what wording.order_line.explain_line wrote. It needs view.js.
"use strict";

const exactUnits = (units) => Math.abs(units).toLocaleString("en", { maximumFractionDigits: 2 });
const fact = (name, text, className = "") => element("li", { className }, element("span", {}, name), element("b", {}, text));

// When and why the stock runs out, what is at stake, and the last day to order.
function stockCallout(line) {
  return element("div", { className: `callout ${line.tone}` },
    element("h2", {}, line.status, line.deadline_missed && element("span", { className: "tag" }, "Last order day missed")),
    element("p", {}, [line.cause, line.stake, line.deadline].filter(Boolean).join(" ")),
  );
}

// The order as a sum: first the terms of the need, then what lies between that and the order.
function orderSum({ need_terms: [[first, demand], ...terms], need, order_terms, order }) {
  const term = ([name, units]) => fact(name, `${units < 0 ? "−" : "+"} ${exactUnits(units)}`);
  return element("ul", { className: "lines facts" },
    fact(first, exactUnits(demand)),
    terms.map(term),
    fact("Need", exactUnits(need), "sum need"),
    order_terms.map(term),
    fact("Order", exactUnits(order), "sum"),
  );
}

function deliveryList({ deliveries }) {
  const lines = deliveries.map(([date, what, units]) => fact(`${date} · ${what}`, exactUnits(units)));
  return lines.length ? element("ul", { className: "lines facts" }, lines) : element("p", { className: "quiet" }, "Nothing is on its way.");
}

const factList = ({ facts }) => element("ul", { className: "lines facts" }, facts.map(([name, text]) => fact(name, text)));
