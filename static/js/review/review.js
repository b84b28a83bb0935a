// The review tab: which file it is at, how files are shown, its tree, and the marks on files already viewed.
import { on } from "../events.js";
import { get } from "../http.js";
import { load } from "../panel/load.js";
import { openTab, optionsOf, reloadQuietly, setOptions, tabAround } from "../panel/tabs.js";
import { recall, remember } from "../stored.js";
import { toast } from "../toast.js";
import { afterPaint } from "./comparison.js";
import { Stack, stackOf } from "./stack.js";

const FILTER_MS = 120;
// Fewer are seen at a glance, and their lines need the width more.
const FILES_FOR_TREE = 5;
const VIEWED_KEPT = 5000;
// Browsers limit how often a page may change its address.
const ADDRESS_MS = 300;
let filtering;
let addressing;

export function showFile(review, key, then) {
  const stack = stackOf(review);
  if (stack.slot.contains(document.activeElement)) review.parentElement.focus({ preventScroll: true });
  stack.show(stack.sectionOf(key) ?? addFile(review, key), then);
  setOptions(review, { file: key });
}

function addFile(review, key) {
  const { name } = treeFile(review, key).dataset;
  review.querySelector("[data-file]").add(new Option(name, key));
  return stackOf(review).add(key, name);
}

/** Follows the tree, so a filter also narrows these steps. False at either end. */
export function stepFile(review, step, then) {
  const keys = [...review.querySelectorAll(".tree-file")].map((file) => file.value);
  const key = keys[keys.indexOf(review.querySelector("[data-file]").value) + step];
  if (key) showFile(review, key, then);
  return Boolean(key);
}

/** Where the style sheet has no room for the tree beside the code, it lies over it. */
const treeCoversCode = (review) => getComputedStyle(review.querySelector(".tree")).position === "absolute";

