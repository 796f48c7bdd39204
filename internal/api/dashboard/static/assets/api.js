// Calls the node that served the page.
import { parse, stringify } from "./json.js";
import { signOut, token } from "./session.js";

const defaultTimeoutMs = 15_000;

/** A call that failed. `status` is 0 if no answer came. */
export class ApiError extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | null | undefined | string[]>} [query] empty values are left out
 * @property {unknown} [body] sent as JSON
 * @property {AbortSignal} [signal]
 * @property {number} [timeoutMs]
 * @property {(headers: Headers) => void} [onHeaders]
 */

/**
 * A tag for paths that escapes each value: path`/v1/windows/${name}`.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** @param {string} where @param {Options} [options] */
export function get(where, options) {
  return call("GET", where, options);
}

/** @param {string} where @param {Options} [options] */
export function post(where, options) {
  return call("POST", where, options);
}

/**
 * @param {string} method
 * @param {string} where
 * @param {Options} [options]
 * @returns {Promise<any>} the answer, as `parse` gives it
 */
async function call(method, where, { query = {}, body, signal, timeoutMs = defaultTimeoutMs, onHeaders } = {}) {
  // A browser resolves such a part even if it is escaped, and would ask for something else.
  if (/\/\.\.?(\/|$)/.test(where)) throw new ApiError(400, "A browser cannot ask for the name “.” or “..”. Use the command line.");
  // Relative to the page, so that it works behind a proxy that adds a prefix.
  const url = new URL(`.${where}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || value === null || value === "") continue;
    for (const one of [value].flat()) url.searchParams.append(name, String(one));
  }
  const headers = new Headers({ Accept: "application/json" });
  const sent = token();
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const timeout = AbortSignal.timeout(timeoutMs);

  let response, text;
  try {
    response = await fetch(url, { method, headers, body: body === undefined ? null : stringify(body), signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(0, "The node does not answer.");
  }
  signal?.throwIfAborted();
  if (response.status === 401 && sent === token()) signOut(sent ? "This node does not accept that token." : "");
  if (!response.ok) throw new ApiError(response.status, detailOf(text) ?? `The answer was HTTP ${response.status}.`);
  onHeaders?.(response.headers);
  try {
    return text ? parse(text) : {};
  } catch {
    throw new ApiError(response.status, "The answer is not JSON. A proxy may have answered in the node's place.");
  }
}

/** @param {string} text @returns {string | undefined} */
function detailOf(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return undefined;
  }
}
