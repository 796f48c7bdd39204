// Draws the flow: boxes that are links, over lines in SVG.
/// <reference lib="es2024.collection" />
import { href } from "../../address.js";
import { h, svg } from "../../dom.js";
import { box, layOut } from "./layout.js";

/** @typedef {{id: string, kind: string, name: string, detail?: string, derived?: boolean}} FlowNode */
/** @typedef {{from: string, to: string, label?: string}} FlowEdge */
/** @typedef {{nodes: FlowNode[], edges: FlowEdge[]}} Flow */

const mostLinesToOneEnd = 6;

/** @param {FlowNode} n */
export function kindOf(n) {
  return [n.derived ? "derived stream" : n.kind, n.detail].filter(Boolean).join(" · ");
}

/** Drops the prefix of a Pulsar topic's name, which is too long for a box and the same for most topics. @param {FlowNode} n */
function shortName({ name }) {
  return name.slice(name.lastIndexOf("/") + 1);
}

/** The page that shows a node. For a topic or a webhook that is the overview, which lists its queue. @param {FlowNode} n */
export function pageOf({ kind, name }) {
  if (kind === "stream") return href(["streams", name]);
  if (kind === "window" || kind === "join") return href(["windows", name]);
  if (kind === "saga") return href(["sagas", name]);
  return kind === "conflicts" ? href(["conflicts"], { stream: name }) : "#/";
}

/**
 * @param {Flow} flow
 * @param {string} highlighted the id of the node whose lines stand out, if any
 * @param {(id: string) => void} onHighlight
 */
export function drawing(flow, highlighted, onHighlight) {
  const { nodes, edges } = withoutFunnels(flow);
  const { places, lines, width, height } = layOut(nodes.map((n) => n.id), edges);
  const byId = new Map(nodes.map((n) => [n.id, n]));
  const arrow = "url(#flow-arrow)";
  return h("div", { class: "scroll pad", key: "drawing" }, h("div", { class: "flow", style: `width: ${width}px; height: ${height}px` },
    svg("svg", { width, height, "aria-hidden": "true" },
      svg("marker", { id: "flow-arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto-start-reverse" },
        svg("path", { d: "M0 0L8 4L0 8z" })),
      lines.map((line) => svg("path", {
        class: `line${line.backward ? " back" : ""}${line.left === highlighted || line.right === highlighted ? " lit" : ""}`,
        d: curve(line), "marker-end": line.forward && arrow, "marker-start": line.backward && arrow,
      }))),
    [...places].map(([id, { x, y }]) => {
      const n = /** @type {FlowNode} */ (byId.get(id));
      const highlight = () => onHighlight(id);
      const dim = () => onHighlight("");
      return h("a", {
        key: id, class: `node ${n.kind}`, href: pageOf(n), title: `${n.name} (${kindOf(n)})`,
        style: `left: ${x}px; top: ${y}px; width: ${box.width}px; height: ${box.height}px`,
        onfocus: highlight, onpointerenter: highlight, onblur: dim, onpointerleave: dim,
      }, h("span", { class: "clip kind" }, kindOf(n)), h("span", { class: "clip" }, shortName(n)));
    })));
}

/**
 * Repeats a node that many lines end in, such as sys.conflicts, at the end of each. Drawn once, it would tie all of them in one knot.
 * @param {Flow} flow
 * @returns {Flow}
 */
function withoutFunnels({ nodes, edges }) {
  const starts = new Set(edges.map((e) => e.from));
  const funnels = new Map([...Map.groupBy(edges, (e) => e.to)].filter(([id, entering]) => !starts.has(id) && entering.length > mostLinesToOneEnd));
  /** @param {FlowEdge} e */
  const endOf = (e) => (funnels.has(e.to) ? `${e.to} after ${e.from}` : e.to);
  return {
    nodes: nodes.flatMap((n) => funnels.get(n.id)?.map((e) => ({ ...n, id: endOf(e) })) ?? [n]),
    edges: edges.map((e) => ({ ...e, to: endOf(e) })),
  };
}

/** A line is level where it meets a box, so that its arrow points straight at it. @param {import("./layout.js").Line} line */
function curve({ points, backward }) {
  const level = 8;
  // The ends of a line that leads back are offset, or its arrow would seem to belong to the other lines there too.
  const ends = points.map((p, i) => (backward && (i === 0 || i === points.length - 1) ? { x: p.x, y: p.y + 12 } : p));
  return ends.map((p, i) => {
    const before = ends[i - 1];
    if (!before) return `M${p.x} ${p.y}`;
    const middle = (before.x + p.x) / 2;
    return `h${level}C${middle} ${before.y} ${middle} ${p.y} ${p.x - level} ${p.y}h${level}`;
  }).join("");
}
