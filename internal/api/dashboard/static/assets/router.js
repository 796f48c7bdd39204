// Shows the page that the address's fragment names. It imports the pages, so they take their links from address.js.
import { current } from "./address.js";
import { h } from "./dom.js";
import { node, onStatus } from "./status.js";
import { empty, notice } from "./ui.js";

/** @typedef {import("./address.js").Route} Route */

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

/** A document is not reloaded sooner, in case a file is missing for good. */
const leastLifeMs = 5000;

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
    root.append(notice("bad", "This page could not be loaded from the node. It loads once the node answers. ", h("button", { type: "button", onclick: () => location.reload() }, "Reload")));
    const failedAt = Date.now();
    onStatus(signal, () => {
      if (node.heardAt > failedAt && !node.failure && performance.now() > leastLifeMs) location.reload();
    });
    return;
  }
  try {
    await loaded[0].mount(root, { parts, query, signal });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
