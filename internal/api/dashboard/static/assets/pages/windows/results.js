// A rule's results: small charts of some keys, or one key's chart and table.
// However many results the rule has, a refresh asks for one page of keys and one page of results for each.
import { href, remember } from "../../address.js";
import { get, path } from "../../api.js";
import { h, patch } from "../../dom.js";
import { dateTime } from "../../format.js";
import { stringify } from "../../json.js";
import { live } from "../../poll.js";
import { card, empty, notice, Pager, table } from "../../ui.js";
import { chart, hatching, legend } from "./chart.js";
import { explain } from "./explain.js";
import { omissions } from "./omissions.js";
import { closedCanChange, keyText, readKey, spanText, standingBadge, valueOf } from "./result.js";

/** @typedef {import("./result.js").Result} Result */
/** @typedef {import("../../wire.js").Omissions} Omissions */
/** @typedef {{key: string[], results: Result[], next: string, not_computed_before?: string} & Omissions} Series the latest result first */
/** @typedef {{series: Series[], next: string, missed?: Omissions}} Shown */

const keysAtOnce = 6;
const resultsAtOnce = 30;

/**
 * @param {HTMLElement} root
 * @param {{name: string, rule: import("./result.js").Rule, key: string[] | undefined}} subject all keys, or one
 * @param {import("../../address.js").Route} route
 */
