// A stream's newest events. The list stands still while somebody reads it.
import { href, remember } from "../address.js";
import { get, path } from "../api.js";
import { h, patch } from "../dom.js";
import { clock, dateTime, since } from "../format.js";
import { stringify } from "../json.js";
import { live } from "../poll.js";
import { badge, card, empty, icon, jsonBlock, Pager } from "../ui.js";
import { searchField } from "./search.js";

/** @typedef {import("../wire.js").CloudEvent} CloudEvent */
/** @typedef {{events: CloudEvent[], next: string, searched_to?: string}} Recent */

const eventsPerPage = 30;
const previewLength = 200;
const everyMs = 1000;
/** A search may scan much of the stream each time. */
const searchEveryMs = 5000;

/** @param {string} stream @param {import("../address.js").Route} route */
export function tail(stream, { query, signal }) {
  let search = query.get("search") ?? "";
  let paused = false;
  /** Set when the reader has asked for a page, which is then loaded even if the list stands still. */
  let asked = true;
  let loadedAt = 0;
  let hasFailed = false;
  let isMissing = false;
  /** The events whose id is the text that is searched for. @type {CloudEvent[]} */
  let exact = [];
  /** @type {Recent} */
  let shown = { events: [], next: "" };
  /** @type {Set<string>} */
  const opened = new Set();
  const pager = new Pager("page");
  const view = h("div", { class: "tail" });
  const state = h("span", { class: "row tail-state" });

  function isBeingRead() {
    const list = view.querySelector("ol");
    const selection = getSelection();
    return list !== null && (opened.size > 0 || list.querySelector(":focus-visible") !== null ||
      (matchMedia("(hover: hover)").matches && list.matches(":hover")) || (selection?.type === "Range" && selection.getRangeAt(0).intersectsNode(list)));
  }

  const standsStill = () => paused || pager.page !== "" || isBeingRead();

  /** Any name has a page without events, so only the list of streams can tell a quiet stream from a mistyped one. @param {Recent} page */
  async function isUnlisted({ events, next, searched_to: reached }) {
    if (events.length > 0 || next || reached) return false;
    const { streams } = await get("/v1/streams", { query: { prefix: stream, limit: 1 }, signal });
    return streams[0]?.name !== stream;
  }

  /** @param {Record<string, string>} filter @returns {Promise<Recent>} */
  const read = (filter) => get(path`/v1/streams/${stream}/recent`, { query: { ...filter, limit: eventsPerPage }, signal });

  async function load() {
    if (!asked && (standsStill() || (search !== "" && Date.now() - loadedAt < searchEveryMs))) return;
    const wasAsked = asked;
    asked = false;
    try {
      const [page, byID] = await Promise.all([read({ search, page: pager.page }), wasAsked && search !== "" && pager.page === "" && read({ id: search })]);
      isMissing = await isUnlisted(page);
      if (wasAsked) exact = byID ? byID.events : [];
      if (wasAsked || !standsStill()) {
        shown = page;
        // An event with that id may arrive after the look-up.
        if (pager.page === "") exact = [...exact, ...page.events.filter((e) => e.id === search && !isAmong(exact, e))].slice(0, eventsPerPage);
      }
      loadedAt = Date.now();
      hasFailed = false;
    } catch (error) {
      asked ||= wasAsked;
      hasFailed = true;
      drawState();
      throw error;
    }
  }

  function ask() {
    asked = true;
    opened.clear();
    drawState();
    reload();
  }

  function drawState() {
    const stopped = paused || pager.page !== "" || opened.size > 0;
    patch(state,
      hasFailed ? badge("warn", "Not updating") : stopped ? badge("idle", "Paused") : isMissing ? badge("idle", "No such stream")
        : isBeingRead() ? badge("idle", "Held while you read") : h("span", { class: "following" }, badge("ok", "Live")),
      h("button", { type: "button", onclick() {
        paused = !stopped;
        if (paused) return drawState();
        pager.reset();
        ask();
      } }, icon(stopped ? "play" : "pause"), stopped ? "Resume" : "Pause"));
  }

  function render() {
    drawState();
    const events = [...exact, ...shown.events.filter((e) => !isAmong(exact, e))];
    return [
      exact.length > 0 && h("p", { class: "pad muted small exact", key: "exact" },
        exact.length === 1 ? "The first event has" : `The first ${exact.length} events have`, ` exactly the id “${search}”.`, events.length > exact.length && " The others contain that text."),
      isMissing ? empty("No stream has this name", "A stream appears with its first event, also one that a rule writes. Check the spelling against ", h("a", { href: href(["streams"]) }, "the list of streams"), ".")
      : events.length === 0 ? nothing(shown, search) : [
        h("div", { class: "heads muted small wide-only", "aria-hidden": "true" }, ["Time, UTC", "Type", "Subject", "Origin", "Data"].map((title) => h("span", null, title))),
        h("ol", null, events.map((e) => row(stream, e, opened, () => patch(view, render()))))],
      pager.controls(shown.next, ask, ["Newer", "Older"])];
  }

  const reload = live(view, signal, load, render, everyMs);
  const field = searchField("Search events", search, signal, (text) => {
    search = text;
    remember({ search });
    pager.reset();
    ask();
  });
  return card("Events", h("div", { class: "row tail-controls" }, state, field), view);
}

/** @param {CloudEvent[]} events @param {CloudEvent} e */
function isAmong(events, e) {
  return events.some((other) => other.id === e.id && other.source === e.source);
}

/** @param {Recent} page @param {string} search */
function nothing({ next, searched_to: reached }, search) {
  if (next) return empty("No match so far", reached ? `The search has gone back to ${dateTime(reached)} UTC. ` : "", "Choose Older to go on.");
  return search ? empty("No event matches", `No more retained events contain “${search}”.`) : empty("No events", "They appear here as they arrive, newest first.");
}

/** @param {string} stream @param {CloudEvent} e @param {Set<string>} opened @param {() => void} redraw */
function row(stream, e, opened, redraw) {
  const key = JSON.stringify([e.source, e.id, e.originregion, e.originseq]);
  const time = e.stamp ?? e.time;
  const isOpen = opened.has(key);
  function toggle() {
    if (opened.has(key)) opened.delete(key);
    else opened.add(key);
    redraw();
  }
  return h("li", { key },
    h("button", { type: "button", class: "quiet when", "aria-expanded": String(isOpen), title: time && `${dateTime(time)} UTC`, onclick: toggle },
      time ? (since(time) < 86400 ? clock(time) : dateTime(time).slice(0, 10)) : "Show"),
    h("span", { class: "type clip" }, truncate(e.type)),
    h("span", { class: "subject clip" }, truncate(e.subject ?? "")),
    h("span", { class: "origin clip muted" }, e.originregion),
    h("code", { class: "data clip muted" }, truncate(stringify(e.data))),
    h("a", { class: "trace", href: href(["trace", stream, e.id], { source: e.source, stamp: e.stamp }), "aria-label": `Trace ${truncate(e.id)}` }, "Trace"),
    isOpen && jsonBlock(e));
}

/** @param {string} text */
function truncate(text) {
  return text.length > previewLength ? `${text.slice(0, previewLength)}…` : text;
}
