// The form that asks for a token.
import { h, patch } from "./dom.js";
import { keepToken } from "./session.js";
import { notice } from "./ui.js";

/** @param {HTMLElement} main @param {string} reason why the last token is gone @param {() => void} onToken */
export function askForToken(main, reason, onToken) {
  const input = h("input", { id: "token", type: "password", required: true, autocomplete: "off", spellcheck: "false" });
  const refusal = h("div", { role: "alert", hidden: !reason }, notice("bad", reason));

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim().replace(/^Bearer\s+/i, "");
    if (/^[\x21-\x7e]+$/.test(text)) {
      keepToken(text);
      onToken();
      return;
    }
    refusal.hidden = false;
    patch(refusal, notice("bad", "A token has no spaces or accents. Copy it again, without the text around it."));
  }

  main.replaceChildren(h("form", { class: "card stack sign-in", onsubmit },
    h("div", null, h("h1", null, "Sign in"), h("p", { class: "muted" }, "Any of this node's tokens will do.")),
    refusal,
    h("div", { class: "stack tight" }, h("label", { for: "token" }, "Token"), input),
    h("button", { class: "primary" }, "Sign in"),
    h("p", { class: "muted small" }, "The token is kept in this tab until you sign out or close it.")));
  input.focus();
}
