// Where the keyboard's focus goes when a page arrives, or when the control that had it leaves.
import { byId, on } from "../events.js";

// Not `hover`, which a computer without a mouse lacks too.
export const hasKeyboard = matchMedia("not all and (pointer: coarse)");
let pressed = null;
let around = {};

function toBox() {
  // On a touch screen, focus in the box would bring the keyboard up.
  const box = hasKeyboard.matches ? byId("prompt") : null;
  (box ?? byId("scroller"))?.focus({ preventScroll: true });
}

/** After a switch of versions: the new page's arrow that stands where the pressed one stood. */
function arrowLike(pressedArrow) {
  const shownTurn = byId(new URLSearchParams(location.search).get("show"));
  const arrows = [...(shownTurn ?? byId("end") ?? document).querySelectorAll("[data-switch]")];
  return arrows.find(({ ariaLabel }) => ariaLabel === pressedArrow.ariaLabel) ?? arrows[0];
}

/** What the action led to, or else the control that was pressed, or the nearest thing to where that was. */
function nextControls() {
  const dialog = document.querySelector("dialog[open]");
  if (dialog) {
    const offered = dialog.querySelector(".git-run > .button, .pushed .button");
    return [offered, dialog.contains(pressed) && pressed, dialog.querySelector("[data-close]")];
  }
  return [pressed, around.row?.querySelector("button"), around.pane];
}

function catchFall() {
  if (!pressed || pressed.matches("[data-switch]")) return;
  const focused = document.activeElement;
  const isWorking = pressed.isConnected && pressed.disabled;
  const hasFallen = focused === document.body || !focused.checkVisibility();
  if (isWorking || !hasFallen) return;
  const next = nextControls().find((control) => control && control.checkVisibility() && !control.disabled);
  if (next) next.focus({ preventScroll: true });
  else toBox();
}

on("click", "button", (event, button) => {
  pressed = button;
  around = { row: button.closest("li"), pane: button.closest(".pane") };
});
// A click on plain text leaves the focus on the page, and that is the person's own doing.
on("pointerdown", "body", () => (pressed = null));

document.addEventListener("page:shown", () => {
  const arrow = pressed?.matches("[data-switch]") && arrowLike(pressed);
  pressed = null;
  if (arrow) arrow.focus({ preventScroll: true });
  else toBox();
});

// Captured, since `close` does not bubble, and after the others, which may enable a button or remove a dialog.
for (const type of ["page:patched", "htmx:afterSettle", "htmx:afterRequest", "close"]) {
  document.addEventListener(type, () => pressed && setTimeout(catchFall), true);
}
