// Starts the dashboard: signs in, then shows the page that the address names.
import { ApiError, get } from "./api.js";
import { drawFrame, part } from "./frame.js";
import { poll } from "./poll.js";
import { show } from "./router.js";
import { session, token } from "./session.js";
import { askForToken } from "./signin.js";
import { onStatus, watchStatus } from "./status.js";
import { problem } from "./ui.js";

const main = part("page");
/** Aborted when the user signs out. */
let visit = new AbortController();
/** Aborted when the user leaves a page. */
let view = new AbortController();

function endVisit() {
  visit.abort();
  view.abort();
  visit = new AbortController();
}

function begin() {
  endVisit();
  const { signal } = visit;
  poll(signal, async () => {
    if (session.caller) return false;
    try {
      session.caller = await get("/v1/caller", { signal });
    } catch (error) {
      if (!(error instanceof ApiError) || signal.aborted) throw error;
      main.replaceChildren(problem(error));
      return true;
    }
    watchStatus(signal);
    onStatus(signal, drawFrame);
    showPage();
    return false;
  });
}

function showPage() {
  view.abort();
  view = new AbortController();
  drawFrame();
  void show(main, view.signal);
}

session.onSignOut = (reason) => {
  endVisit();
  drawFrame();
  askForToken(main, reason, begin);
};

addEventListener("hashchange", () => {
  if (!session.caller) return;
  showPage();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});

drawFrame();
if (document.documentElement.dataset.signIn === "yes" && !token()) askForToken(main, "", begin);
else begin();
