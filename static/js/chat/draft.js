// What is in the message box. It is kept for each chat, and shared by the tabs that show that chat.
import { byId, on } from "../events.js";
import { newToken } from "../http.js";
import { namesAfter, recall, remember } from "../stored.js";

const EMPTY = { text: "", attachments: [], token: "" };
export let draft = EMPTY;

const nameOf = (chat) => `draft.${chat}`;
export const currentChat = () => byId("chat")?.dataset.chat;
export const draftOf = (chat) => (chat === currentChat() ? draft : recall("localStorage", nameOf(chat), EMPTY));

/** `change` takes the draft and gives the fields that differ. The person may have left `chat` since. */
export function changeDraft(change, chat = currentChat()) {
  const isShown = chat === currentChat();
  const before = draftOf(chat);
  // Each wording has a token of its own, so the server drops a second press of Send and nothing else.
  const after = { ...before, ...change(before), token: newToken() };
  const isWorthKeeping = after.text || after.attachments.length;
  remember("localStorage", nameOf(chat), isWorthKeeping ? after : null);
  if (isShown) show(after);
}

export function addToDraft(text, attachments = []) {
  const addedIds = attachments.map(({ id }) => id);
  changeDraft((before) => {
    const hasOtherText = before.text.trim() && before.text !== text;
    const otherFiles = before.attachments.filter(({ id }) => !addedIds.includes(id));
    return {
      text: hasOtherText ? `${text}\n\n${before.text}` : text,
      attachments: [...attachments, ...otherFiles],
    };
  });
}

function show(next) {
  draft = next;
  const box = byId("prompt");
  if (!box) return;
  if (box.value !== draft.text) box.value = draft.text;
  box.dispatchEvent(new Event("draft:changed", { bubbles: true }));
}

const load = () => show(recall("localStorage", nameOf(currentChat()), EMPTY));

/** A rewind's message, and what waited in the queue, go back into the box once, above whatever was there. */
function takeReturned() {
  const name = `returned.${currentChat()}`;
  const taken = recall("localStorage", name, []);
  const version = byId("chat").dataset.url;
  if (!byId("returned") || taken.includes(version)) return;
  remember("localStorage", name, [...taken, version]);
  const { text, attachments, lost } = JSON.parse(byId("returned").dataset.json);
  addToDraft(text, attachments);
  if (!lost) return;
  const files = lost === 1 ? "file" : "files";
  byId("lost").textContent = `${lost} attached ${files} could not be put back into the message box.`;
}

document.addEventListener("page:shown", () => {
  if (!byId("prompt")) return;
  // What was typed before this script arrived is newer than what was stored.
  const typed = byId("prompt").value;
  load();
  if (typed) addToDraft(typed);
  takeReturned();
});
addEventListener("storage", ({ key }) => {
  if (key?.endsWith(nameOf(currentChat()))) load();
});
on("input", "#prompt", (event, box) => changeDraft(() => ({ text: box.value })));

// New chat goes back to an empty chat that holds a draft, and only the browser knows which do.
on("htmx:configRequest", "button[hx-post$='/new/']", ({ detail }) => {
  const chats = namesAfter("localStorage", "draft.").filter((name) => !name.includes("."));
  for (const chat of chats) detail.formData.append("draft", chat);
});
