// Where the keyboard's focus goes when a page arrives, or when the control that had it leaves.
import { byId, on } from "../events.js";

// Not `hover`, which a computer without a mouse lacks too.
export const hasKeyboard = matchMedia("not all and (pointer: coarse)");
let pressed = null;
let around = [];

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

/** The control that was pressed if it is still there, or else the next thing to do near where it was. */
function moveOn() {
  const dialog = document.querySelector("dialog[open]");
  const usable = (control) => control?.checkVisibility() && !control.disabled;
  const inDialog = dialog ? [".git-run .button", "[autofocus]", "[data-close]"].flatMap((kind) => [...dialog.querySelectorAll(kind)]) : [];
  const nearby = around.filter((place) => place.isConnected);
  const inRow = nearby[0]?.matches("li") ? nearby[0].querySelectorAll("button") : [];
  const next = [...inDialog, pressed, ...inRow, ...nearby.filter((place) => place.matches("[tabindex]"))].find(usable);
  if (next) next.focus({ preventScroll: true });
  else toBox();
}

function catchFall() {
  if (!pressed || pressed.matches("[data-switch]")) return;
  const focused = document.activeElement;
  const isWorking = pressed.isConnected && pressed.disabled;
  if (!isWorking && (focused === document.body || !focused.checkVisibility())) moveOn();
}

on("click", "button", (event, button) => {
  pressed = button;
  around = [button.closest("li"), button.closest(".pane")].filter(Boolean);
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
