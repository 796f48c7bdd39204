// The components that pages share. A tone always comes with a shape and a word, never as a colour alone.
import { current, remember } from "./address.js";
import { h, svg } from "./dom.js";
import { sentence } from "./format.js";
import { stringify } from "./json.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {"ok" | "warn" | "bad" | "info" | "idle"} Tone */

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";
export const shapes = {
  ok: `${ring}M5.4 8.2l1.8 1.8l3.4-3.8`,
  warn: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.01",
  bad: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65h-5.2l-3.65-3.65v-5.2zM6 6l4 4M10 6l-4 4",
  info: `${ring}M8 7.5v3.5M8 5.1v.01`,
  idle: `${ring}M5.5 8h5`,
  theme: "M13.5 9.6A5.8 5.8 0 1 1 6.4 2.5a4.9 4.9 0 0 0 7.1 7.1z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l8 5l-8 5z",
};

/** @param {keyof typeof shapes} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: shapes[name] }));
}

/** @param {Tone} tone @param {Child} text */
export function badge(tone, text) {
  return h("span", { class: `badge ${tone}` }, icon(tone), text);
}

/** @param {Tone} tone @param {Child[]} text */
export function notice(tone, ...text) {
  return h("div", { class: `notice ${tone}`, key: "notice" }, icon(tone), h("div", null, text));
}

/** Shows why a call failed. @param {unknown} error */
export function problem(error) {
  const status = error instanceof Error && "status" in error ? error.status : undefined;
  const tone = status === 403 || status === 404 ? "info" : "bad";
  return h("div", { class: `notice problem ${tone}${status === 0 ? " silent" : ""}`, key: "problem" },
    icon(tone), h("div", null, sentence(error instanceof Error ? error.message : String(error))));
}

/** The empty state of a list: it says that there is nothing, and what would fill it. @param {string} title @param {Child[]} text */
export function empty(title, ...text) {
  return h("div", { class: "empty", key: "empty" }, h("h3", null, title), text.length > 0 && h("p", null, text));
}

/** @param {Child} title @param {Child} [subtitle] @param {Child[]} actions */
export function pageHead(title, subtitle, ...actions) {
  return h("div", { class: "page-head", key: "head" },
    h("div", null, h("h1", null, title), subtitle ? h("p", null, subtitle) : null),
    actions.length > 0 && h("div", { class: "row" }, actions));
}

/** The body has no padding, to suit tables; wrap other content in class "pad". @param {string} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  return h("section", { class: "card", key: title, "aria-label": title }, h("header", null, h("h2", null, title), aside), body);
}

/**
 * @template Row
 * @param {{title: string, class?: string, cell: (row: Row) => Child}[]} columns the classes "num" and "wide-only" suit a column
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 */
export function table(columns, rows, keyOf) {
  return h("div", { class: "scroll", key: "table" }, h("table", null,
    h("thead", null, h("tr", null, columns.map((c) => h("th", { class: c.class, scope: "col" }, c.title)))),
    h("tbody", null, rows.map((row) => h("tr", { key: keyOf(row) }, columns.map((c) => h("td", { class: c.class }, c.cell(row))))))));
}

/** @param {([label: string, value: Child] | false)[]} pairs */
export function facts(...pairs) {
  return h("dl", { class: "facts" }, pairs.map((pair) => pair && h("div", { key: pair[0] }, h("dt", null, pair[0]), h("dd", null, pair[1]))));
}

/** Indented JSON, with every digit. @param {unknown} value */
export function jsonBlock(value) {
  return h("pre", { class: "code" }, stringify(value, 2));
}

/** Begins the trail of a pager that was opened in the middle of its list. */
const unknownPages = "?";

/** Walks a list whose answers have `next`. Pass `pager.page` as the query's `page`. */
export class Pager {
  /** @type {string[]} */
  #trail = [];
  #name;

  /** @param {string} name the filter in the address that holds the page, so that Back, a reload and a shared link return to it */
  constructor(name) {
    this.#name = name;
    const page = current().query.get(name);
    if (!page) return;
    // A shared link has no trail, so its way back is to the first page.
    const trail = history.state?.[name];
    this.#trail = trail?.at(-1) === page ? trail : [unknownPages, page];
  }

  /** @param {string[]} trail */
  #go(trail) {
    this.#trail = trail.at(-1) === unknownPages ? [] : trail;
    remember({ [this.#name]: this.page }, { [this.#name]: this.#trail });
  }

  get page() {
    return this.#trail.at(-1) ?? "";
  }

  reset() {
    this.#go([]);
  }

  /**
   * The buttons, as a card's footer, or nothing if there is one page.
   * @param {string | null | undefined} next
   * @param {() => void} reload
   * @param {[back: string, on: string]} [labels]
   */
  controls(next, reload, labels = ["Previous", "Next"]) {
    const trail = this.#trail;
    if (!next && trail.length === 0) return null;
    // A disabled button would drop the focus on the last page.
    const button = (/** @type {string} */ label, /** @type {string[] | false} */ to) =>
      h("button", { type: "button", "aria-disabled": String(!to), onclick: () => {
        if (!to) return;
        this.#go(to);
        reload();
      } }, label);
    return h("footer", { class: "row spread pager" }, trail[0] === unknownPages ? "A later page" : `Page ${trail.length + 1}`,
      h("div", { class: "row" }, button(labels[0], trail.length > 0 && trail.slice(0, -1)), button(labels[1], next ? [...trail, next] : false)));
  }
}
