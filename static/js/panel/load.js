// Fills an element from an address, and says so while it waits or if it fails.
import { byId } from "../events.js";
import { get } from "../http.js";
import { parse } from "../morph.js";

const newest = new WeakMap();

export function copyOf(template) {
  return template.content.firstElementChild.cloneNode(true);
}

/** Their address comes from the page: they import this module, and hashed names cannot refer to each other. */
export function loadReviewScripts() {
  // The page of attempts shows comparisons too, and has no panel.
  const host = byId("panel") ?? byId("attempts-compared");
  return import(host.dataset.script).catch(() => {
    throw new Error("Part of this page could not be loaded. Check that Oda is running, then reload.");
  });
}

/** `reads` picks the words: "tab" or "changes". Only the newest request for an element is shown. */
export async function load(element, url, { reads = "changes", check, then } = {}) {
  const request = {};
  newest.set(element, request);
  const answer = Promise.all([get(url), loadReviewScripts()]);
  element.replaceChildren(copyOf(byId(`waiting-for-${reads}`)));
  let content;
  try {
    const [response] = await answer;
    check?.(response);
    content = parse(await response.text());
  } catch (error) {
    const retry = () => load(element, url, { reads, check, then });
    if (newest.get(element) === request) showFailure(element, error, retry, reads);
    return;
  }
  if (newest.get(element) !== request || !element.isConnected) return;
  element.replaceChildren(content);
  then?.();
}

export function showFailure(element, error, retry, reads = "changes") {
  const failure = copyOf(byId(`failed-${reads}`));
  failure.querySelector(".muted").textContent = error.message;
  failure.querySelector("button").addEventListener("click", () => {
    // The button is about to go, and focus must not fall out of the panel with it.
    element.closest("[tabindex]")?.focus({ preventScroll: true });
    retry();
  });
  element.replaceChildren(failure);
}
