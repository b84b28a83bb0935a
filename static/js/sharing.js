// The tabs for a shared chat's comments and a pull request, and replies to a thread wherever it is drawn.
import { isComposing, on, withCommandKey } from "./events.js";
import { get } from "./http.js";
import { morph, parse } from "./morph.js";

async function refresh(tab) {
  const request = (tab.asked = {});
  // While Oda cannot be reached the page says so, and the tab keeps what it has.
  const html = await get(tab.dataset.source).then((response) => response.text(), () => "");
  if (!html || request !== tab.asked) return;
  morph(tab, parse(html).firstElementChild);
  htmx.process(tab);
}

document.addEventListener("chat:changed", () => document.querySelectorAll(".discussion").forEach(refresh));

on("keydown", ".thread .reply", (event, form) => {
  if (event.key === "Enter" && withCommandKey(event) && !isComposing(event)) form.requestSubmit();
});

// The button may be about to go, and focus must not fall out of the panel with it.
on("htmx:beforeRequest", ".thread .quiet-button", (event, button) => {
  button.closest(".thread").focus({ preventScroll: true });
});
