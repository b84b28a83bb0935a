// Where the keyboard's focus goes when a page arrives, or when the control that had it leaves.
import { byId, on } from "../events.js";

export const hasKeyboard = matchMedia("(hover: hover)");
let pressed = null;

const toBox = () => (hasKeyboard.matches && byId("prompt") ? byId("prompt") : byId("scroller"))?.focus({ preventScroll: true });

on("click", "#chat button", (event, button) => (pressed = button));

document.addEventListener("page:shown", () => {
  const [arrow, turn] = [pressed?.matches("[data-switch]") && pressed.ariaLabel, new URLSearchParams(location.search).get("show")];
  const arrows = arrow ? [...(byId(turn) ?? byId("end") ?? document).querySelectorAll("[data-switch]")] : [];
  pressed = null;
  if (arrows.length) (arrows.find(({ ariaLabel }) => ariaLabel === arrow) ?? arrows[0]).focus({ preventScroll: true });
  else toBox();
});

for (const type of ["page:patched", "htmx:afterSettle"]) {
  document.addEventListener(type, () => {
    if (!pressed || pressed.matches("[data-switch]") || pressed.checkVisibility()) return;
    if ([document.body, pressed].includes(document.activeElement)) toBox();
    pressed = null;
  });
}
