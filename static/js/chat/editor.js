// Turns a sent or queued message into an editor, in place.
import { byId, isComposing, on, withCommandKey } from "../events.js";
import { recall, remember } from "../stored.js";
import { toast } from "../toast.js";
import { fitToText } from "./composer.js";
import { addToDraft } from "./draft.js";

const openers = new Map();

const nameOf = (form) => `typed.${form.getAttribute("hx-post")}`;
const forget = (form) => remember("sessionStorage", nameOf(form), null);

/** Whether the person is in the middle of changing a message, and so must not be taken to another page. */
export const isEditing = () => [...openers.keys()].some(({ elements: { text } }) => text.value !== text.defaultValue);

function open(button) {
  const message = button.closest("[data-message]");
  const form = byId("editor").content.firstElementChild.cloneNode(true);
  const box = form.elements.text;
  form.setAttribute("hx-post", button.dataset.edit);
  form.querySelector(".primary").textContent = button.dataset.verb ?? "Send";
  box.defaultValue = message.querySelector("[data-text]").textContent;
  box.value = recall("sessionStorage", nameOf(form), box.value);
  message.append(form);
  htmx.process(form);
  openers.set(form, button);
  fitToText(box);
  box.focus();
  box.selectionStart = box.value.length;
}

/** Brings back what was being typed here before a reload, or before a visit to another page. */
function reopen() {
  for (const button of document.querySelectorAll("[data-message]:not(:has(.editor)) [data-edit]")) {
    if (recall("sessionStorage", `typed.${button.dataset.edit}`, "")) open(button);
  }
  for (const form of document.querySelectorAll(".approval")) {
    form.elements.instructions.value ||= recall("sessionStorage", nameOf(form), "");
    if (form.elements.instructions.value) form.querySelector("[data-toggle]").setAttribute("aria-expanded", true);
  }
}

function close(form) {
  forget(form);
  form.remove();
  openers.get(form)?.focus();
  openers.delete(form);
}

on("click", "[data-edit]", (event, button) => open(button));
on("input", ".editor textarea, .approval textarea", (event, box) => remember("sessionStorage", nameOf(box.form), box.value));
// A sent edit is answered with the way to its version, whether the editor or the restore dialog sent it.
on("htmx:beforeOnLoad", ".editor, .restore", (event, form) => event.detail.xhr.getResponseHeader("HX-Location") && forget(form));
on("keydown", ".approval textarea", (event, box) => event.key === "Enter" && withCommandKey(event) && box.nextElementSibling.click());
on("click", ".editor [data-cancel]", (event, button) => close(button.form));
on("input", ".editor textarea", (event, box) => fitToText(box));
on("htmx:afterRequest", ".queued .editor", (event, form) => event.detail.successful && close(form));
on("keydown", ".editor", (event, form) => {
  if (isComposing(event)) return;
  if (event.key === "Escape") close(form);
  else if (event.key === "Enter" && withCommandKey(event)) form.requestSubmit();
  else return;
  event.preventDefault();
});

// A queued message can be sent while it is being edited, and the edit must not vanish with its row.
document.addEventListener("page:patched", () => {
  for (const form of openers.keys()) {
    if (form.isConnected) continue;
    close(form);
    const box = form.elements.text;
    if (box.value === box.defaultValue) continue;
    addToDraft(box.value);
    toast("That message was sent before you saved it. Your edited text is in the message box.");
  }
});
document.addEventListener("page:shown", () => {
  openers.clear();
  // Once htmx and the other modules have set the page up.
  setTimeout(reopen);
});
