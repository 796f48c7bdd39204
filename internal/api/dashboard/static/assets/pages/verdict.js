// Reduces a status to the one thing that an operator should know first.
import { count, duration, list, plural, sentence } from "../format.js";
import { adviceFor } from "./alarms.js";
import { isAway, isSettling, presentIn } from "./away.js";
import { about, isBreached, isForecast, nameOf } from "./queues.js";

/** @typedef {import("../wire.js").Status} Status */
/** @typedef {import("../wire.js").Peer} Peer */
/**
 * The title has no figures that tick, since a screen reader announces each change of it.
 * @typedef {{tone: import("../ui.js").Tone, title: string, text: string, behind?: number, why?: string, over?: string}} Verdict
 */

/** @param {Status} s @returns {Verdict} */
export function verdictOf(s) {
  return standby(s) ?? mismatch(s) ?? graveAlarm(s) ?? linksDown(s) ?? catchingUp(s) ?? queueBehind(s) ?? away(s) ?? anyAlarm(s) ?? computing(s) ?? unmeasured(s) ?? allWell(s);
}

/** @param {Status} s @returns {Verdict | undefined} */
function standby({ standby, region }) {
  if (!standby) return undefined;
  const progress = standby.total_bytes > 0 ? ` ${Math.floor((100 * standby.received_bytes) / standby.total_bytes)}% has arrived.` : "";
  return {
    tone: "warn", title: `${region} is on standby`, text: `It serves nothing until it has a peer's snapshot.${progress}`,
    why: standby.detail || standby.state, over: "When the snapshot is in",
  };
}

/** @param {Status} s @returns {Verdict | undefined} */
function mismatch(s) {
  const differing = s.peers.filter((p) => p.digest === "differs");
  if (differing.length === 0) return undefined;
  return { tone: "bad", title: `Results differ from ${names(differing)}`, text: adviceFor("digest-mismatch").action };
}

/** @param {Status} s @returns {Verdict | undefined} */
function graveAlarm(s) {
  const alarm = s.alarms.find((a) => adviceFor(a.code).isGrave);
  return alarm && { tone: "bad", title: adviceFor(alarm.code).title, text: adviceFor(alarm.code).action, why: alarm.detail };
}

/** @param {Status} s @returns {Verdict | undefined} */
function linksDown(s) {
  const down = s.peers.filter((p) => p.state === "down");
  if (down.length === 0) return undefined;
  const behind = Math.max(...down.map((p) => p.lag_seconds));
  const without = down.every((p) => isAway(s, p.region)) && away(s);
  if (without) return { ...without, behind };
  const isAlone = down.length > 1 && down.length === s.peers.length;
  const waiting = s.unsettled_events > 0 ? `${plural(s.unsettled_events, "event waits", "events wait")} to settle` : "results stay provisional";
  return {
    tone: "bad",
    title: isAlone ? `${s.region} is cut off from every other region` : `${s.region} cannot hear ${names(down)}`,
    text: s.waiting_for.length > 0 ? `Publishes are still taken here; ${waiting}.` : "Publishes are still taken here.",
    behind,
    why: down.length === 1 ? `The link from ${names(down)} is down` : `${down.length} of ${s.peers.length} links are down`,
    over: `Not until ${down.length === 1 ? "the link is" : "the links are"} back`,
  };
}

/** @param {Status} s @returns {Verdict | undefined} */
function away(s) {
  const gone = s.away ?? [];
  if (gone.length === 0 || !isSettling(s)) return undefined;
  const held = (s.absences ?? []).filter((a) => a.held).map((a) => a.region);
  const [is, it] = gone.length === 1 ? ["is", "it"] : ["are", "them"];
  return {
    tone: "warn", title: `${list(gone)} ${is} away`, text: `Settling goes on without ${it}, by ${list(presentIn(s))}. What is published there settles late.`,
    why: held.length > 0 ? `An operator has suspended ${list(held)}` : `The others waited too long for ${it}`,
    over: held.length > 0 ? `After region resume ${held[0]}` : "By itself, after catching up",
  };
}

