// A window's result, in words.
import { h } from "../../dom.js";
import { clock, dateTime, list } from "../../format.js";
import { badge } from "../../ui.js";
import { missingBadge } from "../away.js";

/**
 * @typedef {object} Result
 * @property {string[]} key
 * @property {string} start
 * @property {string} end
 * @property {Record<string, string | null>} values exact decimals, or text
 * @property {"open" | "closed" | "sealed"} state
 * @property {boolean} settled
 * @property {number} revision
 * @property {boolean} [frozen]
 * @property {string[]} [missing]
 */
/** @typedef {{stream: string, aggregates: Record<string, string>}} Rule */

export const closedCanChange = "A closed result can still change: a late event revises it, until it is sealed.";

/** @param {string[]} key */
export function keyText(key) {
  return key.length === 0 ? "All events" : key.map((part) => part || "(empty)").join(" / ");
}

/** A key in the address is a JSON array of its parts, or its one part. @param {string | null} text @returns {string[] | undefined} */
export function readKey(text) {
  if (!text) return undefined;
  try {
    const parts = JSON.parse(text);
    return Array.isArray(parts) ? parts.map(String) : [text];
  } catch {
    return [text];
  }
}

/** A frozen result lacks the aggregates that its rule has gained since. @param {Result["values"]} values @param {string} aggregate */
export function valueOf(values, aggregate) {
  return Object.hasOwn(values, aggregate) ? values[aggregate] : null;
}

/** 2026-03-01 14:05:00 – 14:06:00 @param {Result} r */
export function spanText({ start, end }) {
  /** @type {(time: string) => string} */
  const fraction = (time) => /\.\d{1,3}/.exec(time)?.[0] ?? "";
  const isOneDay = start.slice(0, 10) === end.slice(0, 10);
  return `${dateTime(start)}${fraction(start)}\u00a0– ${isOneDay ? clock(end) : dateTime(end)}${fraction(end)}`;
}

/** How far a result can be relied on. @param {Result} r */
export function standing(r) {
  return r.settled ? r.state : "provisional";
}

/** The standing, and whose events the result may lack. @param {Result} r */
export function standingText(r) {
  return r.missing?.length ? `${standing(r)}, missing ${list(r.missing)}` : standing(r);
}

/** @param {Result} r */
export function standingBadge(r) {
  const missing = missingBadge(r.missing);
  return missing ? h("span", { class: "standing" }, stateBadge(r), " ", missing) : stateBadge(r);
}

/** @param {Result} r */
function stateBadge(r) {
  if (!r.settled) return badge("warn", "Provisional");
  if (r.frozen) return badge("idle", "Frozen");
  if (r.state === "closed") return h("span", { title: closedCanChange }, badge("ok", "Closed"));
  return r.state === "open" ? badge("info", "Open") : badge("ok", "Sealed");
}
