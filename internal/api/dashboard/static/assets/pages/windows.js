// The window and join rules: their watermarks, and a window rule's results.
import { current, href, remember } from "../address.js";
import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { count, list, plural } from "../format.js";
import { live } from "../poll.js";
import { isLimited } from "../session.js";
import { node, onStatus } from "../status.js";
import { card, empty, notice, pageHead } from "../ui.js";
import { isAway } from "./away.js";
import { omissions } from "./windows/omissions.js";
import { keyText, readKey } from "./windows/result.js";
import { mountResults } from "./windows/results.js";
import { watermarkOf } from "./windows/watermark.js";

/** @typedef {import("../address.js").Route} Route */
/** @typedef {import("../wire.js").Status} Status */

const mostRules = 20;

/** @param {HTMLElement} root @param {Route} route */
export function mount(root, route) {
  const [name] = route.parts;
  if (name) mountRule(root, name, route);
  else mountList(root, route);
}

/** @param {HTMLElement} root @param {Route} route */
function mountList(root, { query, signal }) {
  const view = h("div", { class: "stack" });
  const search = h("input", { type: "search", placeholder: "Find a rule…", "aria-label": "Find a rule", value: query.get("find"), oninput: () => {
    remember({ find: search.value });
    draw();
  } });
  root.append(pageHead("Windows and joins", "A window closes when the watermark, the least of its regions' marks, reaches its end.", search), view);
  onStatus(signal, draw);

  function draw() {
    const { status } = node;
    if (!status) return;
    const all = [...new Set([...status.watermarks, ...status.computing].map((w) => w.rule))].filter((rule) => /^(windows|joins)\./.test(rule));
    const found = all.filter((rule) => rule.includes(search.value.trim().toLowerCase()));
    search.hidden = all.length === 0;
    patch(view,
      found.length > mostRules && notice("info", `Showing ${mostRules} of ${count(found.length)} rules. Find the others by name.`),
      found.length > 0 ? h("div", { class: "columns rules" }, found.slice(0, mostRules).map((rule) => summary(rule, status)))
        : h("div", { class: "card" }, all.length > 0 ? empty("No rule has such a name")
          : isLimited() ? empty("Your token sees no window or join rule", "It has only some streams, and rules that read others are hidden.")
          : empty("No window or join rules", "Declare one under ", h("code", null, "windows"), " or ", h("code", null, "joins"), " in the rules, and run ", h("code", null, "replicator apply"), ".")));
  }
}

/** @param {string} rule its place in the rules, such as windows.usage @param {Status} status */
function summary(rule, status) {
  const name = rule.slice(rule.indexOf(".") + 1);
  const missed = omissions(status.watermarks.find((w) => w.rule === rule), name);
  return h("section", { class: "card", key: rule, "aria-label": name },
    h("header", null, h("h2", { class: "wrap" }, h("a", { href: href(["windows", name]) }, name)), h("span", { class: "tag" }, rule.startsWith("joins.") ? "join" : "window")),
    missed && h("div", { class: "pad", key: "omissions" }, missed),
    progress(rule, status));
}

/** @param {string} rule @param {Status} status */
function progress(rule, status) {
  const computing = status.computing.find((c) => c.rule === rule);
  const watermark = status.watermarks.find((w) => w.rule === rule);
  if (computing) return h("div", { class: "pad" }, notice("info", `Being computed from history: ${plural(computing.events, "event")} so far.`));
  return watermark ? watermarkOf(watermark, status) : empty("No watermark");
}

/** Draws the page again whenever the rule changes, since its key and aggregates shape all of it. @param {HTMLElement} root @param {string} name @param {Route} route */
function mountRule(root, name, route) {
  const failure = h("div", { class: "failure" });
  const body = h("div", { class: "stack" });
  root.append(failure, body);
  let version = "";
  let shown = new AbortController();
  live(failure, route.signal, () => get("/v1/rules", { signal: route.signal }), (rules) => {
    const [window, join] = [rules.windows, rules.joins].map((all) => (Object.hasOwn(all ?? {}, name) ? all[name] : undefined));
    const latest = JSON.stringify([window, join]);
    if (version !== latest) {
      version = latest;
      shown.abort();
      shown = new AbortController();
      body.replaceChildren();
      fill(body, name, window, join, { ...route, query: current().query, signal: AbortSignal.any([route.signal, shown.signal]) });
    }
    return null;
  }, 10_000);
}

/**
 * @param {HTMLElement} root
 * @param {string} name
 * @param {import("./windows/result.js").Rule & {key?: string[], wait_for?: string} | undefined} rule
 * @param {Record<"left" | "right", {stream: string}> & {within: string, wait_for?: string} | undefined} join
 * @param {Route} route
 */
function fill(root, name, rule, join, route) {
  /** @param {string} stream */
  const link = (stream) => h("a", { href: href(["streams", stream]) }, stream);
  const key = readKey(route.query.get("key"));
  const hasKey = rule && key && key.length > 0;
  const warning = h("div", { hidden: true });
  root.append(h("div", null, hasKey ? h("a", { href: href(["windows", name], { aggregate: route.query.get("aggregate") }) }, `← All keys of ${name}`)
    : h("a", { href: href(["windows"]) }, "← Windows and joins")));
  if (rule) {
    root.append(pageHead(hasKey ? keyText(key) : name, [hasKey ? `One key of ${name}, over ` : "Windows over ", link(rule.stream), ". Closed results go to ", link(`window.${name}`), "."]), warning);
    mountResults(root, { name, rule, key: rule.key?.length === 0 ? [] : key }, route);
  } else if (join) {
    root.append(pageHead(name, ["Joins ", link(join.left.stream), " with ", link(join.right.stream), ` within ${join.within}. Its matches are in `, link(`join.${name}`), "."]));
  } else {
    root.append(pageHead(name), h("div", { class: "card" }, empty("There is no such rule", "The rules in force have no window or join of this name that your token may read.")));
    return;
  }
  const watermarks = h("div", { class: "stack" });
  root.append(watermarks);
  onStatus(route.signal, () => {
    const text = node.status && outageText(node.status, (rule ?? join)?.wait_for === "present");
    warning.hidden = !text;
    patch(warning, notice("warn", text));
    patch(watermarks, node.status && card("Watermark", null, progress(`${rule ? "windows" : "joins"}.${name}`, node.status)));
  });
}

/** What an outage means for a rule, or "" if there is none. @param {Status} s @param {boolean} goesOn without a region that is away */
function outageText(s, goesOn) {
  const down = s.peers.filter((p) => p.state === "down" && !isAway(s, p.region)).map((p) => p.region);
  if (down.length > 0) return `This region cannot hear ${list(down)}. Unless another region relays, no window closes, and provisional numbers lack what was published there.`;
  if (!s.away?.length) return "";
  const effect = goesOn ? "This rule goes on, and late events will revise its results." : "This rule waits for the late events, and closes nothing that they could change.";
  return `Settling goes on without ${list(s.away)}. ${effect}`;
}
