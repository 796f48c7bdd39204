// One conflict: its writes side by side, and the decision.
import { href } from "../../address.js";
import { get, path, post } from "../../api.js";
import { confirmFirst } from "../../dialog.js";
import { h } from "../../dom.js";
import { ago, count, dateTime, list, plural } from "../../format.js";
import { parse, stringify } from "../../json.js";
import { live } from "../../poll.js";
import { can } from "../../session.js";
import { node } from "../../status.js";
import { badge, card, jsonBlock, notice, pageHead } from "../../ui.js";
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
  /** How many writes the decision made here covered. A write that enters the conflict later needs another decision. */
  let decidedOver = 0;
  const reload = live(view, signal, () => get(path`/v1/conflicts/${id}`, { signal }), render);

  /** @param {Conflict} c */
  function render(c) {
    const isOpen = c.state === "open";
    const isPending = isOpen && decidedOver === c.events.length;
    const mayDecide = isOpen && !isPending && can("write");
    const waitingFor = node.status?.waiting_for ?? [];
    const isNewValue = c.winner && !c.events.some((e) => isSame(e, c.winner));
    return [
      pageHead(c.key, [`${plural(c.events.length, "write")} to this key of `, h("a", { href: href(["streams", c.stream]) }, c.stream), ` crossed ${ago(c.since)}.`],
        isOpen ? badge("warn", "Open") : badge("ok", "Resolved")),
      h("div", { role: "status", key: "outcome" },
        !isOpen ? notice("ok", "Resolved by ", h("strong", null, decider(c)), isNewValue ? ", with a new value." : ".")
        : isPending ? notice("info", "Your decision is stored, and the key shows it in this region. The conflict leaves the queue once it has settled",
          waitingFor.length > 0 ? `, which waits for ${list(waitingFor)}.` : ".")
        : mayDecide ? notice("info", "Each was made without knowing of the other. Keep one, or enter another value.")
        : notice("idle", "Your token can only read. To resolve this conflict, sign in with one that has the role write.")),
      card("Writes", mayDecide && h("button", { type: "button", onclick: () => askForValue(c) }, "Enter another value…"),
        sideBySide(c, mayDecide ? (write) => askToKeep(c, write) : undefined)),
      isNewValue && card("New value", null, h("div", { class: "pad" }, jsonBlock(c.winner?.data))),
    ];
  }

  /** @param {Conflict} c as it was reviewed @param {() => object} decision @param {string} title @param {Child[]} content */
  function ask(c, decision, title, ...content) {
    const act = async () => {
      try {
        await post(path`/v1/conflicts/${id}/resolution`, { body: { ...decision(), seen: c.events.map((e) => e.id) }, signal });
        decidedOver = c.events.length;
      } finally {
        reload();
      }
    };
    confirmFirst(root, { title, action: "Resolve", act, conflictText: "Your decision was not stored: the conflict changed while you were looking at it." },
      content, h("p", { class: "muted" }, "Every region takes this decision. Only a new write can change it."));
  }

  /** @param {Conflict} c @param {Write} write */
  function askToKeep(c, write) {
    ask(c, () => ({ choose: write.id }), `Keep the write from ${write.originregion}?`,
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
      h("thead", null, h("tr", null, h("td"), c.events.map((w) => h("th", { scope: "col", key: keyOf(w) },
        w.originregion, " ", c.winner && (isSame(w, c.winner) ? badge("ok", "Won") : badge("idle", "Lost")))))),
      h("tbody", { class: "about" },
        row("id", "Event", false, c.events.map((w) => w.type === "conflict.decided" ? w.id : h("a", { href: href(["trace", c.stream, w.id], { source: w.source }) }, w.id))),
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
