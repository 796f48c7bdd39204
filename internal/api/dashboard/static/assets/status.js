// The node's status, polled once and shared by everything that shows it. The same poll detects a lost connection.
import { ApiError, get } from "./api.js";
import { trustClock } from "./format.js";
import { poll } from "./poll.js";

/** @typedef {import("./wire.js").Status} Status */

const everyMs = 1000;
const timeoutMs = 5000;

/** @type {{status: Status | null, heardAt: number, failure: ApiError | null, isDemo: boolean}} */
export const node = { status: null, heardAt: 0, failure: null, isDemo: false };

const changes = new EventTarget();

/** Calls `listener` now and after each attempt to get the status. @param {AbortSignal} signal @param {() => void} listener */
export function onStatus(signal, listener) {
  changes.addEventListener("change", listener, { signal });
  listener();
}

/** @param {AbortSignal} signal */
export function watchStatus(signal) {
  signal.addEventListener("abort", () => Object.assign(node, { status: null, heardAt: 0, failure: null }));
  poll(signal, async () => {
    try {
      node.status = await get("/v1/status", { signal, timeoutMs, onHeaders });
      node.heardAt = Date.now();
      node.failure = null;
    } catch (error) {
      if (!(error instanceof ApiError) || signal.aborted) throw error;
      node.failure = error;
    }
    changes.dispatchEvent(new Event("change"));
  }, everyMs);
}

/** @param {Headers} headers */
function onHeaders(headers) {
  trustClock(headers.get("Date"));
  node.isDemo = headers.has("Replicator-Demo");
}
