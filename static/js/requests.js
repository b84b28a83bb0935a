// What every htmx request carries, and where the reason shows when one is refused.
import { newToken, reasonFor } from "./http.js";
import { toast } from "./toast.js";

const tokens = new WeakMap();

function placeFor(element) {
  return ["form", "dialog"].map((around) => element.closest(around)?.querySelector("[data-refusal]")).find(Boolean);
}

export function showRefusal(element, reason) {
  const place = element.isConnected && placeFor(element);
  if (place) place.textContent = reason;
  else toast(reason);
}

export function clearRefusal(element) {
  placeFor(element)?.replaceChildren();
}

document.addEventListener("htmx:configRequest", ({ detail: { elt, headers, parameters } }) => {
  headers["X-CSRFToken"] = document.body.dataset.csrf;
  if (elt.hasAttribute("data-token")) {
    if (!tokens.has(elt)) tokens.set(elt, newToken());
    parameters.token = tokens.get(elt);
  }
  clearRefusal(elt);
  elt.closest("form")?.querySelector("[data-outcome]")?.replaceChildren();
});

function explain({ target, detail: { xhr } }) {
  if (target.hasAttribute("data-quiet")) return;
  showRefusal(target, reasonFor(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText));
}

document.addEventListener("htmx:sendError", explain);
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.status < 400) return;
  // A refusal is an answer, which htmx would log as a fault.
  event.preventDefault();
  explain(event);
});
