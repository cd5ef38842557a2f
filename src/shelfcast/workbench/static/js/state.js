// What every screen knows about the workspace. It is asked for again every few seconds, so that the work of
// others shows up by itself.

import { get } from "./api.js";

const [IDLE_SECONDS, BUSY_SECONDS] = [5, 0.5];
const listeners = new Set();
let [timer, asked] = [null, 0];

export const state = {};
export const can = (role) => state.user.roles.includes(role);
export const isRunning = () => state.job?.state === "running";

// listener(before) is called after each answer, until `signal` is aborted.
export function watch(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

export async function refresh() {
  const turn = ++asked;
  clearTimeout(timer);
  try {
    const answer = await get("state");
    if (turn !== asked) return;
    const before = { ...state };
    Object.assign(state, answer);
    listeners.forEach((listener) => listener(before));
  } finally {
    if (turn === asked) timer = setTimeout(poll, 1000 * (isRunning() || state.recomputing ? BUSY_SECONDS : IDLE_SECONDS));
  }
}

const poll = () => document.hidden || refresh().catch(() => {}); // a restarted server is found again
document.addEventListener("visibilitychange", poll);

// Resolves with a job when it has ended.
export function ended({ id }, onProgress) {
  return new Promise((resolve) => {
    const controller = new AbortController();
    watch(() => {
      if (state.job?.id === id && isRunning()) return onProgress?.(state.job);
      controller.abort();
      resolve(state.job?.id === id ? state.job : { state: "cancelled" });
    }, controller.signal);
    refresh();
  });
}
