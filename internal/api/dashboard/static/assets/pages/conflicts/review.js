// One conflict: its writes side by side, and the decision.
import { href } from "../../address.js";
import { get, path, post } from "../../api.js";
import { confirmFirst } from "../../dialog.js";
import { h } from "../../dom.js";
import { ago, count, dateTime, list, plural } from "../../format.js";
import { parse, stringify } from "../../json.js";
import { live } from "../../poll.js";
import { can } from "../../session.js";
import { badge, card, jsonBlock, notice, pageHead } from "../../ui.js";
import { missingBadge } from "../away.js";
import { compare, nameOf } from "./diff.js";

/** @typedef {import("./diff.js").Write} Write */
/** @typedef {import("../../dom.js").Child} Child */
/**
 * @typedef {object} Conflict
 * @property {string} id
 * @property {string} stream
 * @property {string} key
 * @property {"open" | "resolved"} state
 * @property {string} since
 * @property {Write[]} events
 * @property {Write} [winner]
 * @property {string} [reason]
 * @property {string} [resolved_by]
 * @property {number[]} [later] indexes into events
 * @property {number[]} [decisions] likewise
 * @property {boolean} [pending]
 * @property {string[]} [waiting_for]
 * @property {string} [crossed_by]
 * @property {{value: unknown, event: Write, settled: boolean, siblings: Write[], missing?: string[]}} [current]
 */

const mostFields = 100;

/** Who or what decided a resolved conflict. @param {Conflict} c */
export function decider(c) {
  if (c.reason === "resolution") return c.resolved_by || "a person";
  if (c.reason === "terminal") return "a terminal write";
  return c.reason === "stranded" ? "the rule for stranded writes" : `the policy ${c.reason}`;
}

/** @param {HTMLElement} root @param {string} id @param {AbortSignal} signal */
export function mountReview(root, id, signal) {
  const view = h("div", { class: "stack" });
  root.append(h("div", null, h("a", { href: href(["conflicts"]) }, "← Review queue")), view);
  const reload = live(view, signal, () => get(path`/v1/conflicts/${id}`, { signal }), render);

  /** @param {Conflict} c */
  function render(c) {
    const isOpen = c.state === "open";
    const mayDecide = isOpen && !c.pending && can("write");
    const unlisted = isOpen && !c.pending ? (c.current?.siblings ?? []).filter((w) => !c.events.some((e) => isSame(e, w))) : [];
    const isNewValue = c.winner && !c.events.some((e) => isSame(e, c.winner));
    return [
      pageHead(c.key, [`${plural(c.events.length, "write")} to this key of `, h("a", { href: href(["streams", c.stream]) }, c.stream), `. The conflict arose ${ago(c.since)}.`], conflictBadge(c)),
      h("div", { role: "status", key: "outcome" },
        isCrossed(c) ? notice("warn", "Resolved by ", h("strong", null, decider(c)), ", but that was crossed by a write that did not know of it. ",
          c.crossed_by ? h("a", { href: href(["conflicts", c.crossed_by]) }, "Open the new conflict") : "The new conflict is listed once that write has settled.")
        : !isOpen ? notice("ok", "Resolved by ", h("strong", null, decider(c)), isNewValue ? ", with a new value." : ".", !holdsWinner(c) && " The key has changed since.")
        : c.pending ? notice("info", h("strong", null, `${waitText(c)}. `), "This region has a decision. The conflict leaves the queue once that has settled, unless a write has crossed it.")
        : mayDecide ? notice("info", howItArose(c), " Keep one, or enter another value.")
        : notice("idle", howItArose(c), " Your token can only read. To resolve this conflict, sign in with one that has the role write.")),
      unlisted.length > 0 && notice("warn", `The key has ${plural(unlisted.length, "more write")}, not yet settled. A decision made now leaves the conflict open.`),
      isOpen && c.current?.missing && h("div", { key: "missing" }, notice("warn", `Late writes of ${list(c.current.missing)} could still join this conflict, or cross a decision.`)),
      card("Writes", mayDecide && h("button", { type: "button", onclick: () => askForValue(c) }, "Enter another value…"),
        sideBySide(c, mayDecide ? (write) => askToKeep(c, write) : undefined)),
      isNewValue && card("New value", null, h("div", { class: "pad" }, jsonBlock(c.winner?.data))),
      (!isOpen || c.pending || c.decisions) && keyNow(c),
    ];
  }

  /** @param {Conflict} c as it was reviewed @param {() => object} decision @param {string} title @param {Child[]} content */
  function ask(c, decision, title, ...content) {
    const act = async () => {
      try {
        await post(path`/v1/conflicts/${id}/resolution`, { body: { ...decision(), seen: c.events.map((e) => e.id), seen_sources: c.events.map((e) => e.source) }, signal });
      } finally {
        reload();
      }
    };
    confirmFirst(root, { title, action: "Resolve", act, conflictText: "Your decision was not stored: the conflict changed while you were looking at it." },
      content, h("p", { class: "muted" }, "Every region takes this decision. Only a new write can change it."));
  }

  /** @param {Conflict} c @param {Write} write */
  function askToKeep(c, write) {
    ask(c, () => ({ choose: write.id, source: write.source }), `Keep the write from ${write.originregion}?`,
      h("p", null, h("strong", null, c.key), " gets the data of ", h("code", null, write.id), `, and ${plural(c.events.length - 1, "other write")} will lose.`),
      write.data !== undefined && jsonBlock(write.data));
  }

  /** @param {Conflict} c */
  function askForValue(c) {
    const field = h("textarea", { class: "mono", rows: 10, spellcheck: "false", autofocus: true }, stringify(c.events.at(-1)?.data, 2));
    ask(c, () => ({ data: readJSON(field.value) }), "Resolve with another value",
      h("label", { class: "stack tight wrap" }, `The new data of ${c.key}, in JSON`, field));
  }
}

