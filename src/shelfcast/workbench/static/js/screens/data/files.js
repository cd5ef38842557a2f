// The files of the next run: dropping, replacing and removing them.

import { remove, upload } from "../../api.js";
import { fill, h, icon } from "../../dom.js";
import { moment, number } from "../../format.js";
import { ask, attempt } from "../../messages.js";
import { button, field, meter, select, tag } from "../../parts.js";
import { can, state } from "../../state.js";

const size = (bytes) => (bytes < 1e6 ? `${number(Math.max(bytes / 1e3, 1))} KB` : `${number(bytes / 1e6, 1)} MB`);

function picker(inputs, onFiles, multiple = false) {
  const onchange = attempt(async ({ target }) => {
    const files = [...target.files];
    target.value = "";
    await onFiles(files);
  });
  return h("input", { type: "file", hidden: true, multiple, accept: inputs.suffixes.join(), onchange });
}

async function send(inputs, kind, file, onProgress = () => {}) {
  if (file.size > inputs.max_bytes) throw new Error(`${file.name} is over the limit of ${size(inputs.max_bytes)}. Zip it, or save it as Parquet.`);
  return upload(`inputs/${kind}`, file, onProgress);
}

// Each file's kind, from its name. Where a name does not tell, the user does.
async function kindsOf(files, { files: known }) {
  const guess = ({ name }) => known.toSorted((a, b) => a.rank - b.rank).find(({ pattern }) => new RegExp(pattern, "i").test(name))?.kind;
  const guesses = files.map(guess);
  if (guesses.every(Boolean) && new Set(guesses).size === files.length) return guesses;
  const free = known.map(({ kind }) => kind).filter((kind) => !guesses.includes(kind));
  const options = known.map(({ kind, title }) => [kind, title]);
  return ask({
    title: files.length > 1 ? "What is in these files?" : "What is in this file?",
    body: files.map((file, place) => field(file.name, select(options, guesses[place] ?? free.shift(), { name: `file${place}` }))),
    button: "Continue",
    submit(chosen) {
      if (new Set(Object.values(chosen)).size < files.length) throw new Error("Give one file of each kind. Several files of sales can go in one zip.");
      return Object.values(chosen);
    },
  });
}

export function dropZone({ signal }, inputs, changed) {
  const progress = h("div", { role: "status" });

  async function take(files) {
    const kinds = files.length && (await kindsOf(files, inputs()));
    let answer = null;
    try {
      for (const [place, kind] of (kinds || []).entries()) {
        answer = await send(inputs(), kind, files[place], (share) => fill(progress, h("small", `Sending ${files[place].name}`), meter(share)));
      }
    } finally {
      fill(progress);
      if (answer) await changed(answer);
    }
  }

  const dragging = (now) => (event) => (event.preventDefault(), document.body.classList.toggle("dragging", now));
  addEventListener("dragover", dragging(true), { signal });
  addEventListener("dragleave", dragging(false), { signal });
  addEventListener("drop", (event) => (dragging(false)(event), attempt(take)([...event.dataTransfer.files])), { signal });
  const input = picker(inputs(), take, true);
  return h(".drop", icon("data"),
    h("h2", state.run ? "Drop the latest sales and stock here" : "Drop your sales and stock here"),
    h("small", `CSV, Excel or Parquet, up to ${size(inputs().max_bytes)} each. The sales should hold the whole history.`),
    button("Choose files", () => input.click()), input, progress);
}

export function fileList(inputs, changed) {
  function entry({ kind, title, about, name, bytes, modified, fresh, database }) {
    const input = picker(inputs, ([file]) => send(inputs, kind, file).then(changed));
    const detail = !name ? about : [name, bytes != null && size(bytes), modified && moment(modified)].filter(Boolean).join(" · ");
    const actions = can("planner") && !database && [
      input,
      button(name ? "Replace" : "Add", () => input.click(), { class: "small", "aria-label": `${name ? "Replace" : "Add"} ${title}` }),
      name && kind !== "sales" && h("button.bare.quiet", { "aria-label": `Remove ${title}`, onclick: attempt(() => remove(`inputs/${kind}`).then(changed)) }, icon("close")),
    ];
    return h("li", h("div", h(name ? "b" : "span", title), " ", fresh && tag("New", "green"), database && tag("Database", "blue"), h("small", detail)), actions);
  }
  return h("ul.lines.files", inputs.files.map(entry));
}
