// A button or form acts once, however often it is pressed.
import { isVisit } from "./navigation.js";

const ACTING_BUTTONS = "button[hx-post]:not([data-switch]), form[hx-post] button:not([type=button]), .approval button, #send";
// After one of these, the next row's own may lie under the pointer.
const REMOVING_BUTTONS = "[aria-label^=Remove], [aria-label^=Delete], [data-removes]";
const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 24;

const atWork = new WeakSet();
let awaitingNextPage = [];
let lastTap = null;
let isSecondTap = false;
let lastRemoval = null;

function isCloseTo(earlier, tap) {
  const distance = Math.hypot(tap.clientX - earlier.clientX, tap.clientY - earlier.clientY);
  return tap.timeStamp - earlier.timeStamp < DOUBLE_TAP_MS && distance < DOUBLE_TAP_PIXELS;
}

// Browsers count the clicks of a mouse, but not all of them count taps.
document.addEventListener("pointerdown", (event) => {
  const isTap = event.pointerType === "touch";
  isSecondTap = isTap && lastTap !== null && isCloseTo(lastTap, event);
  lastTap = isTap ? event : null;
});

// What a click does can put another button under the pointer: Stop, the next approval, the next queued message.
function dropSecondClick(event) {
  const removes = event.detail > 0 && event.target.closest(REMOVING_BUTTONS);
  const removesAgain = removes && lastRemoval !== null && isCloseTo(lastRemoval, event);
  if (removes) lastRemoval = event;
  const isSecond = event.detail > 1 || (event.detail === 1 && isSecondTap) || removesAgain;
  if (!isSecond || !event.target.closest(ACTING_BUTTONS)) return;
  event.preventDefault();
  event.stopPropagation();
}
document.addEventListener("click", dropSecondClick, { capture: true });

/** A changed field is not a press, since its newest value must be sent. */
const isPress = (verb, trigger) => verb === "post" && ["click", "submit"].includes(trigger?.type);

// Left to itself, htmx would send the second press as soon as the first is answered.
document.addEventListener("htmx:confirm", (event) => {
  const { elt, verb, triggeringEvent } = event.detail;
  if (isPress(verb, triggeringEvent) && atWork.has(elt)) event.preventDefault();
});

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, target, requestConfig } }) => {
  if (isVisit(target, requestConfig)) xhr.addEventListener("loadend", releaseAll);
  if (!isPress(requestConfig.verb, requestConfig.triggeringEvent)) return;
  atWork.add(elt);
  xhr.addEventListener("loadend", () => {
    // The form stays on the screen until the page that its answer names has arrived.
    if (xhr.getResponseHeader("HX-Location")) awaitingNextPage.push(elt);
    else atWork.delete(elt);
  });
});

function releaseAll() {
  for (const element of awaitingNextPage) atWork.delete(element);
  awaitingNextPage = [];
}
