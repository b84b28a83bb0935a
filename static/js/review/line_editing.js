// Editing lines in place, in a review or a preview. The form always shows the lines as they are on disk.
import { byId, isComposing, on, withCommandKey } from "../events.js";
import { get, post } from "../http.js";
import { parse } from "../morph.js";
import { recall, remember } from "../stored.js";
import { toast } from "../toast.js";
import { between, closeEditor, linesOfChange, place, selectedLines } from "./comments.js";
import { reloadAt } from "./review.js";

const EDITABLE = "[data-lines-form]";
let dragFrom = null;

const editorIn = (file) => file.querySelector(".line-editor");
const isTypedIn = (editor) => editor.elements.text.value !== editor.dataset.text;
const withLines = (address, lines) => `${address}${address.includes("?") ? "&" : "?"}${new URLSearchParams(lines)}`;
const draftName = (file) => `lines.${byId("chat").dataset.chat}.${file.dataset.key ?? file.dataset.tabKey}`;

/** `lines` are numbered as the view shows them. A file has one editor, and picking others keeps what was typed. */
export function editLines(file, lines) {
  if (!file?.matches(EDITABLE) || !lines) return;
  if (lines.side !== "new") return toast("Only the new side can be edited. Pick its line numbers.");
  // A preview's address has no version, and the chat's report of the edit needs one.
  const version = file.matches(".preview") ? byId("chat").dataset.url : "";
  return open(file, { source: withLines(version + file.dataset.linesForm, lines), lines });
}

async function open(file, draft, { takesFocus = true } = {}) {
  let editor;
  try {
    editor = parse(await (await get(draft.source)).text()).firstElementChild;
  } catch (error) {
    return explain(file, draft, error);
  }
  const earlier = editorIn(file);
  if (!file.isConnected || (earlier && !takesFocus)) return;
  const typed = earlier && isTypedIn(earlier) ? earlier.elements.text.value : draft.text;
  editor.draft = { source: draft.source, lines: draft.lines };
  editor.elements.text.value = typed ?? editor.dataset.text;
  editor.querySelector(".replaced").hidden = typed === undefined;
  editor.querySelector("pre").textContent = editor.dataset.text;
  earlier?.remove();
  place(file, editor, draft.lines);
  mark(file, draft.lines);
  noteTyping(file, editor);
  if (takesFocus) editor.elements[draft.focus ?? "text"].focus();
}

function explain(file, draft, error) {
  const problem = editorIn(file)?.querySelector(".problem");
  if (problem) problem.textContent = error.message;
  else if (draft.text === undefined) toast(error.message);
  else showStranded(file, draft, error);
}

/** Typed text whose lines are gone stays in view, so that it can be copied. */
function showStranded(file, draft, error) {
  if (file.querySelector(".stranded")) return;
  const box = parse(`<div class="comment own-edit stranded" data-local><p class="comment-head"><span class="grow"></span>
    <button class="quiet-button" data-cancel-lines>Discard</button></p><pre></pre></div>`).firstElementChild;
  box.querySelector("span").textContent = `Your text was not saved: ${error.message}`;
  box.querySelector("pre").textContent = draft.text;
  place(file, box, draft.lines);
}

function noteTyping(file, editor) {
  const text = editor.elements.text.value;
  remember("sessionStorage", draftName(file), isTypedIn(editor) ? { ...editor.draft, text } : null);
  editor.elements.save.textContent = isTypedIn(editor) && !text ? "Remove the lines" : "Save";
}

function mark(file, lines) {
  for (const number of file.querySelectorAll(".num[data-new]")) {
    const line = Number(number.dataset.new);
    number.classList.toggle("editing", line >= lines?.first_line && line <= lines.last_line);
  }
}

function close(box) {
  const file = box.closest(EDITABLE);
  box.closest(".diff").focus({ preventScroll: true });
  box.remove();
  mark(file, null);
  remember("sessionStorage", draftName(file), null);
  file.dispatchEvent(new Event("review:changed", { bubbles: true }));
}

/** The selected lines of a preview, else the one that it points at, else the first in view. */
export function linesInPreview(preview) {
  const top = preview.querySelector(".diff.source")?.getBoundingClientRect().top;
  const numbers = [...preview.querySelectorAll(".source .num")];
  const first = preview.querySelector(".here .num") ?? numbers.find((each) => each.getBoundingClientRect().top >= top);
  return selectedLines(preview) ?? (first && between(first, first));
}

