// Lines up the data of several writes, field by field.
import { Exact, stringify } from "../../json.js";

/** @typedef {import("../../wire.js").CloudEvent & {data_base64?: string}} Write */
/** @typedef {{path: string, values: (string | undefined)[], differs: boolean}} Field each value is JSON, or absent */

/**
 * Returns every field that any of the writes has, those that differ first.
 * @param {Write[]} writes
 * @returns {Field[]}
 */
export function compare(writes) {
  const flat = writes.map((w) => new Map([...leaves("data", w.data), ...leaves("data_base64", w.data_base64)]));
  return [...new Set(flat.flatMap((fields) => [...fields.keys()]))].map((path) => {
    const values = flat.map((fields) => fields.get(path));
    return { path, values, differs: values.some((v) => v !== values[0]) };
  }).sort((a, b) => Number(b.differs) - Number(a.differs));
}

/**
 * Paths are spelled as in the rules, so that the field "a.b" is not taken for b within a.
 * @param {string} path
 * @param {unknown} value
 * @returns {[path: string, json: string][]}
 */
function leaves(path, value) {
  if (value === undefined) return [];
  const entries = typeof value === "object" && value !== null && !(value instanceof Exact) ? Object.entries(value) : [];
  if (entries.length === 0) return [[path, stringify(value)]];
  return entries.flatMap(([name, inner]) => {
    const step = Array.isArray(value) ? `[${name}]` : /^[A-Za-z_]\w*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
    return leaves(path + step, inner);
  });
}

/** A field's path without the leading "data.". @param {Field} field */
export function nameOf(field) {
  return field.path.replace(/^data\./, "");
}
