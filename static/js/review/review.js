// The review tab: which file it shows and how, its tree, and the marks on files already viewed.
import { on } from "../events.js";
import { get } from "../http.js";
import { load } from "../panel/load.js";
import { optionsOf, setOptions } from "../panel/tabs.js";
import { recall, remember } from "../stored.js";
import { toast } from "../toast.js";
import { afterPaint } from "./comparison.js";

const FILTER_MS = 120;
// From this width the tree sits beside the comparison, and takes none of its height.
const ROOM_FOR_TREE = 860;
const VIEWED_KEPT = 5000;
let filtering;

export function showFile(review, key, then) {
  const selector = review.querySelector("[data-file]");
  selector.value = key;
  if (!selector.value) selector.add(new Option(treeFile(review, key).dataset.name, key, true, true));
  setOptions(review, { file: key });
  const slot = review.querySelector(".review-slot");
  if (slot.contains(document.activeElement)) review.parentElement.focus({ preventScroll: true });
  const options = optionsOf(review);
  const query = new URLSearchParams({ view: options.get("view") ?? "split", whitespace: options.get("whitespace") ?? "" });
  load(slot, `${slot.dataset.fileUrl.replace(/KEY(?!.*KEY)/, key)}?${query}`, {
    then: () => {
      fileShown(review);
      then?.();
    },
  });
  drawTree(review);
  treeFile(review, key)?.scrollIntoView({ block: "nearest" });
}

/** Follows the tree, so a filter also narrows these steps. False at either end. */
export function stepFile(review, step, then) {
  const keys = [...review.querySelectorAll(".tree-file")].map((file) => file.value);
  const key = keys[keys.indexOf(review.querySelector("[data-file]").value) + step];
  if (key) showFile(review, key, then);
  return Boolean(key);
}

export function showTree(review, isShown) {
  review.querySelector("[data-tree]").ariaExpanded = isShown;
  review.querySelector(".tree").hidden = !isShown;
  if (isShown) review.querySelector('.tree-file[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function treeFile(review, key) {
  return review.querySelector(`.tree-file[value="${key}"]`);
}

function fileShown(review) {
  drawTree(review);
  review.querySelector(".review-file").dispatchEvent(new Event("review:file", { bubbles: true }));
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
  const shown = review.querySelector(".review-file");
  if (shown) {
    const isViewed = viewed.has(shown.dataset.fingerprint);
    shown.querySelector("[data-viewed]").checked = isViewed;
    review.viewedKeys[isViewed ? "add" : "delete"](current);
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
  for (const button of review.querySelectorAll("[data-option]")) {
    const isOn = options.get(button.dataset.option) === button.value;
    button.classList.toggle("on", isOn);
    if (button.dataset.on) button.ariaLabel = button.title = isOn ? button.dataset.on : button.dataset.off;
    else button.ariaPressed = isOn;
  }
}

/** Returns a function that scrolls a later drawing of the file to the line now at the top. */
function placeIn(review) {
  const diff = review.querySelector(".diff");
  if (!diff?.scrollTop) return undefined;
  const box = diff.getBoundingClientRect();
  const numbers = [...diff.querySelectorAll(".chunk")]
    .filter((chunk) => chunk.getBoundingClientRect().bottom > box.top)
    .slice(0, 2)
    .flatMap((chunk) => [...chunk.querySelectorAll(".num[data-new]")]);
  const line = numbers.find((number) => number.getBoundingClientRect().top >= box.top)?.dataset.new;
  return function goBack() {
    const number = review.querySelector(`.num[data-new="${line}"]`);
    if (number) return number.scrollIntoView({ block: "start" });
    // After the other listeners, which add bars among the new rows.
    const later = () => queueMicrotask(goBack);
    review.querySelector("[data-partial]")?.addEventListener("comparison:grown", later, { once: true });
  };
}

on("tab:shown", ".review", (event, review) => {
  if (!review.querySelector(".review-file")) return;
  drawOptions(review);
  fileShown(review);
  if (review.dataset.files > 1 && review.offsetWidth >= ROOM_FOR_TREE) showTree(review, true);
  afterPaint(() => review.querySelector(".review-slot").classList.remove("first-frame"));
});

on("click", ".review [data-option]", (event, button) => {
  const review = button.closest(".review");
  const goBack = placeIn(review);
  setOptions(review, { [button.dataset.option]: button.classList.contains("on") ? "" : button.value });
  drawOptions(review);
  if (button.dataset.option === "wrap") goBack?.();
  else showFile(review, review.querySelector("[data-file]").value, goBack);
});

on("change", ".review [data-file]", (event, selector) => showFile(selector.closest(".review"), selector.value));
on("click", ".tree-file", (event, file) => showFile(file.closest(".review"), file.value));
on("click", ".review [data-tree]", (event, button) => showTree(button.closest(".review"), button.ariaExpanded === "false"));
on("change", ".review [data-range]", (event, range) => setOptions(range, { since: range.value }, { reload: true }));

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
