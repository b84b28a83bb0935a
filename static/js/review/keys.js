// Moving through a review by keyboard, and the buttons that do the same.
import { isComposing, on, withCommandKey } from "../events.js";
import { activePane } from "../panel/tabs.js";
import { linesOfChange, selectedLines, startComment } from "./comments.js";
import { editLines, linesInPreview, newLinesOf, openInEditor } from "./line_editing.js";
import { putTreeAway, showTree, stepFile } from "./review.js";
import { stackOf } from "./stack.js";

const ACTIONS = {
  j: (review) => stepChange(review, 1),
  k: (review) => stepChange(review, -1),
  n: (review) => stepFile(review, 1),
  p: (review) => stepFile(review, -1),
  v: (review) => stackOf(review).current.querySelector("[data-viewed]")?.click(),
  c: (review) => withLinesMeant(review, linesOfChange, (file, lines) => lines && startComment(file, lines)),
  e: (review) => withLinesMeant(review, newLinesOf, editLines),
  o: (review) => withLinesMeant(review, newLinesOf, openInEditor),
  f(review) {
    showTree(review, true);
    review.querySelector("[data-filter]").focus();
  },
};

const IN_PREVIEW = { e: editLines, o: openInEditor };

const barsOf = (review) => [...stackOf(review).current.querySelectorAll(".hunk-bar")];

/** The change last stepped to, while it is in view. */
function currentBar(review) {
  const bar = stackOf(review).current.querySelector(".hunk-bar.current");
  if (!bar) return null;
  const { top } = bar.getBoundingClientRect();
  const view = stackOf(review).slot.getBoundingClientRect();
  const isInView = top >= view.top - 1 && top < view.bottom;
  return isInView ? bar : null;
}

/** How many changes start above the view. A chunk out of view is judged whole, to spare laying out its rows. */
function barsAbove(review) {
  const edge = stackOf(review).slot.getBoundingClientRect().top - 1;
  const index = barsOf(review).findIndex(
    (bar) => bar.parentElement.getBoundingClientRect().bottom > edge && bar.getBoundingClientRect().top >= edge,
  );
  return index < 0 ? barsOf(review).length : index;
}

function nextBar(review, step) {
  const bars = barsOf(review);
  const current = currentBar(review);
  if (current) return bars[bars.indexOf(current) + step];
  const firstInView = barsAbove(review);
  return bars[step < 0 ? firstInView - 1 : firstInView];
}

function stepChange(review, step) {
  const next = nextBar(review, step);
  const isUnread = stackOf(review).current.querySelector(".waiting, .unread, .file-body:not(:has(*))");
  if (next) goTo(next);
  else if (!isUnread) stepFile(review, step, () => goTo(barsOf(review).at(step < 0 ? -1 : 0)));
}

function goTo(bar) {
  if (!bar) return;
  bar.closest(".review").querySelector(".hunk-bar.current")?.classList.remove("current");
  bar.classList.add("current");
  bar.focus({ preventScroll: true });
  stackOf(bar).scrollTo(bar);
}

/** Acts on the selected lines, or else on those of the current change. */
function withLinesMeant(review, linesOfBar, act) {
  const selected = [...review.querySelectorAll(".review-file")].find(selectedLines);
  if (selected) return act(selected, selectedLines(selected));
  const bar = currentBar(review) ?? barsOf(review)[barsAbove(review)] ?? barsOf(review).at(-1);
  act(stackOf(review).current.querySelector(".review-file"), bar && linesOfBar(bar));
}

on("keydown", "#panel", (event) => {
  const review = activePane()?.querySelector(".review:has(.review-slot)");
  const preview = activePane()?.querySelector(".tab.preview");
  const actions = review ? ACTIONS : IN_PREVIEW;
  const action = Object.hasOwn(actions, event.key) && actions[event.key];
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (!(review || preview) || !action || isTyping || withCommandKey(event) || event.altKey) return;
  event.preventDefault();
  if (review) action(review);
  else action(preview, linesInPreview(preview));
});

on("keydown", ".review [data-filter]", (event, filter) => {
  const review = filter.closest(".review");
  if (event.key === "Escape" && !filter.value && !putTreeAway(review)) review.parentElement.focus();
  if (event.key !== "Enter" || isComposing(event)) return;
  event.preventDefault();
  const first = review.querySelector(".tree-file");
  first?.focus();
  first?.click();
});

// Captured, so that the same key does not go on to close the panel.
document.addEventListener(
  "keydown",
  (event) => {
    const review = event.key === "Escape" && !event.target.matches("input, textarea") && event.target.closest(".review");
    if (review && putTreeAway(review)) event.stopPropagation();
  },
  true,
);

on("click", ".review [data-go]", (event, button) => ACTIONS[button.dataset.go](button.closest(".review")));
