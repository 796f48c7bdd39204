// Where a rule stands in event time, by region.
import { h } from "../../dom.js";
import { ago, dateTime, duration, list, since } from "../../format.js";
import { badge, table } from "../../ui.js";

/** @typedef {import("../../wire.js").Watermark} Watermark */
/** @typedef {import("../../wire.js").Status} Status */

/**
 * Some region is always the slowest, so holding a rule back is a warning only if that region is cut off.
 * @param {Watermark} w
 * @param {Status} status
 */
export function watermarkOf(w, status) {
  /** @param {string} region */
  const isDown = (region) => status.peers.some((p) => p.region === region && p.state === "down");
  /** @param {Watermark["members"][number]} m */
  const state = (m) => {
    if (m.away) return w.held_by.includes(m.region) ? badge("warn", "Away: holds it back") : badge("idle", "Away");
    if (!w.held_by.includes(m.region)) return m.idle ? badge("idle", "Idle") : m.watermark ? badge("ok", "Active") : badge("idle", "No events yet");
    return isDown(m.region) ? badge("warn", "Down: holds it back") : badge("info", "Holds it back");
  };
  return [
    h("p", { class: "watermark" },
      w.watermark ? ["Event time has reached ", h("strong", { class: "nowrap" }, `${dateTime(w.watermark)} UTC`), h("span", { class: "muted" }, `, ${ago(w.watermark)}`), "."]
        : "No watermark until every region has contributed or is idle.",
      w.held_by.length > 0 && ` Held back by ${list(w.held_by)}.`),
    table([
      { title: "Region", class: "wrap", cell: (m) => m.region },
      { title: "Watermark (UTC)", class: "wide-only nowrap", cell: (m) => (m.watermark ? dateTime(m.watermark) : "–") },
      { title: "Age", class: "nowrap", cell: (m) => (m.watermark ? duration(Math.round(since(m.watermark))) : "–") },
      { title: "State", class: "num", cell: state },
    ], w.members, (m) => m.region),
  ];
}
