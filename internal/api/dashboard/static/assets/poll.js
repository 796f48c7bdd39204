// Keeps a page current, one request at a time, and only while somebody can see it.
import { ApiError } from "./api.js";
import { patch } from "./dom.js";
import { problem } from "./ui.js";

/**
 * Runs `step` now, and again `everyMs` after each run has ended, until `signal` aborts.
 * A step that returns false is not repeated until it is asked for.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} step
 * @param {number} [everyMs]
 * @returns {() => void} asks for a run at once, or right after the one under way
 */
export function poll(signal, step, everyMs = 2000) {
  let timer = 0;
  let running = false;
  let again = false;

  async function run() {
    clearTimeout(timer);
    if (signal.aborted || document.hidden) return;
    again = running;
    if (running) return;
    running = true;
    let outcome;
    try {
      outcome = await step();
    } catch (error) {
      if (!signal.aborted) reportError(error);
    }
    running = false;
    if (again) void run();
    else if (outcome !== false) timer = setTimeout(run, everyMs);
  }

  document.addEventListener("visibilitychange", run, { signal });
  void run();
  return () => void run();
}

/**
 * Keeps `target` showing `render(await load())`. A transient failure is shown above the last data.
 * Any other is shown in its place, and only a refusal ends the requests.
 * @template T
 * @param {Element} target
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} load
 * @param {(data: T) => import("./dom.js").Child} render
 * @param {number} [everyMs]
 * @returns {() => void} loads again at once
 */
export function live(target, signal, load, render, everyMs) {
  let shown = false;
  return poll(signal, async () => {
    try {
      const data = await load();
      if (!signal.aborted) patch(target, render(data));
      shown = true;
      return true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const isTransient = error.status === 0 || error.status === 429 || error.status >= 500;
      // The last data stays on the page, so that a brief failure loses neither the focus nor an open row.
      if (isTransient && shown) patch(target, problem(error), [...target.childNodes].filter((node) => !isProblem(node)));
      else patch(target, problem(error));
      // What is not found may have yet to arrive, and a proxy may answer 404, or with a page of its own, for a node that is down.
      return isTransient || error.status === 404 || error.status < 400;
    }
  }, everyMs);
}

/** @param {Node} node */
function isProblem(node) {
  return node instanceof Element && node.classList.contains("problem");
}
