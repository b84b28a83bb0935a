// Moving between pages swaps what is in #main. `page:shown` tells the other modules.
import { byId } from "./events.js";

const underWay = new Set();
let newestVisit = null;
let whenQuiet = null;

export const isVisit = (target, { verb }) => target.id === "main" && verb === "get";
export const currentPage = () => byId("main").firstElementChild;

export function start() {
  const shown = () => document.dispatchEvent(new Event("page:shown"));
  new MutationObserver(shown).observe(byId("main"), { childList: true });
  shown();
}

/** Leaves a page that the server says is out of date, unless one of its own requests is about to do so. */
export function moveOn(url) {
  const page = currentPage();
  whenQuiet = () => page.isConnected && htmx.ajax("GET", url, { target: "#main", push: "true" });
  runIfQuiet();
}

function runIfQuiet() {
  if (underWay.size) return;
  const waiting = whenQuiet;
  whenQuiet = null;
  waiting?.();
}

document.addEventListener("htmx:beforeSend", ({ detail: { xhr, target, requestConfig } }) => {
  if (isVisit(target, requestConfig)) newestVisit = xhr;
  underWay.add(xhr);
  xhr.addEventListener("loadend", () => {
    underWay.delete(xhr);
    runIfQuiet();
  });
});

// A slow page must not land on top of the one that was asked for after it.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, target, requestConfig } = event.detail;
  if (isVisit(target, requestConfig) && xhr !== newestVisit) event.preventDefault();
});

// A chat's own address follows its current version, so Back needs the address of the version that was left.
document.addEventListener("htmx:beforeHistoryUpdate", ({ detail }) => {
  const { url, chatUrl } = currentPage().dataset;
  if (location.pathname === chatUrl && detail.history.path.startsWith(`${chatUrl}v/`)) {
    history.replaceState(history.state, "", url + location.search);
  }
});
