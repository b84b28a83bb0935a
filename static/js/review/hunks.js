// The bar above each change, which says where the change came from and can revert it.
import { byId, on, withCommandKey } from "../events.js";
import { get, post } from "../http.js";
import { coversChat, setFull } from "../panel/frame.js";
import { carryOver, closePanel } from "../panel/index.js";
import { copyOf } from "../panel/load.js";
import { tabAround } from "../panel/tabs.js";
import { toast } from "../toast.js";
import { drawComments, drawThreads } from "./comments.js";
import { showFile } from "./review.js";
import { stackOf } from "./stack.js";

const HEIGHTS = { row: 20, "hunk-bar": 25, gap: 26 };
const notesOf = new WeakMap();

function addBars(file) {
  const template = file.closest(".review").querySelector('[data-template="hunk"]');
  for (const row of file.querySelectorAll(".row[data-first]")) {
    if (row.previousElementSibling?.matches(".hunk-bar")) continue;
    const bar = copyOf(template);
    if (row.dataset.hunk) {
      bar.dataset.hunk = row.dataset.hunk;
    } else if (bar.querySelector("[data-revert]")) {
      bar.querySelector("[data-revert]").remove();
      bar.querySelector(".origin").textContent = "Part of a larger change. Show whitespace to revert it.";
    }
    row.before(bar);
  }
  // Browsers do not hold the reader's place inside sticky rows, so a chunk must know its height before it is drawn.
  for (const chunk of file.querySelectorAll(".chunk:not([style])")) {
    const height = [...chunk.children].reduce((sum, part) => sum + (HEIGHTS[part.classList[0]] ?? 0), 0);
    chunk.style.containIntrinsicBlockSize = `auto ${height}px`;
  }
}

async function refresh(file) {
  const notes = notesOf.get(file);
  const asked = (notes.asked += 1);
  try {
    const response = await get(`${file.dataset.address}notes/${notes.origins ? "" : "?origins"}`);
    const fresh = await response.json();
    if (asked !== notes.asked || !file.isConnected) return;
    Object.assign(notes, fresh);
    draw(file);
  } catch {
    // The next change in the chat asks again. Until then the bars say nothing, rather than something wrong.
  }
}

function draw(file) {
  const { origins, reverted, comments, threads, file_reverted: isGone } = notesOf.get(file);
  file.classList.toggle("file-reverted", Boolean(isGone));
  if (comments.length || threads.length) file.querySelector("[data-unfold]")?.click();
  if (!file.querySelector(".diff")) return;
  const gone = new Set(reverted.map(String));
  for (const part of file.querySelectorAll("[data-hunk]")) part.classList.toggle("reverted", gone.has(part.dataset.hunk));
  drawPartlyReverted(file);
  for (const place of origins ? file.querySelectorAll(".hunk-bar[data-hunk] .origin:empty") : []) {
    place.append(...originOf(origins[place.parentElement.dataset.hunk]));
  }
  drawThreads(file, threads);
  drawComments(file, comments);
}

// A revert in one turn's review may have taken back only some lines of a range's change.
function drawPartlyReverted(file) {
  const { partly_reverted: hunks = [], reverted_lines: numbers = [] } = notesOf.get(file);
  for (const bar of file.querySelectorAll(".hunk-bar[data-hunk]")) {
    bar.classList.toggle("partly-reverted", hunks.includes(Number(bar.dataset.hunk)));
  }
  const lines = new Set(numbers.map(String));
  for (const number of file.querySelectorAll(".num.added")) number.classList.toggle("gone", lines.has(number.dataset.new));
}

function originOf(step) {
  if (!step) return ["No step wrote this"];
  if (!step.url) return [step.words ?? "Written by a step in a deleted chat"];
  const link = Object.assign(document.createElement("a"), { href: step.url, textContent: "Why this line" });
  link.dataset.step = step.element;
  return [link, ` · ${step.words}`];
}

on("review:file", ".review-file", (event, file) => {
  notesOf.set(file, { asked: 0, reverted: [], comments: [], threads: [] });
  addBars(file);
  draw(file);
  refresh(file);
});

on("comparison:grown", ".review-file", (event, file) => {
  addBars(file);
  draw(file);
});

document.addEventListener("chat:changed", () => document.querySelectorAll(".near .review-file").forEach(refresh));
on("htmx:afterSettle", ".opinion:has([data-finding])", (event, line) => {
  line.closest(".review").querySelectorAll(".near .review-file").forEach(refresh);
});
on("click", "[data-finding]", (event, button) => {
  const review = button.closest(".review");
  showFile(review, button.value, async () => {
    const file = stackOf(review).current.querySelector(".review-file");
    await refresh(file);
    const finding = file.querySelector(`[data-thread="${button.dataset.finding}"]`);
    finding?.focus({ preventScroll: true });
    if (finding) stackOf(review).scrollTo(finding);
  });
});
on("review:changed", ".review-file", (event, file) => refresh(file));

on("click", ".review-file [data-revert]", async (event, button) => {
  const file = button.closest(".review-file");
  const bar = button.closest(".hunk-bar, .file-bar");
  const problem = bar.querySelector(".problem");
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  problem.textContent = "";
  try {
    await post(`${file.dataset.address}revert/`, { fingerprint: file.dataset.fingerprint, hunk: bar.dataset.hunk ?? "" });
    toast(`${bar.dataset.hunk ? "Change" : "File"} reverted. You can undo this in the chat.`, 5);
    bar.focus({ preventScroll: true });
    await refresh(file);
  } catch (error) {
    problem.textContent = error.message;
  }
  button.ariaDisabled = null;
});

on("click", "a[data-step]", (event, link) => {
  if (withCommandKey(event) || event.shiftKey) return;
  event.preventDefault();
  const tab = tabAround(link);
  link.closest("dialog")?.close();
  setFull(false);
  if (coversChat()) closePanel();
  const step = byId(link.dataset.step);
  if (step) return revealStep(step);
  if (tab && !link.closest("[hidden]")) carryOver(tab);
  const away = Object.assign(document.createElement("a"), { href: link.href, hidden: true });
  byId("scroller").append(away);
  htmx.process(away);
  away.click();
});

function revealStep(step) {
  step.closest("details").open = true;
  const toggle = step.querySelector(".step-toggle");
  if (toggle.ariaExpanded === "false") toggle.click();
  step.scrollIntoView({ block: "center" });
  toggle.focus({ preventScroll: true });
}
