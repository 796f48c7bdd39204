// The review queue, and the conflicts that have been decided.
import { href } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, dateTime, list } from "../format.js";
import { live } from "../poll.js";
import { isLimited } from "../session.js";
import { badge, card, empty, pageHead, Pager, table } from "../ui.js";
import { compare, nameOf } from "./conflicts/diff.js";
import { decider, mountReview, waitText } from "./conflicts/review.js";

/** @typedef {import("./conflicts/review.js").Conflict} Conflict */

const pageSize = 25;

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
export function mount(root, { parts: [id], query, signal }) {
  if (id) {
    mountReview(root, id, signal);
    return;
  }
  const state = query.get("state") === "resolved" ? "resolved" : "open";
  const stream = query.get("stream");
  const pager = new Pager("page");
  const view = h("div", { class: "stack" });
  /** @param {string} to @param {string} label */
  const tab = (to, label) => h("a", { class: "button", href: href(["conflicts"], { state: to, stream }), "aria-current": to === state && "true" }, label);
  root.append(
    pageHead("Conflicts", stream ? [`Only those of ${stream}. `, h("a", { href: href(["conflicts"], { state }) }, "Show every stream")]
      : "Writes to one key that regions took without knowing of each other.", tab("open", "Open"), tab("resolved", "Resolved")),
    view);

  /** @type {() => void} */
  const reload = live(view, signal, () => get("/v1/conflicts", { query: { state, stream, page: pager.page, limit: pageSize }, signal }), render);

  /** @param {{conflicts: Conflict[], next: string}} answer */
  function render({ conflicts, next }) {
    const isOpen = state === "open";
    const nothing = pager.page ? empty("None are left on this page")
      : stream ? empty(`No ${state} conflict in ${stream}`)
      : isLimited() ? empty(`No ${state} conflict in your token's streams`, "Other streams may have some.")
      : isOpen ? empty("Nothing to review", "A conflict waits here when two regions write one key of a stream whose policy is ", h("code", null, "manual"), ".")
      : empty("No conflict has been resolved", "Those that a policy or a person decides are listed here for as long as events are retained.");
    return card(isOpen ? "Review queue" : "Resolved", conflicts.length > 1 && h("span", { class: "muted small" }, "Oldest first"),
      conflicts.length === 0 ? nothing : queue(conflicts, isOpen), pager.controls(next, reload));
  }
}

/** @param {Conflict[]} conflicts @param {boolean} isOpen */
function queue(conflicts, isOpen) {
  return table([
    { title: "Key", class: "wrap", cell: (c) => [h("a", { href: href(["conflicts", c.id]) }, c.key), h("div", { class: "muted small" }, c.stream)] },
    { title: "Written in", class: "wide-only", cell: (c) => list([...new Set(c.events.map((e) => e.originregion ?? ""))]) },
    { title: "Differs in", class: "wide-only wrap", cell: differences },
    ...isOpen ? [
      { title: "Opened", class: "nowrap", cell: (/** @type {Conflict} */ c) => ago(c.since) },
      { title: "", class: "num", cell: (/** @type {Conflict} */ c) => c.pending ? badge("info", waitText(c))
        : h("a", { class: "button", href: href(["conflicts", c.id]), "aria-label": `Review ${c.key}` }, "Review") },
    ] : [
      { title: "Resolved by", class: "wrap", cell: decider },
      { title: "Opened (UTC)", cell: (/** @type {Conflict} */ c) => dateTime(c.since) },
    ],
  ], conflicts, (c) => c.id);
}

/** @param {Conflict} c */
function differences(c) {
  const names = compare(c.events).filter((f) => f.differs).map(nameOf);
  if (c.events.some((e) => e.type !== c.events[0]?.type)) names.unshift("type");
  return names.length > 0 ? list(names) : h("span", { class: "muted" }, "nothing");
}
