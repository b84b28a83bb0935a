// The chat follows its end only for a reader who is already there.
import { byId, on } from "../events.js";

const NEAR_END = 40;
const FLASH_MS = 1600;
let wasAtEnd = true;
let anchor = null;
const resizes = new ResizeObserver((changes) => {
  const scroller = byId("scroller");
  if (wasAtEnd && changes.some((change) => change.target === scroller)) toEnd();
  else if (scroller) notePlace();
});

const isAtEnd = (scroller) => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;

export function isFollowing() {
  const scroller = byId("scroller");
  if (!scroller || !isAtEnd(scroller)) return false;
  const selection = getSelection();
  const isSelecting = !selection.isCollapsed && scroller.contains(selection.anchorNode);
  return !isSelecting;
}

export function keepFollowing(following) {
  if (following) toEnd();
}

export function toEnd() {
  const scroller = byId("scroller");
  if (!scroller) return;
  scroller.scrollTop = scroller.scrollHeight;
  notePlace();
}

function notePlace() {
  wasAtEnd = isAtEnd(byId("scroller"));
  byId("jump").hidden = wasAtEnd;
}

function reveal(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  element.scrollIntoView({ block: element.matches(".turn") ? "start" : "center" });
  notePlace();
  if (element.matches(".step")) element.querySelector(".step-toggle").click();
  if (!element.matches(".turn")) element.animate({ background: ["var(--tint)", "transparent"] }, FLASH_MS);
}

document.addEventListener("page:shown", () => {
  const scroller = byId("scroller");
  resizes.disconnect();
  if (!scroller) return;
  const asked = byId(new URLSearchParams(location.search).get("show"));
  if (scroller.contains(asked)) reveal(asked);
  else toEnd();
  scroller.addEventListener("scroll", notePlace, { passive: true });
  resizes.observe(scroller);
  resizes.observe(scroller.firstElementChild);
});

on("click", "#jump", () => {
  toEnd();
  byId("prompt")?.focus();
});

// Earlier turns arrive above the reader, who must not notice.
on("htmx:beforeSwap", ".gap", (event, gap) => {
  const element = gap.nextElementSibling;
  anchor = null;
  if (element && !gap.matches(".forward")) anchor = { element, top: element.getBoundingClientRect().top };
});
on("htmx:afterSwap", "#turns", () => {
  if (anchor) byId("scroller").scrollTop += anchor.element.getBoundingClientRect().top - anchor.top;
  anchor = null;
});
