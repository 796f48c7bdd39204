// Each alarm in plain words, with the first thing to do. The runbook has the rest.
import { h } from "../dom.js";
import { duration, since } from "../format.js";
import { isLimited } from "../session.js";
import { card, empty, icon } from "../ui.js";

/** @type {Record<string, [title: string, action: string]>} */
const advice = {
  "link-down": ["A link is down", "Mend the network or start the peer. The link recovers by itself."],
  "link-refused": ["A link is refused", "Correct peers or tls in the node's file, or have the named region rejoin."],
  "never-catches-up": ["A link cannot keep up", "Raise links in this region's file, and send SIGHUP."],
  "removal-blocked": ["A removal is blocked", "Follow the detail, which says how to end it."],
  "member-away": ["A region is away", "Usually nothing. The others settle without it, and it comes back by itself, unless it was suspended by hand."],
  "removed": ["This region has been removed", "It refuses publishes until you have it rejoin."],
  "standby": ["This node is on standby", "See that it can reach a peer, whose snapshot it needs."],
  "split-mesh": ["The mesh has split", "Choose the side that stays, and have each region of the other rejoin."],
  "no-leader": ["This region has no leader", "Start a majority of its nodes. Until then it takes no writes."],
  "node-down": ["A node is down or behind", "Start or replace it."],
  "clock-skew": ["A clock is off", "Correct the named clock."],
  "not-settling": ["Events are not settling", "Look at the named regions: one of their links is down or catching up."],
  "disk-low": ["The disk is running out of room", "The detail says what takes the space. Heal the partition, shorten retention, or add disk."],
  "fold-paused": ["Results wait for room on the disk", "Add disk, or apply rules without the window or join that the detail names. Until then publishes are refused."],
  "results-shed": ["Derived events were deleted to make room", "Start their readers again without a cursor."],
  "disk-share": ["Publishes are refused for lack of room", "Heal the partition, or give the named region more disk or a larger max_disk."],
  "disk-stalled": ["The disk has stalled", "Look at the disk. The region goes on when its commit ends."],
  "state-rebuilt": ["A damaged file was rebuilt", "Look at the disk."],
  "saga-stuck": ["A saga is stuck", "Find it under Sagas, mend the cause, and retry it."],
  "sagas-blocked": ["Sagas cannot go on", "Make room on the disk. They go on by themselves."],
  "digest-mismatch": ["Regions have computed different results", "Keep both data directories, and compare with a third region."],
  "twins-differ": ["One id was published with two contents", "Find the producer that reuses ids."],
  "certificate-expiry": ["A certificate is near or outside its dates", "Rotate it."],
  "reload-failed": ["A changed file is not usable", "Mend the named file before the node restarts."],
  "stranded-damaged": ["The journal from before a rejoin is damaged", "Mend the file from a copy of the disk, or give up its events. Then restart."],
  "stranded-old": ["Old events were published again", "If senders retried them in another region, look for events that count twice."],
  "broker-down": ["A broker does not answer", "Look at the named broker. The region reconnects by itself."],
  "source-waiting": ["A source is waiting", "Make room on the disk. Its messages stay in the broker."],
  "source-gap": ["A broker deleted unread messages", "Have the named offsets produced again, and raise the topic's retention."],
  "dead-letters": ["A source could not take some messages", "Read the dead letters, and mend their producer."],
  "sink-blocked": ["A sink cannot send its next event", "Raise the broker's limit on the size of a message."],
  "sink-gap": ["A sink has missed events", "Give all nodes the same sinks."],
  "group-gap": ["A group has lost events to retention", "Publish them again from their source, and keep its workers running. Delete a group that is no longer used."],
  "group-dead-letters": ["A group has given up on events", "List them with replicator dead-letters, mend the cause, and send them again."],
  "webhook-down": ["A webhook's endpoint takes no events", "Look at the named endpoint. The webhook goes on by itself once a probe succeeds."],
  "webhook-blocked": ["A webhook waits for its region", "Follow the detail. The webhook goes on by itself."],
  "webhook-bad-answer": ["An endpoint's response does not fit an answer", "Have the endpoint send less, or make its response and the stream's schema agree."],
  "freshness-breach": ["A stream is past its freshness target", "Start or speed up what the detail names. Delete a consumer that is no longer used."],
};

/** These mean refused writes or wrong results, so they come before any delay. */
const grave = ["removed", "split-mesh", "no-leader", "disk-share", "fold-paused", "disk-stalled", "digest-mismatch"];
const mostShown = 8;

/** @param {string} code */
export function adviceFor(code) {
  const [title, action] = advice[code] ?? [code, "See the runbook."];
  return { title, action, isGrave: grave.includes(code) };
}

/** @param {import("../wire.js").Alarm[]} alarms */
export function alarmsCard(alarms) {
  const byCode = new Map(alarms.map(({ code }) => [code, alarms.filter((a) => a.code === code)]));
  const groups = [...byCode].sort(([a], [b]) => Number(grave.includes(b)) - Number(grave.includes(a)));
  return card("Alarms", alarms.length > 0 && h("span", { class: "muted small" }, `${alarms.length} raised`),
    alarms.length > 0 ? h("ul", { class: "alarms" }, groups.map(([code, raised]) => group(code, raised)))
      : isLimited() ? empty("Your token sees no alarm", "It has only some streams, and alarms that may name others are hidden.")
      : empty("No alarms", "One that is raised appears here, with what to do."));
}

/** @param {string} code @param {import("../wire.js").Alarm[]} raised */
function group(code, raised) {
  const { title, action, isGrave } = adviceFor(code);
  const tone = isGrave ? "bad" : "warn";
  const [first, ...rest] = raised.map((a) => h("p", { class: "muted small" }, a.detail));
  return h("li", { key: code, class: tone }, icon(tone), h("div", null,
    h("div", { class: "row spread" }, h("h3", null, title),
      h("span", { class: "muted small" }, h("code", null, code), ` for ${duration(Math.round(Math.max(...raised.map((a) => since(a.since)))))}`)),
    h("p", null, action),
    first,
    rest.length > 0 && h("details", null, h("summary", { class: "muted small" }, `${rest.length} more`), rest.slice(0, mostShown),
      rest.length > mostShown && h("p", { class: "muted small" }, h("code", null, "replicator status"), " lists them all."))));
}
