// What a window rule's results lack.
import { href } from "../../address.js";
import { h } from "../../dom.js";
import { plural } from "../../format.js";
import { icon } from "../../ui.js";

/** A warning, or nothing if the rule has used all that it selected. @param {import("../../wire.js").Omissions | undefined} of @param {string} name the rule's */
export function omissions(of, name) {
  const counts = Object.entries({ rejected: of?.left_out?.rejected ?? 0, late: of?.left_out?.late ?? 0 }).filter(([, n]) => Number(n) > 0);
  const unread = of?.unread ?? [];
  if (counts.length === 0 && unread.length === 0) return null;
  return h("div", { class: "notice warn omissions", key: "omissions" }, icon("warn"), h("div", { class: "wrap" },
    counts.length > 0 && h("div", null, h("strong", null, "Left out of this rule's results: "), counts.map(([why, n], i) =>
      [i > 0 && " and ", h("a", { href: href(["streams", `sys.${why}`], { search: name }) }, plural(n, `${why} event`))]), "."),
    unread.length > 0 && h("div", null, h("strong", null, "Not read: "), unread.map((path, i) => [i > 0 && ", ", h("code", null, path)]),
      ". Some events spell such a field otherwise, and added nothing to its aggregates.")));
}
