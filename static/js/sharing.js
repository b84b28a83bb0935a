// The Comments tab of a shared chat, and replies to a thread wherever it is drawn.
import { byId, isComposing, on, withCommandKey } from "./events.js";
import { get } from "./http.js";
import { morph, parse } from "./morph.js";

let asked = 0;

async function refresh() {
  const tab = byId("threads");
  if (!tab) return;
  const request = (asked += 1);
  // While Oda cannot be reached the page says so, and the tab keeps what it has.
  const html = await get(tab.dataset.source).then((response) => response.text(), () => "");
  if (!html || request !== asked) return;
  morph(tab, parse(html).firstElementChild);
  htmx.process(tab);
}

document.addEventListener("chat:changed", refresh);

on("keydown", ".thread .reply", (event, form) => {
  if (event.key === "Enter" && withCommandKey(event) && !isComposing(event)) form.requestSubmit();
});

// The button may be about to go, and focus must not fall out of the panel with it.
on("htmx:beforeRequest", ".thread .quiet-button", (event, button) => {
  button.closest(".thread").focus({ preventScroll: true });
});
