// Turns a sent or queued message into an editor, in place.
import { byId, isComposing, on, withCommandKey } from "../events.js";
import { post } from "../http.js";
import { recall, remember } from "../stored.js";
import { toast } from "../toast.js";
import { fitToText } from "./composer.js";
import { addToDraft } from "./draft.js";

/** Each open editor, with the button that opened it. */
const editors = new Map();
let lastToldQueue = Promise.resolve();

const storageName = (address) => `typed.${address}`;
const keptText = (address) => recall("sessionStorage", storageName(address), null);
const keepText = (form, text) => remember("sessionStorage", storageName(form.getAttribute("hx-post")), text);
const forgetText = (form) => keepText(form, null);
const isChanged = ({ elements: { text } }) => text.value !== text.defaultValue;

/** Whether the person is in the middle of changing a message, and so must not be taken to another page. */
export const isEditing = () => [...editors.keys()].some(isChanged);

/** One request at a time, or a quick Cancel could overtake the start of its edit. */
function tellQueue(address) {
  lastToldQueue = lastToldQueue.then(() => post(address)).catch((error) => toast(error.message));
}

function open(button) {
  const { edit: address, begin, verb = "Send" } = button.dataset;
  const message = button.closest("[data-message]");
  const form = byId("editor").content.firstElementChild.cloneNode(true);
  const box = form.elements.text;
  form.setAttribute("hx-post", address);
  form.querySelector(".primary").textContent = verb;
  box.defaultValue = message.querySelector("[data-text]").textContent;
  box.value = keptText(address) ?? box.defaultValue;
  message.append(form);
  htmx.process(form);
  editors.set(form, button);
  fitToText(box);
  box.focus();
  box.selectionStart = box.value.length;
  if (!begin) return;
  // The queue now waits for this editor, so a reload must open it again even if nothing was typed.
  keepText(form, box.value);
  tellQueue(begin);
}

/** Brings back what was being typed here before a reload, or before a visit to another page. */
function reopen() {
  for (const button of document.querySelectorAll("[data-message]:not(:has(.editor)) [data-edit]")) {
    if (keptText(button.dataset.edit) !== null) open(button);
  }
}

function close(form) {
  forgetText(form);
  form.remove();
  editors.get(form)?.focus();
  editors.delete(form);
}

function cancel(form) {
  const { release } = editors.get(form).dataset;
  if (release) tellQueue(release);
  close(form);
}

on("click", "[data-edit]", (event, button) => open(button));
on("click", ".editor [data-cancel]", (event, button) => cancel(button.form));
on("input", ".editor textarea", (event, box) => {
  keepText(box.form, box.value);
  fitToText(box);
});
on("keydown", ".editor", (event, form) => {
  if (isComposing(event)) return;
  if (event.key === "Escape") cancel(form);
  else if (event.key === "Enter" && withCommandKey(event)) form.requestSubmit();
  else return;
  event.preventDefault();
});
// A sent edit is answered with the way to its version, whether the editor or the restore dialog sent it.
on("htmx:beforeOnLoad", ".editor, .restore", (event, form) => {
  if (event.detail.xhr.getResponseHeader("HX-Location")) forgetText(form);
});

// If a quick Save overtook the start of its edit, the message would wait for an editor that has closed.
on("htmx:confirm", ".queued .editor", async (event, form) => {
  event.preventDefault();
  await lastToldQueue;
  if (!form.ariaBusy) event.detail.issueRequest(true);
});

// A saved message can go at once, and its row can then leave before the answer comes.
on("htmx:beforeSend", ".queued .editor", ({ detail: { xhr } }, form) => {
  form.ariaBusy = "true";
  xhr.addEventListener("loadend", () => {
    form.ariaBusy = null;
    if (xhr.status === 204) close(form);
    else rescueEdits();
  });
});

/** Another tab can send or remove a queued message, and the edit must not vanish with its row. */
function rescueEdits() {
  for (const form of editors.keys()) {
    if (form.isConnected || form.ariaBusy) continue;
    close(form);
    if (!isChanged(form)) continue;
    addToDraft(form.elements.text.value);
    toast("That message left the queue before you saved it. Your edited text is in the message box.");
  }
}

document.addEventListener("page:patched", rescueEdits);
document.addEventListener("page:shown", () => {
  editors.clear();
  // Once htmx and the other modules have set the page up.
  setTimeout(reopen);
});
