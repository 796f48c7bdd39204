// A modal dialog. It lies outside what live updates redraw, so they cannot disturb it.
import { ApiError } from "./api.js";
import { h, patch } from "./dom.js";
import { problem } from "./ui.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {HTMLElement} root the page's root, so that leaving the page takes the dialog away
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(root, title, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, tabindex: -1, onclose: () => dialog.remove() },
    h("header", { class: "row spread" }, h("h2", null, title), h("button", { class: "quiet", type: "button", onclick: () => dialog.close() }, "Close")),
    h("div", { class: "stack pad" }, content));
  root.append(dialog);
  dialog.showModal();
  // With the focus on Close, an Enter that is held a moment too long would close what it had opened.
  if (!dialog.querySelector("[autofocus]")) dialog.focus();
  return dialog;
}

/**
 * Asks for confirmation before `act` is run. The dialog stays open, with what was typed, until `act` has succeeded.
 * @param {HTMLElement} root
 * @param {{title: string, action: string, act: () => Promise<unknown>, conflictText: string}} question `conflictText` is shown before the detail of a 409
 * @param {Child[]} content
 */
export function confirmFirst(root, { title, action, act, conflictText }, ...content) {
  const failure = h("div", { role: "alert", hidden: true });
  const button = h("button", { class: "primary", type: "button", onclick: run }, action);
  const dialog = openDialog(root, title, content, failure,
    h("div", { class: "row actions" }, h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), button));

  async function run() {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    try {
      await act();
      dialog.close();
    } catch (error) {
      const status = error instanceof ApiError ? error.status : undefined;
      const lead = status === 409 ? `${conflictText} The node says: ` : status === 0 ? "It may or may not have been stored; doing it again is safe. " : "";
      failure.hidden = false;
      patch(failure, problem(new Error(lead + (error instanceof Error ? error.message : String(error)))));
      // After a 409 the confirmed request is out of date, so it cannot be sent again.
      button.ariaDisabled = String(status === 409);
    }
  }
  return dialog;
}
