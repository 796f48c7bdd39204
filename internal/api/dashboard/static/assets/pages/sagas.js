// The instances of sagas, by state.
import { href, remember } from "../address.js";
import { get, path } from "../api.js";
import { h, patch } from "../dom.js";
import { ago } from "../format.js";
import { live } from "../poll.js";
import { isLimited } from "../session.js";
import { node, onStatus } from "../status.js";
import { badge, card, empty, notice, pageHead, Pager, table } from "../ui.js";
import { mountInstance } from "./sagas/instance.js";
import { stateBadge, stateName, stepInBrief } from "./sagas/state.js";
import { searchField } from "./search.js";

/** @typedef {import("./sagas/state.js").Saga} Saga */

const pageSize = 25;
const states = ["running", "compensating", "stuck", "completed", "compensated"];

/** @param {HTMLElement} root @param {import("../address.js").Route} route */
export function mount(root, { parts: [name, ...id], query, signal }) {
  if (name && id.length > 0) {
    mountInstance(root, name, id.join("/"), signal);
    return;
  }
  const here = name ? ["sagas", name] : ["sagas"];
  const state = states.find((s) => s === query.get("state")) ?? "";
  let prefix = query.get("prefix") ?? "";
  const pager = new Pager("page");
  const tabs = h("nav", { class: "row", "aria-label": "State" });
  const drawTabs = () => patch(tabs, ["", ...states].map((s) =>
    h("a", { class: "button", href: href(here, { state: s, prefix }), "aria-current": s === state && "true" }, stateName(s || "all"))));
  const search = searchField("Id starts with", prefix, signal, (text) => {
    prefix = text;
    remember({ prefix });
    pager.reset();
    drawTabs();
    reload();
  });
  drawTabs();
  const warning = h("div", { hidden: true });
  const view = h("div", { class: "stack" });
  root.append(
    pageHead(name ?? "Sagas", name ? ["The instances of this saga. ", h("a", { href: href(["sagas"], { state }) }, "Show every saga")] : "Steps that run across regions, and are undone if one fails.", search),
    warning, tabs, view);

  onStatus(signal, () => {
    warning.hidden = state === "stuck" || !node.status?.alarms.some((a) => a.code === "saga-stuck");
    patch(warning, !warning.hidden && notice("bad", "An instance is stuck, and needs a person. ", h("a", { href: href(["sagas"], { state: "stuck" }) }, "Show the stuck ones")));
  });

  // To filter by any state but stuck the node scans every instance, so such a list is refreshed less often.
  const everyMs = state && state !== "stuck" ? 5000 : undefined;
  const where = name ? path`/v1/sagas/${name}` : "/v1/sagas";
  /** @type {() => void} */
  const reload = live(view, signal, () => get(where, { query: { state, prefix, page: pager.page, limit: pageSize }, signal }), render, everyMs);

  /** @param {{sagas: Saga[], next: string}} answer */
  function render({ sagas, next }) {
    const nothing = pager.page ? empty("None are left on this page")
      : prefix ? empty("No instance matches", `No ${state} instance${isLimited() ? " that your token can see" : ""} has an id that starts with “${prefix}”.`)
      : isLimited() && !name ? empty(`Your token sees no ${state} instance`, "It has only some streams, and sagas that use others are hidden.")
      : state ? empty(`No instance is ${state}`)
      : name ? empty("This saga has no instance", "Each event of its start type begins one. Finished ones expire.")
      : empty("No saga has an instance", "Declare one under ", h("code", null, "sagas"), " in the rules. Each event of its start type then begins an instance. Finished ones expire.");
    return card("Instances", sagas.length > 1 && h("span", { class: "muted small" }, "By saga and id"),
      sagas.length === 0 ? nothing : instances(sagas), pager.controls(next, reload));
  }
}

/** @param {Saga[]} sagas */
function instances(sagas) {
  return table([
    { title: "Instance", class: "wrap", cell: (s) => [
      h("a", { href: href(["sagas", s.saga, s.id]) }, s.id), h("div", { class: "small" }, h("a", { class: "muted", href: href(["sagas", s.saga]) }, s.saga)),
    ] },
    { title: "State", cell: (s) => [stateBadge(s.state), s.retry_pending && [" ", badge("info", `Retry stored, waits for ${s.home}`)]] },
    { title: "Steps", class: "wide-only", cell: (s) => h("div", { class: "row" }, s.steps.map(stepInBrief)) },
    { title: "Home", class: "wide-only", cell: (s) => s.home },
    { title: "Last decision", class: "num wide-only", cell: (s) => ago(s.updated) },
  ], sagas, (s) => `${s.saga}/${s.id}`);
}
