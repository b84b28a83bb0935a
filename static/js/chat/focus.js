// Where the keyboard's focus goes when a page arrives, or when the control that had it leaves.
import { byId, on } from "../events.js";

// Not `hover`, which a computer without a mouse lacks too.
export const hasKeyboard = matchMedia("not all and (pointer: coarse)");
let pressed = null;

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

on("click", "#chat button", (event, button) => (pressed = button));

document.addEventListener("page:shown", () => {
  const arrow = pressed?.matches("[data-switch]") && arrowLike(pressed);
  pressed = null;
  if (arrow) arrow.focus({ preventScroll: true });
  else toBox();
});

for (const type of ["page:patched", "htmx:afterSettle"]) {
  document.addEventListener(type, () => {
    if (!pressed || pressed.matches("[data-switch]") || pressed.checkVisibility()) return;
    if ([document.body, pressed].includes(document.activeElement)) toBox();
    pressed = null;
  });
}
