// The diagram of this region and the links over which it pulls from the others.
import { h, svg } from "../dom.js";
import { clock, dateTime, duration, list, now, plural, rate } from "../format.js";
import { badge, card, facts, icon } from "../ui.js";
import { isAway } from "./away.js";
import { about } from "./queues.js";

/** @typedef {import("../wire.js").Status} Status */
/** @typedef {import("../wire.js").Peer} Peer */
/** @typedef {{regions: import("../wire.js").DemoRegion[], setCut: (name: string, cut: boolean) => unknown}} Demo */

/** @type {Record<string, [import("../ui.js").Tone, string]>} */
const states = { "up": ["ok", "Up"], "catching-up": ["warn", "Catching up"], "down": ["bad", "Down"], "unknown": ["idle", "Not measured"] };
/** With more links than this, the diagram is drawn densely. */
const mostRoomy = 5;
/** Under traffic, some event has always waited about this long to settle and be compared. */
const usualSeconds = 3;

/** @param {Status} s @param {Demo} demo */
export function regionsCard(s, demo) {
  const others = [...new Set([...s.members, ...s.peers.map((p) => p.region)])].filter((name) => name !== s.region).sort();
  const links = others.map((name) => {
    const peer = s.peers.find((p) => p.region === name);
    return { name, peer, state: peer?.state ?? "unknown" };
  });
  return card("Regions", h("span", { class: "muted small" }, demo.regions.length > 0 ? "This is the demo: cut a region off, and watch it catch up when you heal it." : `As seen from ${s.region}`),
    h("div", { class: `mesh${links.length > mostRoomy ? " dense" : ""}` },
      h("div", { class: "region here", "data-region": s.region },
        h("div", null, h("strong", null, s.region), awayBadge(s, s.region), h("div", { class: "muted small" }, s.limited ? "This region" : `This region · takes ${rate(s.events_per_second)}`)),
        demoButton(s.region, demo)),
      links.length === 0 ? h("p", { class: "muted alone" }, "There is no other region, so nothing is replicated. ", h("code", null, "replicator region add"), " adds one.") : [
        fan(links.map((link) => link.state)),
        h("ul", { class: "links" }, links.map(({ name, peer, state }) =>
          h("li", { key: name, class: `${states[state][0]} ${state}`, "data-region": name },
            h("div", { class: "region" },
              h("div", null, regionName(name, demo), awayBadge(s, name), h("div", { class: "muted small" }, s.removing?.includes(name) ? "Being removed" : digestOf(peer, isBehind(s)))),
              demoButton(name, demo)),
            h("div", { class: "wire" }, h("div", { class: "label" }, badge(...states[state]), peer && h("span", null, measures(peer, s.limited)))))))]),
    h("footer", null, facts(
      !s.limited && ["Waiting to settle", plural(s.unsettled_events, "event")],
      !s.limited && ["Oldest has waited", duration(s.time_in_queue_seconds)],
      ["Settling waits for", s.waiting_for.length > 0 ? list(s.waiting_for) : "No region"],
      s.peers.length > 0 && ["Digests", agreement(s)])));
}

/** @param {Status} s @param {string} name */
function awayBadge(s, name) {
  return isAway(s, name) && [" ", badge("warn", "Away")];
}

/** The curves from this region to the middle of each row. @param {string[]} linkStates */
function fan(linkStates) {
  return h("div", { class: "fan", "aria-hidden": "true" }, svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, linkStates.map((state, i) => {
    const y = ((i + 0.5) * 100) / linkStates.length;
    return svg("path", { class: `${states[state][0]} ${state}`, d: `M100 ${y}C45 ${y} 55 50 0 50` });
  })));
}

/** @param {Peer} p @param {boolean | undefined} limited */
function measures(p, limited) {
  if (p.state === "down") return `last heard ${duration(p.lag_seconds)} ago`;
  const parts = [!limited && rate(p.catch_up_events_per_second || p.events_per_second), p.lag_seconds > 0 ? `${duration(p.lag_seconds)} behind` : "no lag"];
  if (p.state === "catching-up" && !limited) parts.push(p.seconds_left === undefined ? "not gaining" : `${about(p.seconds_left)} left`);
  return parts.filter(Boolean).join(" · ");
}

/** The age of the oldest event that has yet to arrive, to settle or to be compared. No comparison covers it, or what follows it. @param {Status} s */
function uncomparedSeconds(s) {
  return Math.max(Number(s.time_in_queue_seconds), ...s.peers.flatMap((p) => [Number(p.lag_seconds), Number(p.digest_lag_seconds ?? 0)]));
}

/** @param {Status} s */
function isBehind(s) {
  return s.peers.some((p) => p.state !== "up") || uncomparedSeconds(s) > usualSeconds;
}

/** @param {Peer | undefined} p @param {boolean} behind */
function digestOf(p, behind) {
  if (p?.digest === "differs") return h("span", { class: "bad toned" }, icon("bad"), " Digest differs");
  if (p?.digest !== "agrees") return "Digest unknown";
  return behind ? "Digest agrees so far" : "Digest agrees";
}

/** @param {Status} s */
function agreement(s) {
  const { peers } = s;
  const that = (/** @type {string} */ digest) => peers.filter((p) => p.digest === digest).map((p) => p.region);
  if (that("differs").length > 0) return h("span", { class: "bad toned" }, icon("bad"), ` Differ from ${list(that("differs"))}`);
  const agreeing = that("agrees").length;
  if (agreeing === 0) return "Unknown";
  if (agreeing === peers.length && !isBehind(s)) return h("span", { class: "ok toned" }, icon("ok"), s.limited ? " All agree on what has settled" : " All agree");
  const age = uncomparedSeconds(s);
  const upTo = isBehind(s) ? ` up to ${(age < 86400 ? clock : dateTime)(now() - age * 1000)} UTC` : "";
  if (agreeing < peers.length) return `${plural(agreeing, "agrees", "agree")}${upTo}, ${peers.length - agreeing} unknown`;
  const left = peers.reduce((sum, p) => sum + Number(p.lag_events), Number(s.unsettled_events));
  // Events that have settled here, and not in a peer, are in no count.
  const isCounted = left > 0 && peers.every((p) => Number(p.digest_lag_seconds ?? 0) <= Number(s.time_in_queue_seconds) + usualSeconds);
  return [`Agree${upTo}`, h("div", { class: "muted small" }, `${isCounted ? plural(left, "later event is", "later events are") : "What came later is"} not compared yet`)];
}

/** @param {string} name @param {Demo} demo */
function regionName(name, demo) {
  const url = demo.regions.find((r) => r.name === name)?.url;
  return h("strong", null, url?.startsWith("http") ? h("a", { href: url, title: `The dashboard of ${name}` }, name) : name);
}

/** @param {string} name @param {Demo} demo */
function demoButton(name, demo) {
  const region = demo.regions.find((r) => r.name === name);
  const verb = region?.cut ? "Heal" : "Cut";
  return region && h("button", { type: "button", class: region.cut && "primary", "aria-label": `${verb} ${name}`, onclick: () => demo.setCut(name, !region.cut) }, verb);
}
