// JSON whose numbers keep every digit.

/** A number that a float would not give back as it was written, such as 12.50 or 9007199254740993. */
export class Exact {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
  /** The nearest float, for drawing and comparing. */
  valueOf() {
    return Number(this.text);
  }
}

// A number crosses JSON.parse and JSON.stringify as a string with this tag as its prefix, which no sender can guess.
const tag = `exact-${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
const taggedNumber = new RegExp(`"${tag}([^"]+)"`, "g");
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/**
 * Like JSON.parse, but `String(n)` of any number in the result is the text that was sent.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  const tagged = text.replace(stringOrNumber, (token) => (token[0] === '"' || String(Number(token)) === token ? token : `"${tag}${token}"`));
  if (tagged.length === text.length) return JSON.parse(text);
  return JSON.parse(tagged, (_, value) => (typeof value === "string" && value.startsWith(tag) ? new Exact(value.slice(tag.length)) : value));
}

/**
 * @param {unknown} value
 * @param {number} [indent]
 * @returns {string}
 */
export function stringify(value, indent) {
  const text = JSON.stringify(value, (_, v) => (v instanceof Exact ? tag + v.text : v), indent) ?? "";
  return text.replace(taggedNumber, "$1");
}
