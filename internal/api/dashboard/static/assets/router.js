// Shows the page that the address's fragment names.
import { h } from "./dom.js";
import { empty, notice } from "./ui.js";

/**
 * What a page's `mount(root, route)` is given. `root` is its own, and stacks its children.
 * @typedef {object} Route
 * @property {string[]} parts what follows the page's name, decoded: ["a", "b"] for #/sagas/a/b
 * @property {URLSearchParams} query what follows "?" in the fragment
 * @property {AbortSignal} signal aborts when the page is left
 */

/**
 * Each page has the module pages/NAME.js and the style sheet pages/NAME.css.
 * @type {Record<string, {title: string, load: () => Promise<{mount: (root: HTMLElement, route: Route) => unknown}>}>}
 */
export const pages = {
  overview: { title: "Overview", load: () => import("./pages/overview.js") },
  streams: { title: "Streams", load: () => import("./pages/streams.js") },
  windows: { title: "Windows", load: () => import("./pages/windows.js") },
  conflicts: { title: "Conflicts", load: () => import("./pages/conflicts.js") },
  sagas: { title: "Sagas", load: () => import("./pages/sagas.js") },
  flow: { title: "Flow", load: () => import("./pages/flow.js") },
  trace: { title: "Trace", load: () => import("./pages/trace.js") },
};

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

/** Puts a page's filters in the address, so that it can be shared, without showing the page anew. @param {Record<string, string | null | undefined>} query */
export function remember(query) {
  const { name, parts } = current();
  history.replaceState(null, "", href([name, ...parts], query));
}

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

/** @type {Map<string, Promise<unknown>>} */
const sheets = new Map();

/** @param {string} name */
function loadSheet(name) {
  if (!sheets.has(name)) {
    sheets.set(name, new Promise((onload, onerror) => document.head.append(h("link", { rel: "stylesheet", href: `assets/pages/${name}.css`, onload, onerror }))));
  }
  return sheets.get(name);
}

/** Shows the current page in `main` until `signal` aborts. @param {HTMLElement} main @param {AbortSignal} signal */
export async function show(main, signal) {
  const { name, parts, query } = current();
  const root = h("div", { class: "stack", "data-page": name });
  main.replaceChildren(root);
  const page = Object.hasOwn(pages, name) ? pages[name] : undefined;
  if (!page) {
    root.append(empty("There is no such page", h("a", { href: "#/" }, "Go to the overview")));
    return;
  }
  const loaded = await Promise.all([page.load(), loadSheet(name)]).catch(() => null);
  if (signal.aborted) return;
  if (!loaded) {
    // A browser remembers a module that failed until the document is loaded again.
    root.append(notice("bad", "This page could not be loaded from the node. ", h("button", { type: "button", onclick: () => location.reload() }, "Reload")));
    return;
  }
  try {
    await loaded[0].mount(root, { parts, query, signal });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
