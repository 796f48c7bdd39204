// Explains one number: the events behind it, added up again.
import { href, remember } from "../../address.js";
import { ApiError, get, path } from "../../api.js";
import { openDialog } from "../../dialog.js";
import { h, patch } from "../../dom.js";
import { count, dateTime, plural } from "../../format.js";
import { stringify } from "../../json.js";
import { live } from "../../poll.js";
import { node } from "../../status.js";
import { card, facts, jsonBlock, notice, Pager, problem, table } from "../../ui.js";
import { closedCanChange, keyText, spanText, standingBadge, valueOf } from "./result.js";

/** @typedef {import("./result.js").Result} Result */
/** @typedef {import("./result.js").Rule} Rule */
/** @typedef {import("../../wire.js").CloudEvent} CloudEvent */
/**
 * @typedef {{result: Result, counted: number, found: number, trimmed: boolean, sum: Result["values"], matches: boolean,
 *   origins: Record<string, number> | null, events: CloudEvent[], next: string}} Explanation
 */

const pageSize = 20;

/**
 * Each page scans the journal, so an explanation is read once and not kept current.
 * @param {HTMLElement} root
 * @param {{name: string, rule: Rule, aggregate: string, key: string[], start: string, shown?: Result}} number `shown` is the result that was chosen
 * @param {AbortSignal} left aborts when the page is left
 */
export function explain(root, { name, rule, aggregate, key, start, shown }, left) {
  const view = h("div", { class: "stack", "aria-live": "polite" }, h("p", { class: "muted" }, "Finding the events in the journal…"));
  const dialog = openDialog(root, "Behind this number", view);
  const pager = new Pager("events");
  let reading = new AbortController();
  dialog.classList.add("wide");
  dialog.addEventListener("close", () => {
    reading.abort();
    // The event comes late: by then the address may be another page's, or another number's.
    if (left.aborted || root.querySelector("dialog[open]")) return;
    remember({ explain: null, of: null, number: null, events: null });
  });
  // Only settled events can be explained, and while a link is down this number may have none.
  if (shown?.settled === false && node.status?.peers.some((p) => p.state === "down" && !node.status?.away?.includes(p.region))) awaitSettling(shown);
  else void load();

  /** @param {Result} chosen */
  function awaitSettling(chosen) {
    const signal = AbortSignal.any([left, reading.signal]);
    patch(view, notice("warn", `${valueOf(chosen.values, aggregate) ?? "This number"} is provisional. It is explained here as soon as its events have settled.`),
      h("div", null, h("button", { type: "button", onclick: load }, "Explain what has settled so far")));
    const failure = view.appendChild(h("div", { class: "failure" }));
    live(failure, signal, () => get(path`/v1/windows/${name}`, { query: { key: stringify(key), from: start, limit: 1 }, signal }), (/** @type {{results: Result[]}} */ { results }) => {
      if (results.at(0)?.settled !== false) void load();
      return null;
    });
  }

  async function load() {
    reading.abort();
    reading = new AbortController();
    const signal = AbortSignal.any([left, reading.signal]);
    try {
      const query = { key: stringify(key), start, page: pager.page, limit: pageSize };
      patch(view, render(await get(path`/v1/windows/${name}/explain`, { query, signal, timeoutMs: 120_000 })));
    } catch (error) {
      if (signal.aborted) return;
      const isUnsettled = error instanceof ApiError && error.status === 404 && shown?.settled === false;
      patch(view, isUnsettled ? notice("warn", "This number is provisional, and no settled result starts at its time yet. It can be explained once its events have settled.") : problem(error),
        h("div", null, h("button", { type: "button", onclick: load }, "Try again")));
    }
  }

  /** @param {Explanation} e */
  function render(e) {
    const definition = valueOf(rule.aggregates, aggregate) ?? "";
    const value = valueOf(e.result.values, aggregate);
    const seen = shown ? valueOf(shown.values, aggregate) : value;
    return [
      h("div", { key: "number" },
        h("div", { class: "row" }, h("span", { class: "explained" }, value ?? "none"), standingBadge(e.result)),
        h("p", { class: "muted" }, `${aggregate} = `, h("code", null, definition), ` over ${rule.stream}`),
        e.result.state === "closed" && !e.result.frozen && h("p", { class: "muted small" }, closedCanChange)),
      seen !== value && notice("warn", `You chose ${seen ?? "none"}. `,
        shown?.settled ? "The result has changed since." : "That was provisional; only settled events are explained here."),
      facts(["Key", keyText(key)], ["Window (UTC)", spanText(e.result)],
        ["Events", Object.entries(e.origins ?? {}).map(([region, n]) => h("div", null, `${count(n)} from ${region}`))],
        e.result.revision > 0 && ["Revised", plural(e.result.revision, "time")]),
      verdict(e, aggregate),
      e.events.length > 0 && card("Events", h("span", { class: "muted small" }, "In settled order"),
        events(e.events, rule.stream, /\((.*)\)$/s.exec(definition)?.[1]), pager.controls(e.next, load)),
    ];
  }
}

/** @param {Explanation} e @param {string} aggregate */
function verdict(e, aggregate) {
  const sum = `Added up again, ${plural(e.found, "event")} ${e.found === 1 ? "gives" : "give"} ${valueOf(e.sum ?? {}, aggregate) ?? "none"}. `;
  if (e.matches) return notice("ok", sum, "That is the result.");
  if (e.trimmed) return notice("info", sum, `The result holds ${count(e.counted)}; the others are past retention.`);
  if (e.result.frozen) return notice("info", sum, "The result is frozen: it keeps the values of an earlier rule.");
  return notice("bad", sum, "The events do not add up to the result in every aggregate. Compare the regions with ", h("code", null, "replicator verify"), ".");
}

/** @param {CloudEvent[]} all @param {string} stream @param {string | undefined} field the path that the aggregate reads */
function events(all, stream, field) {
  return table([
    { title: "Event", class: "wrap", cell: (e) => h("a", { class: "mono", href: href(["trace", stream, e.id], { source: e.source }) }, e.id) },
    { title: "Time (UTC)", class: "wide-only nowrap", cell: (e) => dateTime(e.time ?? "") },
    { title: "Region", cell: (e) => e.originregion },
    { title: "Data", class: "wide-only", cell: (e) => e.data !== undefined && h("details", null, h("summary", { class: "muted" }, "Show"), jsonBlock(e.data)) },
    ...field ? [{ title: field, class: "num read", cell: (/** @type {CloudEvent} */ e) => read(e, field) }] : [],
  ], all, (e) => `${e.source} ${e.id}`);
}

/** The value at a rule's path, such as data.items[0]["unit price"]. @param {CloudEvent} event @param {string} field */
function read(event, field) {
  /** @type {any} */
  let value = event;
  for (const [step] of field.matchAll(/"(?:[^"\\]|\\.)*"|[^.[\]]+/g)) {
    const name = step.startsWith('"') ? JSON.parse(step) : step;
    value = typeof value === "object" && value !== null && Object.hasOwn(value, name) ? value[name] : null;
  }
  return value === null ? h("em", { class: "muted" }, "absent") : typeof value === "string" ? value : stringify(value);
}
