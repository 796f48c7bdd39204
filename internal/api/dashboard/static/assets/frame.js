// What surrounds every page: navigation, the account, the theme and the notice of a lost connection.
import { current, href } from "./address.js";
import { h, patch } from "./dom.js";
import { clock, duration, sentence } from "./format.js";
import { pages } from "./router.js";
import { session, signOut } from "./session.js";
import { node } from "./status.js";
import { icon, notice } from "./ui.js";

const themeKey = "replicator.theme";
const sections = ["overview", "streams", "windows", "conflicts", "sagas", "flow"];

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

export function drawFrame() {
  const { caller } = session;
  const { name, parts } = current();
  const section = name === "trace" ? "streams" : name;
  const where = [node.status?.region, node.status?.node].filter(Boolean).join(" / ");
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? "";
  document.title = [caller ? (parts.at(-1) ?? pages[name]?.title) : "", where, "replicator"].filter(Boolean).join(" · ");

  patch(part("top"),
    h("button", { class: "skip", type: "button", onclick: () => part("page").focus() }, "Skip to the page"),
    h("div", { class: "top-row" },
      h("div", { class: "brand", key: "brand" }, h("img", { src: "assets/icon.svg", alt: "", width: 22, height: 22 }), "replicator", where !== "" && h("span", { class: "where clip" }, where)),
      caller && h("nav", { "aria-label": "Pages" }, sections.map((s) =>
        h("a", { href: s === "overview" ? "#/" : href([s]), "aria-current": s === section && "page" }, pages[s]?.title))),
      h("div", { class: "account", key: "account" },
        caller?.name ? h("span", { class: "who muted small" }, `${caller.name} · ${caller.role}`) : null,
        caller?.name ? h("button", { class: "quiet", key: "out", type: "button", onclick: () => signOut() }, "Sign out") : null,
        h("button", { class: "quiet", key: "theme", type: "button", "aria-label": "Switch between light and dark", title: "Light or dark", onclick: switchTheme }, icon("theme")))));
  drawConnection();
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(themeKey) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(themeKey);
  else localStorage.setItem(themeKey, next);
  drawFrame();
}

function drawConnection() {
  const { failure, heardAt } = node;
  document.body.toggleAttribute("data-stale", failure !== null);
  patch(part("connection"), failure && notice("warn",
    h("strong", null, "Connection lost. "), sentence(failure.message), " ",
    heardAt > 0 && [`What you see is from ${clock(heardAt)} UTC`,
      // A screen reader would read the alert again at each tick.
      h("span", { "aria-hidden": "true" }, `, ${duration(Math.round((Date.now() - heardAt) / 1000))} ago`), ". "],
    "Trying again."));
}
