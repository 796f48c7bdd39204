// One instance of a saga: its steps, its timeline, and a retry if it is stuck.
import { href } from "../../address.js";
import { get, path, post } from "../../api.js";
import { confirmFirst } from "../../dialog.js";
import { h } from "../../dom.js";
import { ago, clock, dateTime, duration, plural, sentence } from "../../format.js";
import { live } from "../../poll.js";
import { can } from "../../session.js";
import { badge, card, facts, icon, jsonBlock, notice, pageHead } from "../../ui.js";
import { stateBadge } from "./state.js";

/** @typedef {import("./state.js").Saga} Saga */
/** @typedef {import("./state.js").Line} Line */
/** @typedef {{start: {stream: string, type: string}, abort_on?: string[], steps: {name: string, stream: string}[]}} Rule */

/** Each retry adds twenty lines, so a timeline has no bound of its own. */
const mostLines = 300;

/** @param {HTMLElement} root @param {string} name @param {string} id @param {AbortSignal} signal */
export function mountInstance(root, name, id, signal) {
  const view = h("div", { class: "stack" });
  root.append(h("div", null, h("a", { href: href(["sagas", name]) }, `← Instances of ${name}`)), view);
  // The rule is needed only for the links in the timeline, so the page goes on without it if it cannot be read.
  /** @type {Rule | undefined} */
  let rule;
  let hasRules = false;
  const reload = live(view, signal, async () => {
    const saga = await get(path`/v1/sagas/${name}/${id}`, { signal });
    hasRules ||= await get("/v1/rules", { signal }).then((rules) => {
      rule = new Map(Object.entries(rules.sagas ?? {})).get(name);
      return true;
    }, () => false);
    return saga;
  }, render);

  /** @param {Saga} saga */
  function render(saga) {
    const isStuck = saga.state === "stuck" && !saga.retry_pending;
    return [
      pageHead(saga.id, `An instance of ${saga.saga}`, isStuck && can("admin") && h("button", { class: "primary", type: "button", onclick: askToRetry }, "Retry…")),
      saga.retry_pending ? notice("info", h("strong", null, `Stored, waits for ${saga.home}. `), "It has been retried, and only its home can act on that. It was stuck because: ", sentence(saga.reason ?? ""))
        : isStuck ? notice("bad", h("strong", null, "It needs a person. "), sentence(saga.reason ?? ""), " ",
        can("admin") ? "Mend the cause, then retry." : "Your token cannot retry it: that takes the role admin.")
        : saga.reason && notice("info", h("strong", null, "Why it turned back: "), sentence(saga.reason)),
      h("div", { class: "card pad", key: "facts" }, facts(
        ["State", stateBadge(saga.state)], ["Home", saga.home], ["Started (UTC)", dateTime(saga.started)], ["Last decision", ago(saga.updated)])),
      h("div", { class: "saga-columns", key: "columns" },
        card("Steps", null, h("ol", { class: "steps" }, saga.steps.map(step))),
        card("Timeline", h("span", { class: "muted small" }, "UTC"), timeline(saga, rule))),
    ];
  }

  function askToRetry() {
    const act = () => post(path`/v1/sagas/${name}/${id}/retry`, { signal }).finally(reload);
    confirmFirst(root, { title: "Retry this instance?", action: "Retry", act, conflictText: "Nothing was done: it is no longer stuck." },
      h("p", null, h("strong", null, id), " goes on undoing its steps, with ten more attempts under the same key. Mend the cause first."));
  }
}

/** @param {import("./state.js").Step} s @param {number} index */
function step(s, index) {
  const sent = [`in ${s.region}`, s.attempts > 0 && plural(s.attempts, "attempt"), s.compensations > 0 && plural(s.compensations, "compensation")];
  return h("li", { key: s.name },
    h("div", { class: "row spread" }, h("strong", { class: "wrap" }, `${index + 1}. ${s.name}`), stateBadge(s.state)),
    h("div", { class: "muted small" }, sent.filter(Boolean).join(" · ")),
    s.result !== undefined && h("details", null, h("summary", { class: "small" }, "Result"), jsonBlock(s.result)));
}

/** @param {Saga} saga @param {Rule | undefined} rule */
function timeline(saga, rule) {
  const lines = saga.timeline ?? [];
  return [
    lines.length > mostLines && h("p", { class: "pad muted" }, `Only the last ${mostLines} of ${plural(lines.length, "line")} are shown.`),
    h("ol", { class: "timeline" }, lines.slice(-mostLines).map((line) => {
      const stream = streamOf(line, saga, rule);
      const elapsed = (Date.parse(line.time) - Date.parse(saga.started)) / 1000;
      return h("li", { key: `${line.id} ${line.region}`, class: toneOf(line) },
        h("time", { datetime: line.time, title: dateTime(line.time) }, clock(line.time), h("span", { class: "muted small" }, elapsed > 0 && `+${duration(elapsed)}`)),
        h("span", { class: "dot" }, icon(toneOf(line))),
        h("div", { class: "wrap" },
          stream ? h("a", { href: href(["trace", stream, line.id], line.source ? { source: line.source } : { stamp: line.time }) }, line.type) : line.type,
          h("div", { class: "muted small" }, [line.step, line.attempt && `attempt ${line.attempt}`, `from ${line.region}`].filter(Boolean).join(" · ")),
          line.reason && h("div", null, sentence(line.reason)),
          line.ignored && h("div", null, badge("idle", "Ignored"), " ", sentence(line.ignored)),
          line.data !== undefined && h("details", null, h("summary", { class: "small" }, "Data"), jsonBlock(line.data))));
    })),
  ];
}

/** @param {Line} line @param {Saga} saga @param {Rule | undefined} rule */
function streamOf(line, saga, rule) {
  if (line.step) return rule?.steps.find((s) => s.name === line.step)?.stream;
  if (line.type === rule?.start.type || rule?.abort_on?.includes(line.type)) return rule.start.stream;
  return line.type.startsWith("saga.") ? `saga.${saga.saga}` : undefined;
}

/** @param {Line} line @returns {import("../../ui.js").Tone} */
function toneOf({ type, ignored }) {
  if (ignored) return "idle";
  if (type.endsWith(".failed") || type === "saga.stuck") return "bad";
  return type.endsWith(".done") || type === "saga.completed" ? "ok" : "info";
}
