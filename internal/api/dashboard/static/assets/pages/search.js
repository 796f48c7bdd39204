// A field that filters a list as one types.
import { h } from "../dom.js";

const debounceMs = 250;

/**
 * @param {string} label
 * @param {string} value
 * @param {AbortSignal} signal
 * @param {(text: string) => void} onText called when typing pauses
 */
export function searchField(label, value, signal, onText) {
  let timer = 0;
  signal.addEventListener("abort", () => clearTimeout(timer));
  const input = h("input", {
    type: "search", value, "aria-label": label, "aria-keyshortcuts": "/", placeholder: `${label}…`, maxlength: 200, autocapitalize: "off", spellcheck: "false",
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => onText(input.value.trim()), debounceMs);
    },
  });
  return input;
}
