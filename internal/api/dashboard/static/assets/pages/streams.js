// The streams with their freshness, and one stream with its queues and its newest events.
import { href, remember } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, count, dateTime, duration } from "../format.js";
import { live } from "../poll.js";
import { isLimited } from "../session.js";
import { card, empty, facts, pageHead, Pager, table } from "../ui.js";
import { queueTable, rating } from "./queues.js";
import { searchField } from "./search.js";
import { tail } from "./tail.js";

/** @typedef {import("../wire.js").Stream} Stream */

const streamsPerPage = 50;
const queuesPerPage = 10;

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
export function mount(root, route) {
  if (route.parts[0]) showStream(root, route.parts[0], route);
  else showList(root, route);
}

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
function showList(root, { query, signal }) {
  let prefix = query.get("prefix") ?? "";
  const pager = new Pager("page");
  const view = h("div", { class: "card streams" });
  /** @type {() => void} */
  const reload = live(view, signal, () => get("/v1/streams", { query: { prefix: prefix.toLowerCase(), page: pager.page, limit: streamsPerPage }, signal }),
    (/** @type {{streams: Stream[], next: string}} */ { streams, next }) => [streams.length > 0 ? streamTable(streams) : noStreams(prefix), pager.controls(next, reload)]);

  root.append(pageHead("Streams", "Time in queue is the age of the oldest event that something has yet to take.",
    searchField("Name starts with", prefix, signal, (text) => {
      prefix = text;
      remember({ prefix });
      pager.reset();
      reload();
    })), view);
}

/** @param {string} prefix */
function noStreams(prefix) {
  if (prefix) return empty("No stream matches", `No name starts with “${prefix}”.`);
  if (isLimited()) return empty("No streams yet", "None of your token's streams has had an event.");
  return empty("No streams yet", "A stream appears with its first event: ", h("code", null, "replicator publish orders events.jsonl"));
}

/** @param {Stream[]} streams */
function streamTable(streams) {
  return table([
    { title: "Stream", cell: (s) => [h("a", { class: "wrap name", href: href(["streams", s.name]) }, s.name), " ", kindTag(s)] },
    { title: "Newest event", class: "num wide-only", cell: newest },
    { title: "Consumers", class: "num wide-only", cell: (s) => (s.consumers > 0 ? count(s.consumers) : none()) },
    { title: "Groups", class: "num wide-only", cell: (s) => (s.groups > 0 ? count(s.groups) : none()) },
    { title: "Target", class: "num wide-only", cell: target },
    { title: "Time in queue", class: "num", cell: (s) => duration(s.time_in_queue_seconds) },
    { title: "State", cell: rating },
  ], streams, (s) => s.name);
}

/** @param {Stream} s */
function kindTag(s) {
  return (s.derived || s.keyed) && h("span", { class: "tag" }, s.derived ? "derived" : "keyed");
}

/** @param {Stream} s */
function newest(s) {
  return s.latest ? h("time", { datetime: s.latest, title: `${dateTime(s.latest)} UTC` }, ago(s.latest)) : none();
}

/** @param {Stream} s */
function target(s) {
  return s.target_seconds ? duration(s.target_seconds) : none();
}

function none() {
  return h("span", { class: "muted" }, "none");
}

/** @param {HTMLElement} root @param {string} name @param {import("../address.js").Route} route */
function showStream(root, name, route) {
  const { signal } = route;
  const pager = new Pager("queues");
  const view = h("div", { class: "stack" });
  /** @type {() => void} */
  const reload = live(view, signal, () => Promise.all([
    get("/v1/streams", { query: { prefix: name, limit: 1 }, signal }),
    get("/v1/queues", { query: { stream: name, page: pager.page, limit: queuesPerPage }, signal }),
  ]), ([{ streams }, { queues, next }]) => {
    /** @type {Stream | undefined} */
    const s = streams[0];
    return s?.name === name && card("Freshness", h("span", { class: "row" }, kindTag(s), rating(s)),
      h("div", { class: "pad" }, facts(["Time in queue", duration(s.time_in_queue_seconds)], ["Target", target(s)], ["Newest event", newest(s)], ["Consumers", count(s.consumers)], ["Groups", count(s.groups)])),
      queues.length > 0 && queueTable(queues, { withStream: false }),
      pager.controls(next, reload));
  });
  root.append(h("div", null, h("a", { href: href(["streams"]) }, "← Streams")), pageHead(name), view, tail(name, route));
}
