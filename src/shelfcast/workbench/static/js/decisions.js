// What people decided, and taking it back.

import { post } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { attempt, toast } from "./messages.js";
import { can, refresh } from "./state.js";

export async function undoDecisions(ids) {
  await post("decisions/undo", { ids });
  await refresh();
}

export const undoButton = ({ id }) =>
  can("planner") && h("button.link", { type: "button", onclick: attempt(() => undoDecisions([id]).then(() => toast("Undone."))) }, "Undo");

export const decisionList = (decisions) =>
  h("ul.lines", decisions.map((each) =>
    h("li", h("div", each.summary, h("small", [each.author, moment(each.time), each.reason].filter(Boolean).join(" · "))), undoButton(each))));
