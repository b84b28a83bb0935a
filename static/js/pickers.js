// Enter in a picker's search field opens the first hit for what is typed now, and not for an earlier keystroke.
import { isComposing, on } from "./events.js";

const answeredQueries = new WeakMap();
let fieldAwaitingHits = null;

const hitsAreFresh = (field) => !field.hasAttribute("hx-get") || (answeredQueries.get(field) ?? "") === field.value;

function openFirstHit(field) {
  fieldAwaitingHits = null;
  field.closest(".picker[open]")?.querySelector(".pick")?.click();
}

on("keydown", ".picker input", (event, field) => {
  if (isComposing(event)) return;
  fieldAwaitingHits = null;
  if (event.key === "Escape") field.closest(".picker").close();
  if (event.key !== "Enter") return;
  if (hitsAreFresh(field)) openFirstHit(field);
  else fieldAwaitingHits = field;
});

// A list that was cut is drawn again, longer. The reader goes on from its first new hit.
on("htmx:beforeSwap", "#hits", ({ detail }, list) => {
  if (!detail.requestConfig.elt.matches("button")) return;
  const shown = list.querySelectorAll("a.pick").length;
  list.addEventListener("htmx:afterSettle", () => list.querySelectorAll(".pick")[shown]?.focus(), { once: true });
});

on("htmx:afterRequest", ".picker input", ({ detail }, field) => {
  if (!detail.successful) return;
  answeredQueries.set(field, detail.requestConfig.parameters[field.name]);
  if (field === fieldAwaitingHits && hitsAreFresh(field)) openFirstHit(field);
});
