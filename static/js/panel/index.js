// What opens, switches and closes tabs: links, keys, and the browser's Back and Forward.
import { byId, on, withCommandKey } from "../events.js";
import { recall, remember } from "../stored.js";
import { closeTab, followAddress, neighbour, openTab, restoreTabs, selectTab, tabAround } from "./tabs.js";

let panel = null;
let shownPath = "";
let opener = null;
let carried = null;

function pageShown() {
  if (panel === byId("panel")) return;
  panel = byId("panel");
  shownPath = location.pathname;
  restoreTabs(carried);
  carried = null;
}

/** Keeps a tab in front through the next navigation, if that stays in this version. */
export function carryOver({ key }) {
  carried = { key, page: byId("chat").dataset.url };
}

export function closePanel() {
  selectTab(null);
  returnFocus();
}

function returnFocus() {
  (opener?.isConnected ? opener : byId("scroller")).focus({ preventScroll: true });
}

// Captured, so that it is settled before htmx boosts the link or a row under it opens.
document.addEventListener(
  "click",
  (event) => {
    const link = event.target.closest?.("a[data-tab]");
    if (!link || !panel) return;
    event.stopPropagation();
    if (withCommandKey(event) || event.shiftKey) return;
    event.preventDefault();
    const picker = link.closest(".picker");
    picker?.close();
    if (!panel.contains(link)) opener = picker ? document.activeElement : link;
    openTab(link.pathname + link.search, { key: link.dataset.tab || undefined, reads: link.dataset.reads });
  },
  true,
);

on("click", "#panel-close", closePanel);
on("click", ".tab-handle > [role=tab]", (event, button) => selectTab(tabAround(button)));
on("click", ".tab-handle > .icon-button", (event, button) => close(button));
on("auxclick", ".tab-handle", (event, handle) => event.button === 1 && close(handle));

function close(element) {
  closeTab(tabAround(element));
  if (panel.hidden) returnFocus();
}

on("keydown", ".tab-handle > [role=tab]", (event, button) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === "Delete") close(button);
  if (!step) return;
  const next = neighbour(tabAround(button), step);
  selectTab(next);
  next.button.focus();
});

on("keydown", "#panel", (event) => {
  if (event.key === "Escape" && !event.target.closest("form, input[type=search]")) closePanel();
});

// Between two entries of one chat only the panel differs, so htmx need not fetch the page.
document.addEventListener("htmx:historyCacheMiss", (event) => {
  if (!panel?.isConnected || location.pathname !== shownPath) return;
  event.preventDefault();
  followAddress();
});

on("change", "[data-preference]", (event, box) => remember("localStorage", box.dataset.preference, box.checked));
document.addEventListener("page:shown", () => {
  for (const box of document.querySelectorAll("[data-preference]")) {
    box.checked = recall("localStorage", box.dataset.preference, false);
  }
});

document.addEventListener("page:shown", pageShown);
document.addEventListener("DOMContentLoaded", pageShown);
