// Names and rates the queues in which events wait, on the overview and on a stream's page.
import { href } from "../address.js";
import { h } from "../dom.js";
import { duration } from "../format.js";
import { isLimited } from "../session.js";
import { badge, table } from "../ui.js";

/** @typedef {import("../wire.js").Queue} Queue */

/** Without a target, a wait shorter than this is the ordinary flow of events. */
const noticeableSeconds = 5;

/** @param {Queue} q */
export function nameOf(q) {
  if (q.kind === "link") return `Link from ${q.name}`;
  if (q.kind === "fold") return "Settling";
  if (q.kind === "group") return `Group ${q.name.split("@")[0]} in ${q.region}`;
  return `${q.kind.charAt(0).toUpperCase()}${q.kind.slice(1)} ${q.name}`;
}

/** @param {{breach_ratio?: number}} measured */
export function isBreached(measured) {
  return (measured.breach_ratio ?? 0) > 1;
}

/** @param {Queue} q */
function isLate(q) {
  return isBreached(q) || q.time_in_queue_seconds >= noticeableSeconds;
}

/** @param {{time_in_queue_seconds: number, breach_ratio?: number}} measured */
export function rating({ time_in_queue_seconds: waited, breach_ratio: ratio }) {
  if (ratio === undefined) return waited < noticeableSeconds ? badge("ok", "Fresh") : badge("warn", "Behind");
  // Rounding up keeps a breach from reading as 1.0.
  if (ratio > 1) return badge("bad", `${ratio < 10 ? (Math.ceil(ratio * 10) / 10).toFixed(1) : Math.round(ratio)}× target`);
  return ratio > 0.75 ? badge("warn", "Near target") : badge("ok", "Fresh");
}

/** @param {number} seconds */
export function about(seconds) {
  return `about ${duration(Math.max(1, Math.round(seconds)))}`;
}

/** Whether the queue can have an estimate of the time left. A token with `streams` gets none for a link. @param {Queue} q */
export function isForecast(q) {
  return q.kind !== "link" || !isLimited();
}

/** @param {Queue[]} queues @param {{withStream?: boolean, allBehind?: boolean}} options */
export function queueTable(queues, { withStream, allBehind }) {
  const isBehind = (/** @type {Queue} */ q) => allBehind || isLate(q);
  return h("div", { class: "queues" }, table([
    { title: "Queue", cell: (q) => [
      h("div", { class: "wrap" }, h("strong", null, nameOf(q)), withStream && q.stream ? [" of ", h("a", { href: href(["streams", q.stream]) }, q.stream)] : null),
      !withStream && q.filter ? h("div", { class: "muted small wrap" }, q.filter) : null,
      q.why && isBehind(q) ? h("div", { class: "muted small wrap" }, q.why) : null] },
    { title: "Time in queue", class: "num", cell: (q) => [
      duration(q.time_in_queue_seconds),
      isBehind(q) && isForecast(q) && h("div", { class: "muted small" }, q.seconds_left === undefined ? "not gaining" : `${about(q.seconds_left)} left`)] },
    { title: "State", cell: (q) => (isBehind(q) && !isBreached(q) ? badge("warn", "Behind") : rating(q)) },
  ], queues, (q) => `${q.kind} ${q.stream} ${q.name}`));
}
