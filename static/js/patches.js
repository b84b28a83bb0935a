// Draws what the socket sends. sessions_app/live/ makes these patches.
import { isEditing } from "./chat/editor.js";
import { isFollowing, keepFollowing } from "./chat/scroll.js";
import { byId } from "./events.js";
import { morph, morphChildren, parse } from "./morph.js";
import { moveOn } from "./navigation.js";

const REASONING_IN_TITLE = 300;
// The server leaves out the start that a text shares with the one before it. `reuse` says how long that start is.
let lastHtml = "";
let lastReasoning = "";

export function applyPatches(patches) {
  const following = isFollowing();
  for (const patch of patches) {
    if (patch.go) leave(patch.url);
    else if (patch.event) document.dispatchEvent(new Event(patch.event));
    else if (patch.stream) stream(patch);
    else if (patch.abandon) byId(patch.abandon)?.remove();
    else if ("reasoning" in patch) reason(patch);
    else draw(patch, following);
  }
  keepFollowing(following);
  if (!patches.some((patch) => patch.html && !patch.stream)) return;
  document.dispatchEvent(new Event("page:patched"));
  // A turn's end shows more buttons, which may take a line of their own.
  keepFollowing(following);
}

/** The server says so again each second, until the page has gone. */
function leave(url = document.body.dataset.home) {
  if (!isEditing()) moveOn(url);
}

function draw({ html, into }, following) {
  const wanted = parse(html).firstElementChild;
  const existing = byId(wanted.id);
  if (existing) {
    const growingRuns = existing.querySelectorAll(".run > summary[hidden]");
    morph(existing, wanted);
    if (following) growingRuns.forEach(foldUnlessInUse);
  } else if (byId(into)) insertInOrder(byId(into), wanted);
  else return;
  htmx.process(existing ?? wanted);
}

function foldUnlessInUse(summary) {
  const run = summary.parentElement;
  if (run && !summary.hidden && !run.querySelector("[aria-expanded=true], :focus")) run.open = false;
}

/** A reply that is still streaming has no number yet, and stays last. */
function insertInOrder(parent, element) {
  let next = null;
  for (let child = parent.lastElementChild; child; child = child.previousElementSibling) {
    if (child.dataset.seq ? Number(child.dataset.seq) < Number(element.dataset.seq) : !child.id) break;
    next = child;
  }
  parent.insertBefore(element, next);
}

/** The answer's first `keep` blocks stay, and the HTML takes the place of the rest. */
function stream({ stream: id, into, keep, reuse, html }) {
  lastHtml = lastHtml.slice(0, reuse) + html;
  // A draft may come after the answer that it became.
  if (byId(id)?.dataset.seq) return;
  if (!byId(id)) {
    const block = parse('<div class="block"><div class="prose answer"></div></div>').firstElementChild;
    block.id = id;
    byId(into)?.append(block);
  }
  const answer = byId(id)?.querySelector(".answer");
  if (answer) morphChildren(answer, parse(lastHtml), firstNodeAfter(answer, keep));
}

function firstNodeAfter(answer, blocks) {
  if (!blocks) return answer.firstChild;
  const lineBreak = answer.children[blocks - 1]?.nextSibling;
  return lineBreak?.nextSibling ?? null;
}

function reason({ reasoning, reuse }) {
  lastReasoning = lastReasoning.slice(0, reuse) + reasoning;
  const lastParagraph = lastReasoning.trim().split("\n\n").at(-1).slice(0, REASONING_IN_TITLE);
  for (const place of document.querySelectorAll("#turns [data-reasoning]")) {
    const shown = place.matches(".title") ? lastParagraph : lastReasoning;
    morphChildren(place, { childNodes: [new Text(shown)] });
  }
}
