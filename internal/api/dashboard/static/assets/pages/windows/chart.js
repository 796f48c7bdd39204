// A bar chart of one key's results. Widths are percentages, so it fits any screen without scaling its text.
import { h, svg } from "../../dom.js";
import { clock, dateTime } from "../../format.js";
import { spanText, standing, standingText, valueOf } from "./result.js";

/** @typedef {import("./result.js").Result} Result */
/** @typedef {{explain: (result: Result, aggregate: string) => void, focus: (result: Result) => void}} Actions */

const top = 24;
const bottom = 22;
const widestBar = 7;
const plain = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** The pattern of provisional bars, which a page needs once. */
export function hatching() {
  return svg("svg", { class: "unseen", "aria-hidden": "true" },
    svg("pattern", { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" }, svg("rect", { width: 2, height: 5 })));
}

export function legend() {
  /** @param {string} name @param {string} text */
  const sample = (name, text) => h("span", null, svg("svg", { width: 12, height: 12, "aria-hidden": "true" }, svg("rect", { class: `bar ${name}`, width: 12, height: 12 })), " ", text);
  return h("footer", { class: "legend small", key: "legend" },
    sample("closed", "Closed"), sample("open", "Open: still filling"), sample("provisional", "Provisional: not settled"), h("span", null, "⋯ No events"),
    h("span", { class: "hint" }, "Choose a bar or a number to explain it. Times are UTC."));
}

/**
 * @param {Result[]} results oldest first
 * @param {string} aggregate
 * @param {number} height
 * @param {Actions} actions
 */
export function chart(results, aggregate, height, actions) {
  const texts = results.map((r) => valueOf(r.values, aggregate));
  // Floats only place the bars; every number that is shown is the result's own text.
  const numbers = texts.map((text) => (text !== null && /^-?\d{1,100}(\.\d+)?$/.test(text) ? Number(text) : null));
  if (numbers.every((n) => n === null)) return h("p", { class: "no-chart muted", style: `height: ${height}px` }, "No numbers to draw");

  const ticks = ticksFor(Math.min(0, ...numbers.map(Number)), Math.max(0, ...numbers.map(Number)), height > 200 ? 4 : 2);
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  /** @type {(n: number) => number} */
  const y = (n) => Math.round(top + ((high - n) / (high - low)) * (height - top - bottom));
  // Each result has a slot, and so has each stretch without one, however long: a true time scale would hide sparse results.
  const slots = results.flatMap((r, i) => (i > 0 && Date.parse(r.start) > Date.parse(results[i - 1].end) ? [-1, i] : [i]));
  const band = 100 / slots.length;
  const width = Math.min(band * 0.7, widestBar);

  /** @param {number} i @param {number} slot */
  function column(i, slot) {
    const [r, n] = [results[i], numbers[i]];
    const size = Math.max(2, Math.abs(y(n ?? 0) - y(0)));
    return svg("g", {
      key: r.start, class: "result", role: "button", tabindex: i === results.length - 1 ? 0 : -1,
      "aria-label": `${aggregate} ${texts[i] ?? "none"}, ${spanText(r)}, ${standingText(r)}`,
      onclick: () => actions.explain(r, aggregate), onfocus: () => actions.focus(r), onkeydown: move,
    },
    svg("rect", { class: "target", x: `${slot * band}%`, width: `${band}%`, y: top - 4, height: height - top - bottom + 8 }),
    n !== null && svg("rect", { class: `bar ${standing(r)}`, x: `${(slot + 0.5) * band - width / 2}%`, width: `${width}%`, y: n < 0 ? y(0) : y(0) - size, height: size }),
    svg("text", { class: "readout", y: 12 }, svg("tspan", null, texts[i] ?? "none"), ` · ${standingText(r)} · ${dateTime(r.start)}`));
  }

  return h("div", { class: "chart" }, svg("svg", { width: "100%", height, role: "group", "aria-label": `${aggregate} by window; the arrow keys move between windows` },
    svg("g", { class: "axis", key: "axis", "aria-hidden": "true" },
      ticks.map((t) => [svg("line", { class: t === 0 && "zero", x2: "100%", y1: y(t), y2: y(t) }), svg("text", { x: -8, y: y(t) + 4, "text-anchor": "end" }, tickText(t))]),
      slots.map((i, slot) => i < 0 && svg("text", { x: `${(slot + 0.5) * band}%`, y: y(0) - 2, "text-anchor": "middle" }, band > 3 ? "⋯" : "·")),
      timeLabels(results, band, height - 4)),
    slots.map((i, slot) => i >= 0 && column(i, slot))));
}

/** Round numbers from at most `low` to at least `high`, with zero among them. @param {number} low @param {number} high @param {number} about */
function ticksFor(low, high, about) {
  if (low === high) return [0, 1];
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((m) => m * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** @param {number} n */
function tickText(n) {
  const text = plain.format(n);
  return text.replace("-", "").length > 4 && !/^-?0\.\d{1,3}$/.test(text) ? n.toExponential(1).replace(".0e", "e").replace("+", "") : text;
}

/** @param {Result[]} results @param {number} band @param {number} y */
function timeLabels(results, band, y) {
  const [first, last] = [results[0].start, results[results.length - 1].start];
  const isOneDay = first.slice(0, 10) === last.slice(0, 10);
  if (results.length === 1) return svg("text", { x: "50%", y, "text-anchor": "middle" }, dateTime(first));
  const inset = band > 20 ? band / 2 : 0;
  return [
    svg("text", { x: `${inset}%`, y, "text-anchor": inset ? "middle" : "start" }, isOneDay ? dateTime(first) : dateTime(first).slice(0, -3)),
    svg("text", { x: `${100 - inset}%`, y, "text-anchor": inset ? "middle" : "end" }, isOneDay ? clock(last) : dateTime(last).slice(0, -3)),
  ];
}

/** A chart is one stop for the Tab key, and the arrow keys move within it. @param {KeyboardEvent & {currentTarget: SVGElement}} event */
function move(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const bar = event.currentTarget;
  const bars = /** @type {SVGElement[]} */ ([...bar.parentElement?.querySelectorAll(".result") ?? []]);
  const at = bars.indexOf(bar);
  const to = new Map([["ArrowLeft", at - 1], ["ArrowRight", at + 1], ["Home", 0], ["End", bars.length - 1]]).get(event.key);
  if (event.key === "Tab" && !event.shiftKey) bars.at(-1)?.focus();
  else if (event.key === "Enter" || event.key === " ") bar.dispatchEvent(new MouseEvent("click"));
  else if (to === undefined) return;
  else bars[to]?.focus();
  if (event.key !== "Tab") event.preventDefault();
}
