// Sending from the message box. Its text leaves only once the server has it.
import { byId, isComposing, on, withCommandKey } from "../events.js";
import { newToken, post } from "../http.js";
import { clearRefusal, showRefusal } from "../requests.js";
import { uploadsDone } from "./attachments.js";
import { changeDraft, currentChat, draft } from "./draft.js";
import { hasKeyboard } from "./focus.js";
import { toEnd } from "./scroll.js";
import { suggestionsTake } from "./suggestions.js";

let sending = false;

async function send(form, steers) {
  if (sending) return;
  sending = true;
  clearRefusal(form);
  try {
    if ((await uploadsDone()) && form.isConnected) await deliver(form, draft, currentChat(), steers);
  } catch (error) {
    showRefusal(form, error.message);
  } finally {
    sending = false;
  }
}

async function deliver(form, sent, chat, steers) {
  const isEmpty = !sent.text.trim() && !sent.attachments.length && !byId("comment-chips");
  // On an empty box, Enter during a turn is most likely the second half of a double press.
  if (isEmpty && byId("head").hasAttribute("data-busy")) return;
  const fields = [["text", sent.text], ["token", sent.token || newToken()], ...sent.attachments.map(({ id }) => ["attachment", id])];
  await post(form.action, steers ? [...fields, ["steer", ""]] : fields);
  changeDraft(
    ({ text, attachments }) => ({
      text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
      attachments: attachments.filter(({ id }) => !sent.attachments.some((file) => file.id === id)),
    }),
    chat,
  );
  if (!form.isConnected) return;
  byId("lost").replaceChildren();
  toEnd();
}

export function fitToText(box) {
  box.style.height = "0";
  box.style.height = `${box.scrollHeight}px`;
}

on("submit", "#composer", (event, form) => {
  event.preventDefault();
  send(form, false);
  byId("prompt").focus();
});

on("keydown", "#prompt", (event, box) => {
  if (isComposing(event)) return;
  if (suggestionsTake(event)) return event.preventDefault();
  // A phone's keyboard has no Shift+Enter, so there Enter is a new line and the button sends.
  if (event.key !== "Enter" || event.shiftKey || !(hasKeyboard.matches || withCommandKey(event))) return;
  event.preventDefault();
  send(box.form, withCommandKey(event));
});

on("draft:changed", "#prompt", (event, box) => {
  // The form holds its height meanwhile, or the chat above it would jump with each key.
  box.form.style.minHeight = `${box.form.offsetHeight}px`;
  fitToText(box);
  box.form.style.minHeight = "";
  box.form.classList.toggle("filled", Boolean(draft.text.trim() || draft.attachments.length));
});
on("input", "#prompt", (event, box) => clearRefusal(box));
on("htmx:afterRequest", "#tour-stops, .turn > .actions", toEnd);