export function showTree(review, isShown) {
  review.querySelector("[data-tree]").ariaExpanded = isShown;
  review.querySelector(".tree").hidden = !isShown;
  if (isShown) review.querySelector('.tree-file[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function treeFile(review, key) {
  return review.querySelector(`.tree-file[value="${key}"]`);
}

// A mark belongs to both sides' bytes, so a file that changes again is no longer viewed.
const viewedIn = (review) => new Set(recall("localStorage", `viewed.${review.dataset.chat}`, []));

function drawTree(review) {
  const viewed = viewedIn(review);
  const current = review.querySelector("[data-file]").value;
  review.viewedKeys ??= new Set();
  for (const file of review.querySelectorAll(".tree-file")) {
    const isViewed = viewed.has(file.dataset.fingerprint);
    review.viewedKeys[isViewed ? "add" : "delete"](file.value);
    file.classList.toggle("is-viewed", isViewed);
    file.ariaCurrent = file.value === current;
  }
  for (const shown of review.querySelectorAll(".review-file")) {
    const isViewed = viewed.has(shown.dataset.fingerprint);
    shown.querySelector("[data-viewed]").checked = isViewed;
    review.viewedKeys[isViewed ? "add" : "delete"](shown.dataset.key);
  }
  for (const option of review.querySelector("[data-file]").options) {
    const isViewed = review.viewedKeys.has(option.value);
    if (isViewed !== option.hasAttribute("label")) {
      if (isViewed) option.label = `✓ ${option.text}`;
      else option.removeAttribute("label");
    }
  }
  review.querySelector("[data-progress]").textContent = `${review.viewedKeys.size} of ${review.dataset.files} viewed`;
}

function drawOptions(review) {
  const options = optionsOf(review);
  review.classList.toggle("wrapped", options.has("wrap"));
  review.classList.toggle("two-sided", options.get("view") !== "unified");
  for (const button of review.querySelectorAll("[data-option]")) {
    const isOn = options.get(button.dataset.option) === button.value;
    button.classList.toggle("on", isOn);
    if (button.dataset.on) button.ariaLabel = button.title = isOn ? button.dataset.on : button.dataset.off;
    else button.ariaPressed = isOn;
  }
}

/** Returns a function that scrolls a later drawing of the file to the line now at the top. */
function placeIn(review) {
  const stack = stackOf(review);
  const section = stack.current;
  const box = section.querySelector(".review-file .file-bar")?.getBoundingClientRect();
  if (!box || stack.slot.scrollTop <= section.offsetTop) return undefined;
  const numbers = [...section.querySelectorAll(".chunk")]
    .filter((chunk) => chunk.getBoundingClientRect().bottom > box.bottom)
    .slice(0, 2)
    .flatMap((chunk) => [...chunk.querySelectorAll(".num[data-new]")]);
  const line = numbers.find((number) => number.getBoundingClientRect().top >= box.bottom)?.dataset.new;
  return function goBack() {
    if (section !== stack.current) return;
    const number = section.querySelector(`.num[data-new="${line}"]`);
    if (number) return stack.scrollTo(number);
    // After the other listeners, which add bars among the new rows.
    const later = () => queueMicrotask(goBack);
    section.querySelector("[data-partial]")?.addEventListener("comparison:grown", later, { once: true });
  };
}

/** Loads the review again, and goes back to a line of its current file. */
export function reloadAt(review, line) {
  const pane = review.parentElement;
  function goBack() {
    const stack = stackOf(pane.firstElementChild);
    const number = stack?.current.querySelector(`.num[data-new="${line}"]`);
    if (!number) return;
    number.closest(".diff").focus({ preventScroll: true });
    pane.querySelector(".first-frame")?.classList.remove("first-frame");
    number.scrollIntoView({ block: "center" });
  }
  // After the other listeners, which lay the review out.
  pane.addEventListener("tab:shown", () => queueMicrotask(goBack), { once: true });
  setOptions(review, { file: stackOf(review).current.dataset.key }, { reload: true });
}

on("tab:shown", ".review", (event, review) => {
  const file = review.querySelector(".review-file");
  if (!file) return;
  drawOptions(review);
  file.dispatchEvent(new Event("review:file", { bubbles: true }));
  if (review.dataset.files >= FILES_FOR_TREE && !treeCoversCode(review)) showTree(review, true);
  const stack = new Stack(review);
  if (!file.querySelector("[data-unfold]")) stack.current.dataset.unfolded = "";
  const { slot } = stack;
  afterPaint(() => slot.classList.remove("first-frame"));
});

on("review:file", ".review", (event, review) => drawTree(review));

on("review:current", ".review", (event, review) => {
  const { key } = event.target.dataset;
  review.querySelector("[data-file]").value = key;
  drawTree(review);
  treeFile(review, key)?.scrollIntoView({ block: "nearest" });
  clearTimeout(addressing);
  addressing = setTimeout(() => noteFileInAddress(review), ADDRESS_MS);
});

function noteFileInAddress(review) {
  const isInFront = review.offsetWidth > 0;
  if (isInFront) setOptions(review, { file: stackOf(review).current.dataset.key });
}

on("click", ".review [data-option]", (event, button) => {
  const review = button.closest(".review");
  const goBack = placeIn(review);
  setOptions(review, { [button.dataset.option]: button.classList.contains("on") ? "" : button.value });
  drawOptions(review);
  if (button.dataset.option === "wrap") goBack?.();
  else stackOf(review).readAgain(goBack);
});

on("change", ".review [data-file]", (event, selector) => showFile(selector.closest(".review"), selector.value));
on("click", ".tree-file", (event, file) => {
  const review = file.closest(".review");
  showFile(review, file.value);
  putTreeAway(review);
});

/** Says whether the tree lay over the code. */
export function putTreeAway(review) {
  const tree = review.querySelector(".tree:not([hidden])");
  if (!tree || !treeCoversCode(review)) return false;
  if (tree.contains(document.activeElement)) review.parentElement.focus({ preventScroll: true });
  showTree(review, false);
  return true;
}

on("pointerdown", ".review-slot", (event, slot) => putTreeAway(slot.closest(".review")));
on("click", "[data-unfold]", (event, button) => {
  const section = button.closest(".file-section");
  if (document.activeElement === button) button.closest(".pane").focus({ preventScroll: true });
  stackOf(section).unfold(section);
});
on("click", ".review [data-tree]", (event, button) => showTree(button.closest(".review"), button.ariaExpanded === "false"));
on("click", ".review [data-refresh]", (event, button) => setOptions(button, {}, { reload: true }));

on("change", ".review [data-range]", (event, range) => {
  const { url } = range.selectedOptions[0].dataset;
  if (url) openTab(url, { key: tabAround(range).key });
  else setOptions(range, { since: range.value }, { reload: true });
});

const isBeingWrittenIn = (review) =>
  [...review.querySelectorAll("textarea")].some((box) => box.value || box === document.activeElement);

// A range that runs to the version's last turn, or to the files on disk, takes in each turn that ends,
// unless a comment or a reply is being written.
document.addEventListener("chat:changed", () => {
  const lastEnded = [...document.querySelectorAll('.turn:not([data-state="running"], [data-kind="compaction"])')].at(-1);
  for (const review of document.querySelectorAll(".review")) {
    const isBehind = Number(lastEnded?.dataset.seq) > Number(review.dataset.lastTurn);
    const isOpenEnded = optionsOf(review).has("since") || review.dataset.tabKey === "review-git";
    if (isBehind && isOpenEnded && !isBeingWrittenIn(review)) reloadQuietly(review);
  }
});

on("input", ".review [data-filter]", (event, filter) => {
  clearTimeout(filtering);
  const review = filter.closest(".review");
  const url = `${filter.dataset.filter}?${new URLSearchParams({ filter: filter.value })}`;
  filtering = setTimeout(() => load(review.querySelector(".tree-list"), url, { then: () => drawTree(review) }), FILTER_MS);
});

on("change", ".review [data-viewed]", (event, box) => {
  const review = box.closest(".review");
  const viewed = viewedIn(review);
  viewed[box.checked ? "add" : "delete"](box.closest(".review-file").dataset.fingerprint);
  remember("localStorage", `viewed.${review.dataset.chat}`, [...viewed].slice(-VIEWED_KEPT));
  drawTree(review);
});

// Fetched here, so that a refusal or a gap in the patch is said on the page.
on("click", ".review [data-patch]", async (event, link) => {
  event.preventDefault();
  try {
    const response = await get(link.href);
    const download = response.headers.get("Content-Disposition").split('"')[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    if (response.headers.get("Oda-Incomplete")) toast("The patch leaves some changes out. Its first lines say which.", 8);
  } catch (error) {
    toast(error.message);
  }
});
