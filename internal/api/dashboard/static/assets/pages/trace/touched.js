// What an event did to windows, joins, conflicts and sagas.
import { href } from "../../address.js";
import { h } from "../../dom.js";
import { dateTime, sentence } from "../../format.js";
import { stringify } from "../../json.js";
import { badge } from "../../ui.js";
import { stateName } from "../sagas/state.js";
import { keyText } from "../windows/result.js";

/** @typedef {import("../../dom.js").Child} Child */
/** @typedef {{stream: string, id: string, source?: string, type?: string, stamp?: string}} Link */
/**
 * @typedef {object} Touched
 * @property {{name: string, outcome: string, reason?: string, key?: string[], start?: string, result?: import("../windows/result.js").Result}[]} windows
 * @property {{name: string, side: string, outcome: string, reason?: string, partners?: Link[]}[]} joins
 * @property {{id: string, key: string, outcome: string, reason?: string, crossed_by?: string, others: Link[], compensation?: Link}[]} conflicts
 * @property {{saga: string, id: string, role: string, step?: string, reason?: string, state: string}[]} sagas
 */

/** @type {Record<string, import("../../ui.js").Tone>} */
const tones = {
  counted: "ok", matched: "ok", won: "ok", late: "warn", unmatched: "warn", open: "warn", lost: "warn", crossed: "warn", rejected: "bad",
  filtered: "idle", unknown: "idle", ignored: "idle",
};

const mostInList = 50;

/** @template T @param {T[] | undefined} items @param {(item: T) => Child} draw @returns {Child} */
export function some(items = [], draw) {
  return [items.slice(0, mostInList).map(draw), items.length > mostInList && h("li", { class: "muted" }, `And ${items.length - mostInList} more, which replicator trace lists.`)];
}

/** @param {Link} link */
export function eventLink({ stream, id, source, type, stamp }) {
  return [
    stream ? h("a", { class: "mono", href: href(["trace", stream, id], { source, stamp }) }, id) : h("code", null, id), " ",
    h("span", { class: "muted" }, [type, stream && `in ${stream}`].filter(Boolean).join(" ")),
  ];
}

/** @param {string} kind @param {string} name @param {string} to @param {string} outcome @param {Child[]} details */
function item(kind, name, to, outcome, ...details) {
  return h("li", { key: to },
    h("div", { class: "row spread" }, h("span", null, h("span", { class: "muted" }, `${kind} `), h("a", { href: to }, name)), badge(tones[outcome] ?? "info", stateName(outcome))),
    details.filter(Boolean).map((detail) => h("div", { class: "small" }, detail)));
}

/** @param {string} lead @param {Link[] | undefined} links */
function related(lead, links) {
  return links && h("ul", null, some(links, (link) => h("li", null, lead, eventLink(link))));
}

/** @param {Touched} trace */
export function touched({ windows, joins, conflicts, sagas }) {
  return h("ul", { class: "lineage" },
    some(windows, (w) => item("Window", w.name,
      href(["windows", w.name], { key: w.key && stringify(w.key), explain: w.result?.start }), w.outcome,
      w.key && w.start && `${keyText(w.key)}, from ${dateTime(w.start)} UTC`,
      w.result && `Now ${Object.entries(w.result.values).map(([name, value]) => `${name} ${value ?? "none"}`).join(", ")}`,
      w.reason && sentence(w.reason))),
    some(joins, (j) => item("Join", j.name, href(["windows", j.name]), j.outcome, `On the ${j.side} side`, j.reason && sentence(j.reason), related("With ", j.partners))),
    some(conflicts, (c) => item("Conflict over", c.key, href(["conflicts", c.id]), c.crossed_by ? "crossed" : c.outcome,
      c.crossed_by ? ["It was kept, but a write crossed that decision. ", h("a", { href: href(["conflicts", c.crossed_by]) }, "Open the new conflict")] : c.reason && `Decided by ${c.reason}`,
      related("Against ", c.others), related("Compensated by ", c.compensation && [c.compensation]))),
    some(sagas, (s) => item("Saga", `${s.saga} ${s.id}`, href(["sagas", s.saga, s.id]), s.role,
      `${s.step ? `Step ${s.step}. ` : ""}The instance is now ${s.state}.`, s.reason && sentence(s.reason))));
}
