// Numbers and times in words. Times are in UTC, like the logs that they are compared with.

/** @typedef {number | import("./json.js").Exact} Numeric */

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** 12,345 @param {Numeric} n */
export function count(n) {
  return whole.format(Number(n));
}

/** 12.3K @param {Numeric} n */
export function compact(n) {
  return short.format(Number(n));
}

/** 1 event, 2 events @param {Numeric} n @param {string} one @param {string} [many] */
export function plural(n, one, many = `${one}s`) {
  return `${count(n)} ${Number(n) === 1 ? one : many}`;
}

/** 0.4/s, 1,250/s @param {Numeric} perSecond */
export function rate(perSecond) {
  const n = Number(perSecond);
  return `${n >= 0.05 && n < 9.95 ? n.toFixed(1) : count(n)}/s`;
}

/** 40 ms, 4.2 s, 3 min 5 s, 2 h 10 min, 3 d 4 h @param {Numeric} seconds */
export function duration(seconds) {
  const s = Math.max(0, Number(seconds));
  if (s === 0) return "0\u00a0s";
  if (s < 0.9995) return `${Math.max(1, Math.round(s * 1000))}\u00a0ms`;
  if (s < 9.95) return `${Number(s.toFixed(1))}\u00a0s`;
  const n = Math.round(s);
  if (n < 60) return `${n}\u00a0s`;
  if (n < 3600) return twoUnits(n, 60, "min", "s");
  if (n < 86400) return twoUnits(Math.floor(n / 60), 60, "h", "min");
  return twoUnits(Math.floor(n / 3600), 24, "d", "h");
}

/** @param {number} n @param {number} per @param {string} large @param {string} small */
function twoUnits(n, per, large, small) {
  return `${count(Math.floor(n / per))}\u00a0${large}${n % per ? `\u00a0${n % per}\u00a0${small}` : ""}`;
}

let skewMs = 0;

/** Makes `since` and `ago` count by the node's clock, if the browser's is far from it. @param {string | null} date an HTTP date */
export function trustClock(date) {
  const skew = Date.parse(date ?? "") + 500 - Date.now();
  skewMs = Math.abs(skew) > 3000 ? skew : 0;
}

/** The node's time, in milliseconds. */
export function now() {
  return Date.now() + skewMs;
}

/** The seconds from `time` to now. @param {string | number} time */
export function since(time) {
  return Math.max(0, (now() - new Date(time).getTime()) / 1000);
}

/** just now, 3 min 5 s ago @param {string | number} time */
export function ago(time) {
  const s = since(time);
  return s < 1 ? "just now" : `${duration(Math.round(s))} ago`;
}

/** 2026-03-01 14:05:09 @param {string | number} time */
export function dateTime(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : date.toISOString().slice(0, -5).replace("T", " ");
}

/** 14:05:09 @param {string | number} time */
export function clock(time) {
  return dateTime(time).slice(-8);
}

/** a, b and c; beyond `most`, a, b and 5 more @param {string[]} names @param {number} [most] */
export function list(names, most = 3) {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** Begins a message of the API with a capital, and ends it with a full stop. @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}
