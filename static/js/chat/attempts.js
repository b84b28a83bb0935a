// The dialog for attempts starts from what is in the message box, and empties the box once they run.
import { on } from "../events.js";
import { uploadsDone } from "./attachments.js";
import { changeDraft, currentChat, draft } from "./draft.js";

on("htmx:afterSwap", "#dialog", async (event, place) => {
  const form = place.querySelector("#start-attempts");
  if (!form) return;
  const chat = currentChat();
  const taken = draft.text;
  const prompt = form.elements.text;
  const kept = prompt.value;
  if (!kept.includes(taken)) prompt.value = kept ? `${taken}\n\n${kept}` : taken;
  if (kept) prompt.dispatchEvent(new Event("input", { bubbles: true }));
  const start = form.querySelector(".primary");
  start.disabled = true;
  await uploadsDone(chat);
  start.disabled = false;
  const files = draft.attachments;
  const sentIds = files.map(({ id }) => id);
  const note = form.querySelector("#attempts-attached");
  note.hidden = !files.length;
  note.textContent = `Attached: ${files.map(({ name }) => name).join(", ")}`;
  form.addEventListener("htmx:configRequest", ({ detail }) => {
    for (const id of sentIds) detail.formData.append("attachment", id);
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status !== 200) return;
    const rest = ({ text, attachments }) => ({
      text: text === taken ? "" : text,
      attachments: attachments.filter(({ id }) => !sentIds.includes(id)),
    });
    changeDraft(rest, chat);
  });
});

on("htmx:afterSwap", "#attempts-compared", (event, list) => {
  import(list.dataset.script);
  if (event.target === list) list.scrollIntoView({ block: "nearest" });
});
