// Start: drop the files, see how they were read, answer any question, and run.

import { get, post, remove } from "../../api.js";
import { fill, h, icon } from "../../dom.js";
import { date, moment, parseNumber } from "../../format.js";
import { attempt } from "../../messages.js";
import { button, card, field, meter, pageHead, select, suffixed } from "../../parts.js";
import { can, isRunning, refresh, state, watch } from "../../state.js";
import { dropZone, fileList } from "./files.js";
import { problem, reading } from "./reading.js";

const step = (number, title, done) => [h("span.step", { class: done && "done" }, done ? icon("check") : number), title];

function working({ task, done, total }) {
  const cancel = can("planner") && state.job.kind !== "demo" && button("Cancel", attempt(() => remove("job").then(refresh)), { class: "small" });
  return h(".working", { role: "status" }, h("span", `${task}…`), cancel, meter(total > 1 ? done / total : null));
}

function settings(options, answer) {
  const numeric = (name, scale) => attempt(({ target }) => answer({ [name]: target.value.trim() ? parseNumber(target.value.replace("%", "")) / scale : null }));
  const typed = (name) => attempt(({ target }) => answer({ [name]: target.value.trim() || null }));
  const disabled = !can("planner");
  const service = options.service_level && +(100 * options.service_level).toFixed(2);
  return h(".fields",
    field("Service level", suffixed("%", { value: service, placeholder: "95", disabled, onchange: numeric("service_level", 100) }), "For items with no target of their own"),
    field("Budget", h("input", { value: options.budget, inputmode: "decimal", placeholder: "No limit", disabled, onchange: numeric("budget", 1) }), "The most to spend on one round of orders"),
    field("Plan by", select([["", "As in the file"], ["day", "Day"], ["week", "Week"], ["month", "Month"]], options.freq ?? "", { disabled, onchange: typed("freq") })),
    field("Holidays of", h("input", { value: options.country, placeholder: "GB, US, CN…", maxlength: 6, disabled, onchange: typed("country") })),
    field("Stock counted on", h("input", { type: "date", value: options.as_of, disabled, onchange: typed("as_of") }), "If later than the sales"),
    field("Effort", select([["fast", "Fast"], ["", "Normal"]], options.effort === "normal" ? "" : options.effort ?? "", { disabled, onchange: typed("effort") })),
  );
}

export default {
  path: "data", title: "Data", icon: "data", section: "Set up",

  async show(page) {
    let inputs = await get("inputs");
    const [files, read, start] = [h("div"), h(".reading"), h(".stack")];
    const begin = async (kind) => (await post(`jobs/${kind}`), await refresh());
    const given = (kind) => inputs.files.find((file) => file.kind === kind && file.name);

    // Whatever changes how the files are read is checked at once.
    async function changed(answer) {
      inputs = answer;
      given("sales") && !inputs.checked && !(isRunning() && state.job.kind === "run") ? await begin("check") : await refresh();
      draw();
    }
    const answer = (options) => post("inputs/options", options).then(changed);
    const answerDays = (days) => post("inputs/lead-times", { days }).then(changed);

    function draw() {
      const job = state.job?.inputs === inputs.version || isRunning() ? state.job : null;
      const of = (kind, ...states) => (job?.kind === kind || (kind === "run" && job?.kind === "demo")) && states.includes(job.state) && job;
      const stuck = of("check", "question", "failed") || of("run", "question");
      fill(files, card(step(1, "Files", given("sales")), null, fileList(inputs, changed)));
      fill(read, card(step(2, "How they were read", inputs.checked && !stuck), null,
        of("check", "running") ? working(job)
          : stuck ? problem(stuck, inputs.answers, answer, answerDays)
          : inputs.checked ? reading(inputs.checked)
          : given("sales") && can("planner") ? h(".stack", button("Check the files", attempt(() => begin("check"))))
          : h("p.quiet", "Each column's role will show here, with anything that had to be guessed."),
        Object.keys(inputs.answers).length > 0 && can("planner") && h("p.quiet", "Your answers about ", Object.keys(inputs.answers).join(", ").replaceAll("_", " "), " are kept. ",
          h("button.link", { onclick: attempt(() => answer(Object.fromEntries(Object.keys(inputs.answers).map((name) => [name, null])))) }, "Forget them")),
      ));
      const label = inputs.files.some((file) => file.database) && !inputs.changed ? "Refresh" : state.run ? "Update the plan" : given("stock") ? "Forecast and order" : "Forecast";
      fill(start,
        of("run", "failed") && h(".callout.red", { role: "alert" }, h("h2", state.run ? "The run failed, and the last plan stays" : "The run failed"), h("p", job.error)),
        of("run", "cancelled") && h("p.quiet", `The run was cancelled.${state.run ? " The last plan stays." : ""}`),
        of("run", "running") ? working(job)
          : can("planner") && button([icon("refresh"), label], attempt(() => begin("run")), { class: "primary", disabled: !given("sales") || Boolean(stuck) }),
      );
    }

    draw();
    page.onChange(() => {});
    watch(attempt(async (before) => {
      if (JSON.stringify(before.job) === JSON.stringify(state.job)) return;
      if (isRunning() && before.job?.id === state.job.id) { // only the bar moves, so that Cancel keeps the focus
        const [old, fresh] = [document.querySelector(".working"), working(state.job)];
        if (old) return [".meter", "span"].forEach((part) => old.querySelector(part).replaceWith(fresh.querySelector(part)));
      }
      if (!isRunning()) inputs = await get("inputs");
      draw();
    }), page.signal);

    const lead = state.run
      ? `The plan was made on ${moment(state.run.created)}, from sales up to ${date(state.run.sales_until)}.`
      : "Drop your sales and stock as your system exports them. Shelfcast works out the rest, and asks where it is unsure.";
    if (state.job?.kind === "demo" && isRunning()) {
      return h(".blank.preparing", icon("forecast"), h("h1", "Preparing the demo"), h("p", "A fashion and homeware shop is being generated, forecast and ordered for. The first start takes longest."), start);
    }
    const running = card(step(3, "Run"), null, h(".stack", settings(inputs.options, answer)), start);
    return [
      pageHead(state.run ? "Data" : "Welcome to Shelfcast", lead),
      h(".columns", h("div", can("planner") && dropZone(page, () => inputs, changed), files), h("div", read, running)),
    ];
  },
};
