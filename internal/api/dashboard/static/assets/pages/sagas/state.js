// The states of an instance and of its steps.
import { h } from "../../dom.js";
import { badge, icon } from "../../ui.js";

/** @typedef {{name: string, region: string, state: string, attempts: number, compensations: number, result?: unknown}} Step */
/** @typedef {{time: string, region: string, type: string, id: string, source?: string, step?: string, attempt?: number, reason?: string, ignored?: string, data?: unknown}} Line */
/** @typedef {{saga: string, id: string, state: string, reason?: string, home: string, started: string, updated: string, retry_pending?: boolean, steps: Step[], timeline?: Line[]}} Saga */

/** @type {Record<string, import("../../ui.js").Tone>} */
const tones = { running: "info", claiming: "info", completed: "ok", done: "ok", compensating: "warn", unanswered: "warn", stuck: "bad", failed: "bad" };

/** @param {string} state */
export function stateName(state) {
  return state.charAt(0).toUpperCase() + state.slice(1);
}

/** @param {string} state */
export function stateBadge(state) {
  return badge(tones[state] ?? "idle", stateName(state));
}

/** A step in few words, for a list. @param {Step} step */
export function stepInBrief({ name, state }) {
  return h("span", { class: `brief-step ${tones[state] ?? "idle"}`, title: state },
    icon(tones[state] ?? "idle"), h(state === "compensated" ? "s" : "span", null, name), h("span", { class: "unseen" }, ` ${state}`));
}
