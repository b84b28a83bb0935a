// Opening a step's row. Its body loads then, and again whenever the step changes while it is open.
import { on } from "../events.js";
import { get } from "../http.js";
import { morphChildren, parse } from "../morph.js";
import { isFollowing, keepFollowing } from "./scroll.js";

const HELPER_REFRESH_MS = 1000;
const loaded = new WeakMap();
const loading = new WeakSet();

const toggleOf = (step) => step.querySelector(".step-toggle");
const isOpen = (step) => step.isConnected && toggleOf(step).getAttribute("aria-expanded") === "true";

on("click", ".step-row", (event, row) => {
  if (event.target.closest("a, [hx-post]")) return;
  const step = row.parentElement;
  const opens = !isOpen(step);
  toggleOf(step).setAttribute("aria-expanded", opens);
  // Nested rows show from the start, and hide only once their parent has been closed.
  step.querySelector(":scope > .step-children").style.display = opens ? "" : "none";
  refresh(step);
});

async function refresh(step) {
  const { revision } = step.dataset;
  if (!isOpen(step) || loading.has(step) || loaded.get(step) === revision) return;
  const body = step.querySelector(":scope > .step-body");
  loading.add(step);
  try {
    const html = await (await get(toggleOf(step).dataset.body)).text();
    const following = loaded.has(step) && isFollowing();
    morphChildren(body, parse(html));
    keepFollowing(following);
    htmx.process(body);
    loaded.set(step, revision);
  } catch (error) {
    if (!loaded.has(step)) body.textContent = error.message;
    return;
  } finally {
    loading.delete(step);
  }
  refreshOpen();
  if (body.querySelector(":scope > [data-at-work]")) setTimeout(refreshAgain, HELPER_REFRESH_MS, step);
}

/** A helper's steps belong to another chat, so this page's socket says nothing of them. */
function refreshAgain(step) {
  loaded.set(step, "");
  refresh(step);
}

function refreshOpen() {
  for (const toggle of document.querySelectorAll(".step-toggle[aria-expanded=true]")) refresh(toggle.closest(".step"));
}

document.addEventListener("page:patched", refreshOpen);

// Instructions that the person has folded away are no longer part of the answer.
document.addEventListener("htmx:configRequest", ({ detail: { elt, parameters } }) => {
  if (elt.matches(".approval:has([data-toggle][aria-expanded=false])")) delete parameters.instructions;
});
