// Places a directed graph in columns, left to right. Parts that do not touch go one under another.
/// <reference lib="es2024.collection" />

/** @typedef {{from: string, to: string}} Edge */
/** @typedef {{x: number, y: number}} Point */
/**
 * A line between two boxes, whose points run left to right.
 * @typedef {{left: string, right: string, forward: boolean, backward: boolean, points: Point[]}} Line
 */
/** @typedef {{column: number, y: number, height: number, before: Slot[], after: Slot[]}} Slot */

export const box = { width: 158, height: 48 };
const columnGap = 40;
const rowGap = 14;
const partGap = 32;
const sweeps = 4;

/**
 * @param {string[]} ids
 * @param {Edge[]} edges Those with an end that is not in ids are left out.
 * @returns {{places: Map<string, Point>, lines: Line[], width: number, height: number}}
 */
export function layOut(ids, edges) {
  const known = new Set(ids);
  const drawn = edges.filter((e) => e.from !== e.to && known.has(e.from) && known.has(e.to));
  /** @type {Map<string, Point>} */
  const places = new Map();
  /** @type {Line[]} */
  const lines = [];
  let width = 0;
  let top = 0;
  for (const part of partsOf(ids, drawn)) {
    const inPart = new Set(part);
    const size = placePart(part, drawn.filter((e) => inPart.has(e.from)), top, places, lines);
    width = Math.max(width, size.width);
    top += size.height + partGap;
  }
  return { places, lines, width, height: Math.max(0, top - partGap) };
}

/**
 * Returns the starts and all that the edges lead to from them, nearest first.
 * @param {string[]} starts
 * @param {Map<string, Edge[]>} leaving
 * @returns {Set<string>}
 */
function reach(starts, leaving) {
  const seen = new Set(starts);
  for (const id of seen) for (const e of leaving.get(id) ?? []) seen.add(e.to);
  return seen;
}

/** @type {(edges: Edge[]) => Map<string, Edge[]>} */
const byStart = (edges) => Map.groupBy(edges, (e) => e.from);
/** @type {(edges: Edge[]) => Edge[]} */
const reversed = (edges) => edges.map((e) => ({ from: e.to, to: e.from }));

/**
 * Returns the given nodes, what feeds them and what they feed.
 * @param {string[]} ids
 * @param {Edge[]} edges
 * @returns {Set<string>}
 */
export function lineage(ids, edges) {
  return new Set([...reach(ids, byStart(edges)), ...reach(ids, byStart(reversed(edges)))]);
}

/**
 * Returns the connected parts, largest first.
 * @param {string[]} ids
 * @param {Edge[]} edges
 * @returns {string[][]}
 */
function partsOf(ids, edges) {
  const touching = byStart([...edges, ...reversed(edges)]);
  const left = new Set(ids);
  const parts = [];
  for (const id of left) {
    const part = [...reach([id], touching)].filter((other) => left.has(other));
    for (const other of part) left.delete(other);
    parts.push(part);
  }
  return parts.sort((a, b) => b.length - a.length);
}

/**
 * Orders nodes so that only an edge which closes a cycle points backward.
 * @param {string[]} ids
 * @param {Edge[]} edges
 * @returns {string[]}
 */
function inFlowOrder(ids, edges) {
  const leaving = byStart(edges);
  const fed = new Set(edges.map((e) => e.to));
  const seen = new Set();
  /** @type {string[]} */
  const finished = [];
  /** @type {(id: string) => void} */
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const e of leaving.get(id) ?? []) visit(e.to);
    finished.push(id);
  };
  [...ids.filter((id) => !fed.has(id)), ...ids].forEach(visit);
  return finished.reverse();
}

/**
 * Makes one line of the edges between two nodes, in order of their left ends.
 * @param {string[]} ids
 * @param {Edge[]} edges
 * @returns {Line[]}
 */
function linesOf(ids, edges) {
  const order = new Map(inFlowOrder(ids, edges).map((id, i) => [id, i]));
  /** @type {(id: string) => number} */
  const rank = (id) => order.get(id) ?? 0;
  /** @type {Map<string, Line>} */
  const lines = new Map();
  for (const { from, to } of edges) {
    const forward = rank(from) < rank(to);
    const [left, right] = forward ? [from, to] : [to, from];
    const pair = `${rank(left)} ${rank(right)}`;
    const line = lines.get(pair) ?? { left, right, forward: false, backward: false, points: [] };
    line[forward ? "forward" : "backward"] = true;
    lines.set(pair, line);
  }
  return [...lines.values()].sort((a, b) => rank(a.left) - rank(b.left));
}

/**
 * @param {string[]} ids
 * @param {Edge[]} edges
 * @param {number} top
 * @param {Map<string, Point>} places Gets each node's top left corner.
 * @param {Line[]} allLines Gets the lines.
 * @returns {{width: number, height: number}}
 */
function placePart(ids, edges, top, places, allLines) {
  /** @type {(column: number, height: number) => Slot} */
  const slotIn = (column, height) => ({ column, height, y: 0, before: [], after: [] });
  const nodes = new Map(ids.map((id) => [id, slotIn(0, box.height)]));
  /** @type {(id: string) => Slot} */
  const node = (id) => /** @type {Slot} */ (nodes.get(id));
  const lines = linesOf(ids, edges);
  for (const l of lines) node(l.right).column = Math.max(node(l.right).column, node(l.left).column + 1);

  // A line gets a thin slot in each column that it crosses, so that it never runs behind a box.
  const routes = lines.map((l) => {
    const route = [node(l.left)];
    for (let c = route[0].column + 1; c < node(l.right).column; c++) route.push(slotIn(c, 0));
    route.push(node(l.right));
    route.slice(1).forEach((slot, i) => {
      slot.before.push(route[i]);
      route[i].after.push(slot);
    });
    return route;
  });
  const slots = [...new Set([...nodes.values(), ...routes.flat()])];
  const columns = [...Map.groupBy(slots, (s) => s.column)].sort(([a], [b]) => a - b).map(([, column]) => column);
  for (let i = 0; i < sweeps; i++) {
    for (const column of columns.toReversed()) align(column, "after");
    for (const column of columns) align(column, "before");
  }

  const shift = top - Math.min(...slots.map((s) => s.y - s.height / 2));
  /** @type {(slot: Slot) => number} */
  const leftOf = (slot) => slot.column * (box.width + columnGap);
  for (const [id, slot] of nodes) places.set(id, { x: leftOf(slot), y: slot.y + shift - box.height / 2 });
  lines.forEach((line, i) => {
    line.points = routes[i].flatMap((s) => [0, box.width].map((dx) => ({ x: leftOf(s) + dx, y: s.y + shift }))).slice(1, -1);
    allLines.push(line);
  });
  return {
    width: columns.length * (box.width + columnGap) - columnGap,
    height: Math.max(...slots.map((s) => s.y + s.height / 2)) + shift - top,
  };
}

/**
 * Moves a column's slots as near to their neighbours on one side as they can be without overlapping.
 * @param {Slot[]} column
 * @param {"before" | "after"} side
 */
function align(column, side) {
  for (const slot of column) {
    if (slot[side].length > 0) slot.y = slot[side].reduce((sum, other) => sum + other.y, 0) / slot[side].length;
  }
  column.sort((a, b) => a.y - b.y);
  let floor = -Infinity;
  let pushed = 0;
  for (const slot of column) {
    const y = Math.max(slot.y, floor + slot.height / 2);
    pushed += y - slot.y;
    slot.y = y;
    floor = y + slot.height / 2 + rowGap;
  }
  for (const slot of column) slot.y -= pushed / column.length;
}
