// The way from sources, through streams and rules, to sinks and webhooks.
/// <reference lib="es2024.collection" />
import { remember } from "../address.js";
import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { count } from "../format.js";
import { live } from "../poll.js";
import { isLimited } from "../session.js";
import { card, empty, notice, pageHead, table } from "../ui.js";
import { drawing, kindOf, pageOf } from "./flow/drawing.js";
import { lineage } from "./flow/layout.js";

/** @typedef {import("./flow/drawing.js").Flow} Flow */
/** @typedef {import("./flow/drawing.js").FlowNode} FlowNode */

const mostNodes = 150;
const byInterest = ["source", "sink", "webhook", "saga", "window", "join", "conflicts", "stream"];

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
export function mount(root, { query, signal }) {
  /** @type {Flow | undefined} */
  let flow;
  let highlighted = "";
  let asList = query.has("view") ? query.get("view") === "list" : matchMedia("(max-width: 640px)").matches;
  const search = h("input", { type: "search", placeholder: "Find a stream or rule…", "aria-label": "Find a stream or rule", value: query.get("find"), oninput: choose });
  const view = h("div", { class: "stack" });
  root.append(pageHead("Flow", "From this region's sources, through streams and the rules in force, to its sinks and webhooks.", search), view);
  live(view, signal, () => get("/v1/flow", { signal }), (/** @type {Flow} */ answer) => {
    flow = answer;
    return render(answer);
  }, 5000);

  function redraw() {
    if (flow) patch(view, render(flow));
  }

  function choose() {
    remember({ find: search.value, view: asList ? "list" : "drawing" });
    redraw();
  }

  /** @param {string} id */
  function highlight(id) {
    highlighted = id;
    // A node that is being removed loses the focus in the middle of a redraw.
    requestAnimationFrame(redraw);
  }

  /** @param {Flow} all */
  function render(all) {
    if (all.nodes.length === 0) {
      return h("div", { class: "card" }, isLimited() ? empty("Your token sees no flow", "It has only some streams, and what uses others is hidden.")
        : empty("Nothing flows yet", "Apply rules with ", h("code", null, "replicator apply"), ", or give this region a source, a sink or a webhook."));
    }
    const { shown, found } = select(all, search.value.trim().toLowerCase());
    /** @param {string} label @param {boolean} isList */
    const toggle = (label, isList) => h("button", { type: "button", "aria-pressed": String(asList === isList), onclick: () => {
      asList = isList;
      choose();
    } }, label);
    return [
      found > shown.nodes.length && notice("info", `Showing ${shown.nodes.length} of ${count(found)} streams, rules and topics. Find one by name to see what feeds it and what it feeds.`),
      card("Paths", h("div", { class: "row" }, toggle("Drawing", false), toggle("List", true)),
        found === 0 ? empty("Nothing has such a name") : asList ? listing(shown) : drawing(shown, highlighted, highlight),
        found > 0 && !asList && h("footer", { class: "small" }, "Events pass along the arrows. A dashed line leads back too, as with a saga's commands and their answers.")),
    ];
  }
}

/** Keeps the nodes whose names have the text, with their lineage, up to the limit. @param {Flow} flow @param {string} text */
function select({ nodes, edges }, text) {
  const wanted = lineage(nodes.filter((n) => n.name.toLowerCase().includes(text)).map((n) => n.id), edges);
  const entering = Map.groupBy(edges, (e) => e.to);
  const leaving = Map.groupBy(edges, (e) => e.from);
  /** @type {Set<string>} */
  const kept = new Set();
  // A rule is shown with all its streams or not at all.
  for (const n of nodes.filter(({ id }) => wanted.has(id)).sort((a, b) => byInterest.indexOf(a.kind) - byInterest.indexOf(b.kind))) {
    const around = n.kind === "stream" ? [] : [...entering.get(n.id) ?? [], ...leaving.get(n.id) ?? []].flatMap((e) => [e.from, e.to]);
    const added = new Set([n.id, ...around].filter((id) => wanted.has(id) && !kept.has(id)));
    if (kept.size + added.size > mostNodes) break;
    for (const id of added) kept.add(id);
  }
  return { found: wanted.size, shown: { nodes: nodes.filter((n) => kept.has(n.id)), edges: edges.filter((e) => kept.has(e.from) && kept.has(e.to)) } };
}

/** The same as the drawing, for a small screen or a screen reader. @param {Flow} flow */
function listing({ nodes, edges }) {
  const byId = new Map(nodes.map((n) => [n.id, n]));
  const leaving = Map.groupBy(edges, (e) => e.from);
  /** @param {FlowNode | undefined} n @param {string} [label] */
  const link = (n, label) => n && h("div", { class: "flow-item" }, h("a", { href: pageOf(n) }, n.name), " ", h("span", { class: "muted small" }, kindOf(n), label && ` (${label})`));
  /** @param {FlowNode} n */
  const stage = (n) => (n.kind === "source" ? 0 : n.derived ? 3 : n.kind === "stream" ? 1 : 2);
  const fed = new Set(edges.map((e) => e.to));
  return table([
    { title: "From", class: "wrap", cell: (n) => link(n) },
    { title: "To", class: "wrap", cell: (n) => leaving.get(n.id)?.map((e) => link(byId.get(e.to), e.label)) ?? h("span", { class: "muted" }, "nothing") },
  ], nodes.filter((n) => leaving.has(n.id) || !fed.has(n.id)).sort((a, b) => stage(a) - stage(b)), (n) => n.id);
}
