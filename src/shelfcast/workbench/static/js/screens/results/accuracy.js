// How far the forecast misses: on past sales that it had not seen, and in use.

import { get, post } from "../../api.js";
import { h } from "../../dom.js";
import { capital, date, number, percent, signed } from "../../format.js";
import { attempt } from "../../messages.js";
import { button, card, meter, table } from "../../parts.js";
import { can, ended } from "../../state.js";

// Each of [name, error, ours] as a bar. A shorter bar is better.
function bars(errors) {
  const known = errors.filter(([, error]) => error != null);
  const most = Math.max(...known.map(([, error]) => error));
  return h(".bars", known.map(([name, error, ours]) => [h(ours ? "b" : "span", capital(name)), meter(error / most, ours ? "blue" : "pale"), h("span.number", percent(error, 1))]));
}

const leaning = (bias) => (Math.abs(bias) < 0.005 ? "on the mark" : `${percent(Math.abs(bias))} too ${bias > 0 ? "high" : "low"}`);
const points = (gain) => `${number(100 * Math.abs(gain), 1)} points`;

function inUse(page, tracked) {
  const compare = attempt(async () => {
    const job = await ended(await post("jobs/track"));
    if (job.state !== "done") throw new Error(job.error ?? "It was cancelled.");
  });
  const again = can("planner") && button("Compare now", compare, { class: "small more" });
  const [total] = tracked?.tracking ?? [];
  if (total?.wape == null) {
    return card(["In use", again], null, h("p.empty", "Once a later run has newer sales, this shows how the forecasts that you ordered on turned out."));
  }
  const { wape, bias, naive_wape, model_wape } = total;
  return card(["In use", again], "Earlier forecasts against what then sold, each as far ahead as its item's lead time",
    h("p.verdict", `They missed by ${percent(wape)} of sales, and in all were ${leaning(bias)}.`),
    bars([["as you used it", wape, true], ["the model alone", model_wape], ["repeating recent sales", naive_wape]]),
    table([
      { title: "Period", show: (row) => date(row.date) },
      { title: "Sold", numeric: true, show: (row) => number(row.actual) },
      { title: "Forecast", numeric: true, show: (row) => number(row.forecast) },
      { title: "Error", numeric: true, show: (row) => percent(row.wape) },
      { title: "Bias", numeric: true, show: (row) => signed(row.bias, percent) },
    ], tracked.tracking_by_date.slice(-8)));
}

function overrides(tracked) {
  const [rows, gain] = [tracked?.tracking_overrides ?? [], tracked?.tracking[0]?.override_value_added];
  if (!rows.length) return card("Were your overrides worth it?", null, h("p.empty", "No override has met its sales yet."));
  const helped = ({ override_value_added: own }) => own != null && h("span", { class: own >= 0 ? "up" : "down" }, `${own >= 0 ? "Saved" : "Cost"} ${points(own)}`);
  return card("Were your overrides worth it?", "The error where you changed the forecast, by the reason that you gave",
    h("p.verdict", `Over all forecasts, they ${gain >= 0 ? "took" : "added"} ${points(gain)} ${gain >= 0 ? "off" : "to"} the error.`),
    table([
      { title: "Reason", show: (row) => row.reason || "None given" },
      { title: "Units sold", numeric: true, wide: true, show: (row) => number(row.actual) },
      { title: "The model's error", numeric: true, show: (row) => percent(row.model_wape, 1) },
      { title: "Yours", numeric: true, show: (row) => percent(row.wape, 1) },
      { title: "Worth", numeric: true, show: helped },
    ], rows));
}

export async function accuracy(page) {
  const { tested, tracked, terms } = await get("results/accuracy");
  const errors = tested.methods.map(({ method, wape }, place) => [method, wape, place === 0]);
  return [
    h(".pair",
      card("On past sales", "The latest sales were hidden, forecast and compared", h("p.verdict", tested.headline), bars(errors), h(".prose", tested.sentences.map((text) => h("p", text)))),
      inUse(page, tracked)),
    overrides(tracked),
    card("The words used here", null, h("dl.terms", terms.map(({ name, meaning }) => [h("dt", name), h("dd", meaning)]))),
  ];
}
