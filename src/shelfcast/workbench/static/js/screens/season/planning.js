// What the season's screens share: asking for a plan's options, and making it.

import { post } from "../../api.js";
import { fill, h, icon } from "../../dom.js";
import { ask } from "../../messages.js";
import { button, field, meter } from "../../parts.js";
import { can, ended } from "../../state.js";

// `fields` has [name, label, placeholder, note, read] for each option. `read` turns its text into a value.
export function planButton(page, { verb, title, fields, options, first }) {
  const progress = h("div", { role: "status" });
  const inputs = () => fields.map(([name, label, placeholder, note]) => field(label, h("input", { name, placeholder, value: options[name] && String(options[name]), autocomplete: "off" }), note));
  async function submit(typed) {
    const given = Object.fromEntries(fields.map(([name, , , , read]) => [name, typed[name].trim() ? read(typed[name]) : null]));
    const job = await ended(await post(`season/${verb}`, given), ({ task }) => fill(progress, h("small", `${task}…`), meter(null)));
    fill(progress);
    if (job.state !== "done") throw new Error(job.error ?? "It was cancelled.");
    if (!page.signal.aborted) await page.redraw();
  }
  const open = () => ask({ title, body: [inputs(), progress], button: "Make the plan", submit });
  return can("planner") && button([icon("refresh"), first ? title : "Plan again"], open, { class: first && "primary" });
}