/** @param {Conflict} c */
export function waitText({ waiting_for: regions = [] }) {
  return regions.length > 0 ? `Stored, waits for ${list(regions)}` : "Stored, waits to settle";
}

/** Until the crossing write has settled, only the key shows it. @param {Conflict} c */
function isCrossed({ crossed_by: by, current, winner }) {
  return by !== undefined || (current?.siblings ?? []).some((w) => isSame(w, winner));
}

/** @param {Conflict} c */
function conflictBadge(c) {
  if (c.state === "open") return c.pending ? badge("info", "Decided, not settled") : badge("warn", "Open");
  return isCrossed(c) ? badge("warn", "Crossed") : badge("ok", "Resolved");
}

/** @param {Conflict} c */
function howItArose({ events, later = [], decisions = [] }) {
  if (decisions.length > 0) return decisions.length === events.length ? "These decisions crossed each other." : "A decision was crossed by a write that it had not seen.";
  if (later.length > 0) return "A write marked Later knew of the conflict, but no write decides one. The others were made without knowing of each other.";
  return "Each was made without knowing of the other.";
}

/** A merge of fields can have the winner's event and other data, so the page shows the value too. @param {Conflict} c */
function holdsWinner({ current, winner }) {
  return !current || (current.siblings.length === 0 && isSame(current.event, winner));
}

/** @param {Conflict} c */
function keyNow({ current }) {
  if (!current) return card("The key now", null, h("p", { class: "pad muted" }, "It has no value: it is deleted, or its stream is no longer keyed."));
  const standing = current.siblings.length > 0 ? badge("warn", "In conflict") : current.settled ? badge("ok", "Settled") : badge("warn", "Not settled");
  return card("The key now", h("span", { class: "standing" }, standing, " ", missingBadge(current.missing)), h("div", { class: "pad" }, jsonBlock(current.value)));
}

/** @param {Conflict} c @param {Write} w @param {number} index */
function writeBadge(c, w, index) {
  if (!c.winner) return c.decisions?.includes(index) ? badge("info", "Decision") : c.later?.includes(index) && badge("info", "Later");
  if (!isSame(w, c.winner)) return badge("idle", "Lost");
  return isCrossed(c) ? badge("warn", "Crossed") : badge("ok", "Won");
}

/** @param {string} text @returns {unknown} */
function readJSON(text) {
  try {
    JSON.parse(text); // for an error that gives the place in the text as it was typed
  } catch (error) {
    throw new Error(`This is not JSON: ${error instanceof Error ? error.message : ""}`, { cause: error });
  }
  return parse(text);
}

/** @param {Write} a @param {Write | undefined} b */
function isSame(a, b) {
  return a.id === b?.id && a.source === b.source;
}

/** @param {Conflict} c @param {((write: Write) => void) | undefined} onKeep */
function sideBySide(c, onKeep) {
  const fields = compare(c.events);
  /** @param {string} key @param {Child} name @param {boolean} differs @param {Child[]} cells */
  const row = (key, name, differs, cells) => h("tr", { key, class: differs && "differs" },
    h("th", { scope: "row" }, differs && h("span", { class: "sign", role: "img", "aria-label": "differs" }, "≠"), name),
    cells.map((cell) => h("td", null, cell)));
  /** @param {Write} w */
  const keyOf = (w) => `${w.source} ${w.id}`;
  return [
    h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "The writes side by side" }, h("table", { class: "writes", style: `--writes: ${c.events.length}` },
      h("thead", null, h("tr", null, h("td"), c.events.map((w, i) => h("th", { scope: "col", key: keyOf(w) }, w.originregion, " ", writeBadge(c, w, i))))),
      h("tbody", { class: "about" },
        row("id", "Event", false, c.events.map((w) => w.type === "conflict.decided" ? w.id : h("a", { href: href(["trace", c.stream, w.id], { source: w.source }) }, w.id))),
        row("source", "Source", false, c.events.map((w) => w.source)),
        row("stamp", "Accepted", false, c.events.map((w) => `${dateTime(w.stamp ?? "")} UTC`)),
        row("type", "Type", c.events.some((w) => w.type !== c.events[0]?.type), c.events.map((w) => w.type))),
      h("tbody", { class: "mono" }, fields.slice(0, mostFields).map((f) =>
        row(f.path, nameOf(f), f.differs, f.values.map((v) => v === undefined ? h("em", { class: "muted" }, "absent") : h("div", { class: "value" }, v))))),
      onKeep && h("tfoot", null, h("tr", null, h("td"), c.events.map((w) => h("td", { key: keyOf(w) },
        h("button", { class: "primary", type: "button", "aria-label": `Keep this write, from ${w.originregion}`, onclick: () => onKeep(w) }, "Keep this"))))))),
    h("footer", { class: "small" }, `≠ marks a difference: ${count(fields.filter((f) => f.differs).length)} of ${plural(fields.length, "field")}.`,
      fields.length > mostFields && ` Only the first ${mostFields} are shown; open an event to see all of it.`),
  ];
}
