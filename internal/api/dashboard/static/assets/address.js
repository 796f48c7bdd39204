// Reads and writes the address's fragment, which names a page and its filters.

/**
 * What a page's `mount(root, route)` is given. `root` is its own, and stacks its children.
 * @typedef {object} Route
 * @property {string[]} parts what follows the page's name, decoded: ["a", "b"] for #/sagas/a/b
 * @property {URLSearchParams} query what follows "?" in the fragment
 * @property {AbortSignal} signal aborts when the page is left
 */

/**
 * The link to a page: href(["trace", stream, id], {source}).
 * @param {string[]} parts
 * @param {Record<string, string | null | undefined>} [query] empty values are left out
 */
export function href(parts, query = {}) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return `#/${parts.map(encodeURIComponent).join("/")}${search.size > 0 ? `?${search}` : ""}`;
}

/**
 * Changes some of a page's filters in the address, so that it can be shared, without mounting the page again.
 * @param {Record<string, string | null | undefined>} changes
 * @param {object} [state] kept with this entry of the history, for what is too long for an address
 */
export function remember(changes, state) {
  const { name, parts, query } = current();
  history.replaceState({ ...history.state, ...state }, "", href([name, ...parts], { ...Object.fromEntries(query), ...changes }));
}

/** The page that the address names. */
export function current() {
  const [where = "", ...search] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, ...parts] = where.replace(/\/$/, "").split("/").map(decode);
  return { name: name || "overview", parts, query: new URLSearchParams(search.join("?")) };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