/** A change that only removes lines stands for the line next to it. */
export function newLinesOf(bar) {
  const lines = linesOfChange(bar);
  if (lines.side === "new") return lines;
  const numbers = [...bar.closest(".lines").querySelectorAll(".num[data-new]")];
  const follows = (number) => bar.compareDocumentPosition(number) & Node.DOCUMENT_POSITION_FOLLOWING;
  const next = numbers.find(follows) ?? numbers.at(-1);
  return next && between(next, next);
}

for (const type of ["review:file", "tab:shown"]) {
  on(type, EDITABLE, (event, file) => {
    const draft = recall("sessionStorage", draftName(file), null);
    if (draft && file.querySelector(".diff")) open(file, draft, { takesFocus: false });
  });
}

on("click", "[data-edit-change]", (event, button) => editLines(button.closest(EDITABLE), newLinesOf(button.parentElement)));
on("click", "[data-edit-preview]", (event, button) => {
  const preview = button.closest(EDITABLE);
  editLines(preview, linesInPreview(preview));
});

on("click", "[data-edit-picked]", async (event, { form }) => {
  const file = form.closest(EDITABLE);
  const { side, first_line, last_line, text } = Object.fromEntries(new FormData(form));
  await editLines(file, { side, first_line, last_line });
  if (text || !editorIn(file)) return;
  closeEditor(form);
  editorIn(file).elements.text.focus();
});

on("mousedown", `.preview${EDITABLE} .source .num`, (event, number) => {
  if (event.button) return;
  event.preventDefault();
  const preview = number.closest(EDITABLE);
  dragFrom = (event.shiftKey && preview.querySelector(".editing")) || number;
  mark(preview, between(dragFrom, number));
});

on("mouseover", ".preview .source .row", (event, row) => {
  if (dragFrom?.isConnected) mark(row.closest(EDITABLE), between(dragFrom, row.firstElementChild));
});

document.addEventListener("mouseup", () => {
  const preview = dragFrom?.closest(EDITABLE);
  dragFrom = null;
  if (!preview) return;
  const picked = [...preview.querySelectorAll(".editing")];
  mark(preview, editorIn(preview)?.draft.lines);
  editLines(preview, between(picked[0], picked.at(-1)));
});

on("input", ".line-editor textarea", (event, { form }) => noteTyping(form.closest(EDITABLE), form));
on("click", "[data-cancel-lines]", (event, button) => close(button.closest(".comment")));
on("click", "[data-read-again]", (event, { form }) => open(form.closest(EDITABLE), form.draft));

on("change", ".line-editor [type=number]", (event, { form }) => {
  const { first_line: first, last_line: last } = Object.fromEntries(new FormData(form));
  const source = withLines(form.dataset.address, { first_line: first, last_line: last });
  // The view may number the same lines differently.
  const shift = form.draft.lines.first_line - form.dataset.first;
  const [first_line, last_line] = [first, last].map((line) => Number(line) + shift).sort((a, b) => a - b);
  // Tab has moved the focus on by the time that this runs.
  setTimeout(() => {
    const focus = form.contains(document.activeElement) ? document.activeElement.name || undefined : undefined;
    open(form.closest(EDITABLE), { source, lines: { side: "new", first_line, last_line }, focus });
  });
});

on("keydown", ".line-editor", (event, editor) => {
  if (isComposing(event)) return;
  if (event.key === "Escape" && !isTypedIn(editor)) close(editor);
  if (event.key !== "Enter") return;
  if (event.target.type === "number") {
    event.preventDefault();
    editor.elements.text.focus();
  } else if (withCommandKey(event)) {
    editor.requestSubmit();
  }
});

on("submit", ".line-editor", async (event, editor) => {
  event.preventDefault();
  if (editor.ariaBusy) return;
  if (!isTypedIn(editor)) return close(editor);
  const { address, first, last, digest } = editor.dataset;
  const review = editor.closest('.review[data-tab-key="review-git"]');
  editor.ariaBusy = "true";
  try {
    await post(withLines(address, { first_line: first, last_line: last }), { digest, text: editor.elements.text.value });
    toast("Saved. You can undo this in the chat.", 5);
    close(editor);
    if (review) reloadAt(review, first);
  } catch (error) {
    editor.querySelector(".problem").textContent = error.message;
    editor.querySelector("[data-read-again]").hidden = false;
  }
  editor.ariaBusy = null;
});

/** The server answers with the editor's link, or with the dialog that asks which editor. */
export function openInEditor(file, lines) {
  const address = file?.dataset.editor;
  if (address) htmx.ajax("POST", withLines(address, { line: lines?.first_line ?? 1 }), { target: "#dialog" });
}

on("click", "[data-open-preview]", (event, button) => {
  const preview = button.closest(".preview");
  openInEditor(preview, linesInPreview(preview));
});
