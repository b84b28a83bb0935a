// Draws what the socket sends. sessions_app/live/follower.py makes these patches.
import { isEditing } from "./chat/editor.js";
import { isFollowing, keepFollowing } from "./chat/scroll.js";
import { byId } from "./events.js";
import { morph, morphChildren, parse } from "./morph.js";
import { moveOn } from "./navigation.js";

export function applyPatches(patches) {
  const following = isFollowing();
  for (const patch of patches) {
    if (patch.go) leave(patch.url);
    else if (patch.stream) stream(patch);
    else if (patch.abandon) byId(patch.abandon)?.remove();
    else if (patch.reasoning) reason(patch.reasoning);
    else draw(patch, following);
  }
  keepFollowing(following);
  if (patches.some((patch) => patch.html && !patch.stream)) document.dispatchEvent(new Event("page:patched"));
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

function stream({ stream: id, into, keep, html }) {
  if (!byId(id)) {
    const block = parse('<div class="block"><div class="prose answer"></div></div>').firstElementChild;
    block.id = id;
    byId(into)?.append(block);
  }
  const answer = byId(id)?.querySelector(".answer");
  if (answer) morphChildren(answer, parse(html), keep ? (answer.children[keep - 1]?.nextSibling?.nextSibling ?? null) : answer.firstChild);
}

function reason(text) {
  for (const place of document.querySelectorAll("#turns [data-reasoning]")) {
    const shown = place.matches(".title") ? text.trim().split("\n\n").at(-1).slice(0, 300) : text;
    morphChildren(place, { childNodes: [new Text(shown)] });
  }
}
