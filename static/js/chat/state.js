// What follows from a turn starting, asking or ending.
import { byId } from "../events.js";
import { isFollowing } from "./scroll.js";

const ENDINGS = { completed: "Oda has answered.", failed: "The turn failed.", stopped: "The turn was stopped." };
const UNCLICKABLE_MS = 400;
const shownApprovals = new WeakSet();
let revision;

function showBusy() {
  const busy = Boolean(byId("head")?.hasAttribute("data-busy"));
  byId("main").classList.toggle("busy", busy);
  for (const arrow of document.querySelectorAll(".switcher button")) {
    arrow.disabled = busy || !arrow.hasAttribute("data-switch");
    arrow.title = busy ? "Stop the running reply first" : arrow.ariaLabel;
  }
  return busy;
}

function showApprovals() {
  for (const approval of document.querySelectorAll(".approval")) {
    if (shownApprovals.has(approval)) continue;
    shownApprovals.add(approval);
    // It may have appeared under a click that was meant for something else.
    approval.style.pointerEvents = "none";
    setTimeout(() => (approval.style.pointerEvents = ""), UNCLICKABLE_MS);
    byId("announcer").textContent = `Approval needed. ${approval.querySelector("b").textContent}`;
    if (!isFollowing()) approval.scrollIntoView({ block: "nearest" });
  }
}

document.addEventListener("page:shown", () => {
  revision = byId("head")?.dataset.revision;
  document.querySelectorAll(".approval").forEach((approval) => shownApprovals.add(approval));
  showBusy();
});
document.addEventListener("htmx:afterSwap", showBusy);

document.addEventListener("page:patched", () => {
  const wasBusy = byId("main").classList.contains("busy");
  if (!showBusy() && wasBusy) {
    const lastTurn = [...document.querySelectorAll(".turn")].at(-1);
    byId("announcer").textContent = ENDINGS[lastTurn?.dataset.state] ?? "";
  }
  showApprovals();
  if (revision === byId("head")?.dataset.revision) return;
  revision = byId("head").dataset.revision;
  document.body.dispatchEvent(new Event("chat:changed", { bubbles: true }));
});
