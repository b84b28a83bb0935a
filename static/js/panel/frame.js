// The panel's place on the page: its width, and when it covers the chat.
import { byId, on } from "../events.js";
import { recall, remember } from "../stored.js";

const NARROWEST = 300;
const KEY_STEP = 40;
export const phone = matchMedia("(max-width: 760px)");
// Two columns of 80 characters, and the chat beside them.
export const roomForTwoSides = matchMedia("(min-width: 1420px)");

const panel = () => byId("panel");
export const coversChat = () => !panel().hidden && (phone.matches || panel().classList.contains("full"));

export function showPanel(isOpen) {
  if (panel().hidden !== isOpen) return;
  keepingPlace(() => {
    setShare(recall("localStorage", "panel-share", 55));
    panel().hidden = !isOpen;
    if (isOpen) return;
    setFull(false);
    panel().classList.remove("for-review", "for-two-sides", "folds-sidebar");
  });
  describeWidth();
  markCover();
}

/** A review needs room, most of all side by side. The panel keeps it until it closes, so that tabs move nothing. */
export function widenForReview({ isSplit }) {
  const { classList } = panel();
  if (classList.contains(isSplit ? "for-two-sides" : "for-review")) return;
  keepingPlace(() => {
    classList.add("for-review", "folds-sidebar");
    classList.toggle("for-two-sides", isSplit);
    setReviewWidth(recall("localStorage", "review-width", null));
  });
  describeWidth();
}

export function unfoldSidebar() {
  keepingPlace(() => panel().classList.remove("folds-sidebar"));
  describeWidth();
}

export function setFull(isFull) {
  const chat = byId("chat");
  // The chat keeps its width underneath, so that it is where it was when the panel shrinks again.
  chat.style.maxWidth = isFull ? `${chat.offsetWidth}px` : "";
  panel().classList.toggle("full", isFull);
  byId("panel-full").setAttribute("aria-pressed", isFull);
  markCover();
}

function markCover() {
  if (!panel()) return;
  byId("chat").inert = coversChat();
  if (coversChat()) panel().setAttribute("role", "dialog");
  else panel().removeAttribute("role");
}

/** A change of width rewraps the chat. The reader stays at its end, or at the block they were reading. */
function keepingPlace(change) {
  const scroller = byId("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
  const edge = scroller.getBoundingClientRect().top;
  const blocks = atEnd ? [] : [...scroller.querySelectorAll(".block, .prose > *, .changes")];
  const anchor = blocks.find((block) => block.getBoundingClientRect().top >= edge);
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  else if (anchor) scroller.scrollTop += anchor.getBoundingClientRect().top - top;
}

function setShare(percent) {
  panel().style.setProperty("--share", `${percent}%`);
}

/** Without a width that the reader chose, the style sheet's holds. */
function setReviewWidth(pixels) {
  if (pixels) panel().style.setProperty("--review-width", `${pixels}px`);
}

function describeWidth() {
  const percent = (100 * panel().offsetWidth) / panel().parentElement.clientWidth;
  byId("panel-edge").setAttribute("aria-valuenow", Math.round(percent));
}

function resizeTo(wanted) {
  const room = panel().parentElement.clientWidth;
  const width = Math.max(NARROWEST, Math.min(wanted, room - NARROWEST));
  if (panel().classList.contains("for-review")) {
    keepingPlace(() => setReviewWidth(width));
    remember("localStorage", "review-width", width);
  } else {
    const percent = (100 * width) / room;
    keepingPlace(() => setShare(percent));
    remember("localStorage", "panel-share", percent);
  }
  describeWidth();
}

on("pointerdown", "#panel-edge", (event, edge) => {
  event.preventDefault();
  edge.setPointerCapture(event.pointerId);
});

on("pointermove", "#panel-edge", (event, edge) => {
  if (edge.hasPointerCapture(event.pointerId)) resizeTo(panel().getBoundingClientRect().right - event.clientX);
});

on("keydown", "#panel-edge", (event) => {
  const step = { ArrowLeft: KEY_STEP, ArrowRight: -KEY_STEP, Home: Infinity, End: -Infinity }[event.key];
  if (!step) return;
  event.preventDefault();
  resizeTo(panel().offsetWidth + step);
});

on("click", "#panel-full", () => setFull(!panel().classList.contains("full")));
phone.addEventListener("change", markCover);
