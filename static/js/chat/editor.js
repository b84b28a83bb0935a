// Turns a sent or queued message into an editor, in place.
import { byId, isComposing, on, withCommandKey } from "../events.js";
import { toast } from "../toast.js";
import { fitToText } from "./composer.js";
import { addToDraft } from "./draft.js";

const openers = new Map();

on("click", "[data-edit]", (event, button) => {
  const message = button.closest("[data-message]");
  const form = byId("editor").content.firstElementChild.cloneNode(true);
  const box = form.elements.text;
  form.setAttribute("hx-post", button.dataset.edit);
  form.querySelector(".primary").textContent = button.dataset.verb ?? "Send";
  box.defaultValue = message.querySelector("[data-text]").textContent;
  message.append(form);
  htmx.process(form);
  openers.set(form, button);
  fitToText(box);
  box.focus();
  box.selectionStart = box.value.length;
});

function close(form) {
  form.remove();
  openers.get(form)?.focus();
  openers.delete(form);
}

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
    openers.delete(form);
    const box = form.elements.text;
    if (box.value === box.defaultValue) continue;
    addToDraft(box.value);
    toast("That message was sent before you saved it. Your edited text is in the message box.");
  }
});
document.addEventListener("page:shown", () => openers.clear());
