// One event's lineage: where it came from, who holds it, and what it did.
import { href } from "../address.js";
import { ApiError, get, path } from "../api.js";
import { h } from "../dom.js";
import { ago, dateTime, list, sentence } from "../format.js";
import { live } from "../poll.js";
import { isLimited } from "../session.js";
import { badge, card, empty, facts, jsonBlock, notice, pageHead } from "../ui.js";
import { eventLink, some, touched } from "./trace/touched.js";

/** @typedef {import("./trace/touched.js").Link} Link */
/** @typedef {import("../wire.js").CloudEvent} CloudEvent */
/** @typedef {{origin: string, seq: number, stamp: string, counts: boolean, differs: boolean, trimmed?: boolean, event?: unknown}} Copy */
/**
 * @typedef {import("./trace/touched.js").Touched & {
 *   stream: string, id: string, region: string, event: import("../wire.js").CloudEvent, derived: boolean, copies: Copy[],
 *   regions: {region: string, holds: boolean, away?: boolean}[], settled: boolean, settled_late?: string, waiting_for: string[],
 *   causes: Link[], effects: Link[], notes: string[]
 * }} Trace
 */

/** A trace searches the journal, so it is repeated less often than a list. */
const everyMs = 5000;
const mostSources = 50;

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
export function mount(root, { parts: [stream, ...rest], query, signal }) {
  const id = rest.join("/");
  if (!stream || !id) {
    root.append(pageHead("Trace", "Where an event came from, who holds it, and what it did."),
      h("div", { class: "card" }, empty("No event is chosen", "Open one of the ", h("a", { href: href(["streams"]) }, "streams"), ", and follow an event's link.")));
    return;
  }
  const view = h("div", { class: "stack" });
  root.append(h("div", null, h("a", { href: href(["streams", stream]) }, `← Events of ${stream}`)),
    pageHead(id, "Where this event came from, who holds it, and what it did."), view);
  const stamp = query.get("stamp");
  let source = query.get("source");
  const trace = () => get(path`/v1/streams/${stream}/trace`, { query: { id, source, stamp }, signal });

  /** @returns {Promise<Trace | CloudEvent[]>} the events to choose from, if several sources have the id and the stamp does not tell which is meant */
  async function load() {
    try {
      return await trace();
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 409) throw error;
    }
    /** @type {{events: CloudEvent[]}} */
    const { events } = await get(path`/v1/streams/${stream}/recent`, { query: { id, limit: mostSources }, signal });
    const [meant, ...others] = events.filter((e) => stamp && exactTime(e.stamp) === exactTime(stamp));
    if (!meant || others.length > 0) return events;
    source = meant.source;
    return trace();
  }

  live(view, signal, load, (found) => (Array.isArray(found) ? choices(stream, found) : render(found)), everyMs);
}

/** One spelling for a time in UTC. A Date would drop its nanoseconds. @param {string} [time] */
function exactTime(time = "") {
  return time.replace(/(\.\d*?)0*Z$/, "$1").replace(/[.Z]$/, "");
}

/** @param {string} stream @param {CloudEvent[]} events */
function choices(stream, events) {
  return card("Several sources have an event with this id", null, h("ul", { class: "lineage" }, events.map((e) => h("li", { key: e.source },
    h("a", { href: href(["trace", stream, e.id], { source: e.source }) }, e.source), h("div", { class: "muted small" }, `${e.type} · ${dateTime(e.stamp ?? "")} UTC`)))));
}

/** @param {Trace} t */
function render(t) {
  const { event } = t;
  const didNothing = [t.windows, t.joins, t.conflicts, t.sagas].every((all) => all.length === 0);
  return [
    !t.settled && notice("warn", `It has not settled${t.waiting_for.length > 0 ? `, and waits for ${list(t.waiting_for)}` : ""}. Until it has, what it counts in is provisional.`),
    h("div", { class: "card pad", key: "facts" }, facts(
      ["State", t.settled ? badge("ok", t.settled_late ? "Settled late" : "Settled") : badge("warn", "Not settled")],
      t.settled_late !== undefined && ["Settled at (UTC)", dateTime(t.settled_late)],
      ["Type", event.type], event.subject !== undefined && ["Subject", event.subject], ["Source", event.source],
      event.time !== undefined && ["Event time (UTC)", dateTime(event.time)])),
    h("div", { class: "columns", key: "columns" },
      h("div", { class: "stack" },
        card("Origin", null, t.derived ? h("p", { class: "pad" }, "Every region computes this event for itself, with the same id and content.")
          : h("ul", { class: "lineage" }, t.copies.map((c) => copy(c, t.copies.length > 1)))),
        t.regions.length > 0 && card("Held by", h("span", { class: "muted small" }, `As far as ${t.region} knows`), h("ul", { class: "lineage" }, t.regions.map((r) =>
          h("li", { class: "row spread", key: r.region }, r.region, r.holds ? badge("ok", "Holds it") : badge("warn", r.away ? "Away" : "Not confirmed"))))),
        card("Event", null, h("div", { class: "pad" }, jsonBlock(event)))),
      h("div", { class: "stack" },
        card("What it touched", null, didNothing ? empty("No window, join, conflict or saga") : touched(t),
          isLimited() && h("footer", { class: "small" }, "Your token has only some streams, and rules that use others are hidden.")),
        links("Caused by", t.causes), links("Led to", t.effects),
        t.notes.length > 0 && card("Limits of this trace", null, h("ul", { class: "lineage" }, t.notes.map((note) => h("li", null, sentence(note))))))),
  ];
}

/** @param {Copy} c @param {boolean} hasTwins */
function copy(c, hasTwins) {
  const twin = c.differs ? badge("bad", "Twin that differs") : badge("idle", c.trimmed ? "Twin, past retention" : "Twin");
  return h("li", { key: `${c.origin} ${c.seq}` },
    h("div", { class: "row spread" }, h("span", null, "Accepted by ", h("strong", null, c.origin)), hasTwins && (c.counts ? badge("ok", "Counts") : twin)),
    h("div", { class: "muted small" }, `${dateTime(c.stamp)} UTC · ${ago(c.stamp)} · number ${c.seq} there`),
    c.event !== undefined && h("details", null, h("summary", null, "What it says"), jsonBlock(c.event)));
}

/** @param {string} title @param {Link[]} all */
function links(title, all) {
  return all.length > 0 && card(title, null, h("ul", { class: "lineage" }, some(all, (link) => h("li", { key: `${link.stream} ${link.id}` }, eventLink(link)))));
}
