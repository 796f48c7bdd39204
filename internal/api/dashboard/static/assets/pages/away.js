// Who is away, what goes on and what waits; and after a return, what the late events changed.
import { h } from "../dom.js";
import { count, dateTime, duration, list, since } from "../format.js";
import { badge, card, facts } from "../ui.js";

/** @typedef {import("../wire.js").Status} Status */
/** @typedef {import("../wire.js").Absence} Absence */

/** @param {Status} s @param {string} region */
export function isAway(s, region) {
  return s.away?.includes(region) ?? false;
}

/** @param {Status} s */
export function presentIn(s) {
  return s.members.filter((m) => !isAway(s, m));
}

/** A suspension does not help if another region has failed since. @param {Status} s */
export function isSettling(s) {
  return !s.alarms.some((a) => a.code === "not-settling");
}

/** @param {Status} s */
export function outagesCard(s) {
  const absences = s.absences ?? [];
  const isAnyAway = s.members.some((m) => isAway(s, m));
  if (absences.length === 0 && !isAnyAway) return false;
  return card("Outages", h("span", { class: "muted small" }, "The latest of each region"),
    absences.map((a) => absence(a, s)),
    isAnyAway && h("footer", null, facts(
      ["Goes on", `Publishes, live reads and sagas${isSettling(s) ? `; settling, by ${list(presentIn(s))}` : ""}`],
      ["Waits", ["Trimming, ", h("code", null, "ack=all"), ", and windows and joins without ", h("code", null, "wait_for: present")]])));
}

/** @param {Absence} a @param {Status} s */
function absence(a, s) {
  const seconds = since(a.since) - (a.until ? since(a.until) : 0);
  return h("div", { class: "pad", key: a.region, "data-absence": a.region }, facts(
    ["Region", [h("strong", null, a.region), " ", standing(a, s)]],
    ["Since (UTC)", dateTime(a.since)],
    [a.until ? "Lasted" : "So far", duration(Math.round(seconds))],
    !s.limited && ["Late events", count(a.late_events)],
    !s.limited && ["Keys changed", count(a.changed_keys)],
    !s.limited && ["Results changed", count(a.changed_results)]));
}

/** @param {Absence} a @param {Status} s */
function standing(a, s) {
  if (isAway(s, a.region)) return badge("warn", a.held ? "Suspended by hand" : "Away");
  return a.until ? badge("ok", "Back") : badge("info", "Returning");
}

/** Marks a key or a result that late events can still change. @param {string[] | undefined} regions */
export function missingBadge(regions = []) {
  return regions.length > 0 && h("span", { class: "missing", title: "Late events of a region that is away can still change this." }, badge("warn", `Missing ${list(regions)}`));
}