/** @param {Status} s @returns {Verdict | undefined} */
function catchingUp(s) {
  const late = s.peers.filter((p) => p.state === "catching-up");
  if (late.length === 0) return undefined;
  const left = Math.max(...late.map((p) => p.seconds_left ?? Infinity));
  const backlog = late.reduce((sum, p) => sum + Number(p.lag_events), 0);
  return {
    tone: "warn", title: `Catching up with ${names(late)}`,
    text: s.limited ? "The link is up." : left < Infinity ? "The backlog is shrinking by itself." : "The link is up, but is not gaining yet.",
    behind: Math.max(...late.map((p) => p.lag_seconds)),
    why: backlog > 0 ? `${plural(backlog, "event has", "events have")} yet to arrive` : "A backlog has yet to arrive",
    over: s.limited ? undefined : outlook(left < Infinity ? left : undefined),
  };
}

/** @param {Status} s @returns {Verdict | undefined} */
function queueBehind({ behind = [], more_behind: more = 0 }) {
  const worst = behind.find(isBreached) ?? behind[0];
  if (!worst) return undefined;
  const others = behind.length - 1 + more;
  const rest = others > 0 ? ` ${plural(others, "other queue is", "other queues are")} behind too.` : "";
  const measures = { behind: worst.time_in_queue_seconds, why: worst.why, over: isForecast(worst) ? outlook(worst.seconds_left) : undefined };
  if (isBreached(worst)) {
    return { tone: "bad", title: `${worst.stream} is stale`, text: `${nameOf(worst)} is past the stream's target of ${duration(worst.target_seconds ?? 0)}.${rest}`, ...measures };
  }
  return { tone: "warn", title: `${nameOf(worst)}${worst.stream ? ` of ${worst.stream}` : ""} is behind`, text: `No freshness target is breached.${rest}`, ...measures };
}

/** @param {Status} s @returns {Verdict | undefined} */
function anyAlarm({ alarms: [alarm] }) {
  return alarm && { tone: "warn", title: adviceFor(alarm.code).title, text: adviceFor(alarm.code).action, why: alarm.detail };
}

/** @param {Status} s @returns {Verdict | undefined} */
function computing(s) {
  if (s.computing.length === 0) return undefined;
  return { tone: "info", title: "New rules are catching up with history", text: sentence(`so far ${list(s.computing.map((c) => `${c.rule} has read ${count(c.events)} events`))}`) };
}

/** @param {Status} s @returns {Verdict | undefined} */
function unmeasured(s) {
  const unseen = s.members.filter((m) => m !== s.region && !s.removing?.includes(m) && !s.peers.some((p) => p.region === m));
  if (unseen.length === 0) return undefined;
  const text = s.leader && s.leader !== s.node ? `Its leader, ${s.leader}, runs them: open the dashboard there.` : `It has no link from ${list(unseen)}.`;
  return { tone: "idle", title: "This node cannot measure the links", text };
}

/** @param {Status} s @returns {Verdict} */
function allWell(s) {
  const links = s.peers.length === 0 ? "" : `${s.peers.length === 1 ? "The link is" : s.peers.length === 2 ? "Both links are" : `All ${s.peers.length} links are`} up. `;
  if (s.limited) return { tone: "ok", title: "Your streams are up to date", text: `${links}Nothing that your token sees is behind in ${s.region}.` };
  return { tone: "ok", title: "Everything is up to date", text: `${links}Nothing is behind in ${s.region}, and no alarm is raised.` };
}

/** @param {number | undefined} secondsLeft */
function outlook(secondsLeft) {
  return secondsLeft === undefined ? "No estimate: it is not gaining" : `In ${about(secondsLeft)}`;
}

/** @param {Peer[]} peers */
function names(peers) {
  return list(peers.map((p) => p.region));
}
