// What is behind, by how long, why, and when it will be over.
import { href } from "../address.js";
import { ApiError, get, path, post } from "../api.js";
import { h, patch } from "../dom.js";
import { clock, duration, plural } from "../format.js";
import { poll } from "../poll.js";
import { node, onStatus } from "../status.js";
import { card, empty, facts, icon, notice, problem } from "../ui.js";
import { alarmsCard } from "./alarms.js";
import { outagesCard } from "./away.js";
import { queueTable } from "./queues.js";
import { regionsCard } from "./regions.js";
import { verdictOf } from "./verdict.js";

/** @typedef {import("../wire.js").Status} Status */

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
export function mount(root, { signal }) {
  /** @type {import("./regions.js").Demo} */
  const demo = { regions: [], setCut };
  /** @type {unknown} */
  let refusal = null;
  /** @type {(() => void) | undefined} */
  let refreshDemo;

  function draw() {
    const s = node.status;
    if (!s) return;
    if (node.isDemo) refreshDemo ??= poll(signal, loadDemo);
    patch(root,
      headline(s),
      refusal !== null && problem(refusal),
      s.limited && notice("info", "Your token has only some streams, so rates, counts and the details of alarms are left out."),
      !s.standby && regionsCard(s, demo),
      outagesCard(s),
      h("div", { class: "columns" }, !s.standby && behindCard(s), alarmsCard(s.alarms)));
  }

  async function loadDemo() {
    demo.regions = (await get("/demo/state", { signal }).catch(ignoreApiError))?.regions ?? demo.regions;
    draw();
  }

  /** @param {string} name @param {boolean} cut */
  async function setCut(name, cut) {
    refusal = await post(path`/demo/regions/${name}/${cut ? "cut" : "heal"}`).then(() => null, (error) => error);
    refreshDemo?.();
    draw();
  }

  onStatus(signal, draw);
}

/** Drops a failed call, since the frame says when the node does not answer. @param {unknown} error */
function ignoreApiError(error) {
  if (!(error instanceof ApiError)) throw error;
}

/** @param {Status} s */
function headline(s) {
  const known = verdictOf(s);
  /** @type {typeof known} */
  const v = node.failure ? { tone: "idle", title: `No news from ${s.region}`, text: `At ${clock(node.heardAt)} UTC: ${known.title}.` } : known;
  return h("section", { class: `verdict ${v.tone}`, key: "verdict" },
    icon(v.tone),
    h("div", null, h("h1", { "aria-live": "polite" }, v.title), h("p", null, v.text)),
    v.why !== undefined && facts(
      v.behind !== undefined && ["Behind by", duration(v.behind)],
      ["Why", v.why],
      v.over !== undefined && ["When it ends", v.over]));
}

/** @param {Status} s */
function behindCard({ behind: measured = [], more_behind: more = 0, peers, limited }) {
  // Queues are measured a moment before the links, and one page should not give two estimates for one link.
  const behind = [...measured, ...unlistedLinks(peers, measured)].map((q) => {
    // While a link is down, a relay may keep a stream fresher than the link.
    const peer = q.kind === "link" && peers.find((p) => p.region === q.name && !(q.stream && p.state === "down"));
    return peer ? { ...q, time_in_queue_seconds: peer.lag_seconds, seconds_left: peer.seconds_left } : q;
  });
  return card("What is behind", h("a", { class: "small", href: href(["streams"]) }, "All streams"),
    behind.length === 0 ? empty(limited ? "None of your streams is behind" : "Nothing is behind", `No queue${limited ? " that your token sees" : ""} is past its target, or has waited long.`)
      : queueTable(behind, { withStream: true, allBehind: true }),
    more > 0 && h("footer", null, `And ${plural(more, "more queue")}, none of them worse.`));
}

/**
 * A link that is not up is behind from its first second, before the status lists it.
 * @param {import("../wire.js").Peer[]} peers
 * @param {import("../wire.js").Queue[]} listed
 * @returns {import("../wire.js").Queue[]}
 */
function unlistedLinks(peers, listed) {
  return peers.filter((p) => p.state !== "up" && !listed.some((q) => q.kind === "link" && q.name === p.region))
    .map((p) => ({ kind: "link", name: p.region, time_in_queue_seconds: p.lag_seconds, why: p.state === "down" ? `${p.region} cannot be heard` : "the link is catching up" }));
}