export function mountResults(root, { name, rule, key }, { query, signal }) {
  const aggregates = Object.keys(rule.aggregates);
  const pager = new Pager("page");
  const view = h("div", { class: "stack" });
  const picker = h("select", { onchange: choose }, aggregates.map((a) => h("option", { value: a, selected: a === query.get("aggregate") }, a)));
  const search = h("input", { type: "search", placeholder: "Keys that begin with…", "aria-label": "Keys that begin with", value: query.get("prefix"), oninput: narrow });
  const day = h("input", { type: "date", "aria-label": "Up to the day, in UTC", max: "9998-12-31", value: query.get("day"), onchange: narrow });
  const time = h("input", { type: "time", "aria-label": "Up to the time of that day, in UTC", value: query.get("time"), onchange: narrow });
  /** @type {Shown | undefined} */
  let shown;
  /** @type {Result | undefined} */
  let focused;
  /** @type {import("./chart.js").Actions} */
  const actions = {
    explain(r, aggregate) {
      remember({ explain: r.start, of: key ? null : stringify(r.key), number: aggregate, events: null });
      explain(root, { name, rule, aggregate, key: r.key, start: r.start, shown: r }, signal);
    },
    focus(r) {
      focused = r;
    },
  };
  root.append(hatching(), h("div", { class: "row spread" }, h("label", { class: "row" }, h("span", { class: "muted" }, "Aggregate"), picker),
    h("div", { class: "row up-to" }, h("span", { class: "muted" }, "Up to (UTC)"), day, time), !key && search), view);
  /** @type {() => void} */
  const reload = live(view, signal, load, (data) => {
    shown = data;
    return render(data);
  });
  const start = query.get("explain");
  const explained = key ?? readKey(query.get("of"));
  if (explained && start) explain(root, { name, rule, aggregate: aggregates.find((a) => a === query.get("number")) ?? picker.value, key: explained, start }, signal);

  function choose() {
    remember({ key: key && stringify(key), aggregate: picker.value, prefix: search.value, day: day.value, time: time.value });
    if (shown) patch(view, render(shown));
  }

  function narrow() {
    focused = undefined;
    pager.reset();
    choose();
    reload();
  }

  /** The end of the day or minute that is chosen. Only windows that start before it are shown. */
  function before() {
    const lastMinute = Date.parse(`${day.value}T${time.value || "23:59"}Z`);
    // While a year is typed, it passes through ones that no event can have.
    return lastMinute >= 0 ? new Date(lastMinute + 60_000).toISOString() : undefined;
  }

  /** @param {string[]} of @param {string} [page] @returns {Promise<Series>} */
  async function readSeries(of, page) {
    const answer = await get(path`/v1/windows/${name}`, { query: { key: stringify(of), order: "desc", to: before(), limit: resultsAtOnce, page }, signal });
    return { ...answer, key: of, results: withFocused(answer.results) };
  }

  /** @returns {Promise<Shown>} */
  async function load() {
    if (key) return readSeries(key, pager.page).then((series) => ({ series: [series], next: series.next, missed: series }));
    /** @type {{keys: string[][], next: string}} */
    const { keys, next } = await get(path`/v1/windows/${name}/keys`, { query: { prefix: search.value, page: pager.page, limit: keysAtOnce }, signal });
    const series = await Promise.all(keys.map((k) => readSeries(k)));
    // A rule that has left out every event has no key to ask about.
    const isEmpty = keys.length === 0 && !search.value && !pager.page;
    return { series, next, missed: isEmpty ? await get(path`/v1/windows/${name}`, { query: { limit: 1 }, signal }) : series[0] };
  }

  /** Keeps the result that has the focus from being pushed out by newer ones. @param {Result[]} results */
  function withFocused(results) {
    const oldest = results.at(-1);
    const isInUse = document.activeElement?.closest(".result, .number, dialog");
    return focused && oldest && isInUse && stringify(focused.key) === stringify(oldest.key) && Date.parse(focused.start) < Date.parse(oldest.start) ? [...results, focused] : results;
  }

  /** @param {Result} r @param {string} aggregate */
  function number(r, aggregate) {
    const value = valueOf(r.values, aggregate) ?? "none";
    return h("button", { class: `number${r.settled ? "" : " provisional"}`, type: "button", title: `Explain ${aggregate}`,
      onclick: () => actions.explain(r, aggregate), onfocus: () => actions.focus(r) }, value);
  }

  /** @param {Series} s */
  function tile({ key: of, results }) {
    const latest = results.at(0);
    return h("figure", { key: stringify(of) },
      h("figcaption", null,
        h("a", { class: "clip", title: keyText(of), href: href(["windows", name], { key: stringify(of), aggregate: picker.value, day: day.value, time: time.value }) }, keyText(of)),
        latest && h("div", { class: "row spread" }, number(latest, picker.value), standingBadge(latest))),
      chart(results.toReversed(), picker.value, 140, actions));
  }

  /** @param {Result[]} results */
  function rows(results) {
    /** @param {Result} r */
    const state = (r) => [r.revision > 0 && h("span", { class: "tag" }, `revision ${r.revision}`), " ", standingBadge(r)];
    return table([
      { title: "Window (UTC)", class: "span", cell: (r) => [spanText(r), h("div", { class: "narrow-state" }, state(r))] },
      ...aggregates.map((a) => ({ title: a, class: "num", cell: (/** @type {Result} */ r) => number(r, a) })),
      { title: "State", class: "num wide-only", cell: state },
    ], results, (r) => r.start);
  }

  /** @param {Shown} data */
  function render({ series, next, missed }) {
    const first = series.at(0);
    const gap = first?.not_computed_before && notice("info", `Windows before ${dateTime(first.not_computed_before)} UTC are absent or frozen: their events were past retention when the rule was applied.`);
    const notices = [omissions(missed, name), gap];
    const caveat = series.some((s) => s.results.some((r) => r.state === "closed")) && h("p", { class: "muted small caveat", key: "caveat" }, closedCanChange);
    if (!first || (key && first.results.length === 0)) {
      return [notices, card("Results", null, search.value ? empty("No key begins with that")
        : first && before() ? empty("No result starts by then", "Choose a later day, or clear it.")
        : empty("No results yet", "The first appears when the rule counts an event", key ? " with this key" : "", " of ", h("a", { href: href(["streams", rule.stream]) }, rule.stream), "."),
      pager.controls(next, reload))];
    }
    const definition = h("code", { class: "muted wrap" }, rule.aggregates[picker.value]);
    if (!key) return [notices, card("Results", definition, h("div", { class: "tiles" }, series.map(tile)), legend(), pager.controls(next, reload, ["Previous keys", "More keys"])), caveat];
    return [notices,
      card("Results", definition, h("div", { class: "pad" }, chart(first.results.toReversed(), picker.value, 240, actions)), legend(), pager.controls(next, reload, ["Newer", "Older"])),
      caveat,
      card("Table", h("span", { class: "muted small" }, "Newest first"), rows(first.results))];
  }
}
