// Files for the next message: picked, pasted or dropped. They are uploaded and read before it is sent.
import { byId, on } from "../events.js";
import { post } from "../http.js";
import { clearRefusal, showRefusal } from "../requests.js";
import { changeDraft, currentChat, draft } from "./draft.js";

const uploadsByChat = new Map();

/** The chat's files that are on their way, each with its upload. */
function uploadsOf(chat) {
  if (!uploadsByChat.has(chat)) uploadsByChat.set(chat, new Map());
  return uploadsByChat.get(chat);
}

/** Says whether every file that was on its way has arrived. */
export const uploadsDone = async (chat) => (await Promise.all(uploadsOf(chat).values())).every(Boolean);

function attach(files) {
  const form = byId("composer");
  const { maxFiles, maxBytes } = form.dataset;
  const uploading = uploadsOf(currentChat());
  clearRefusal(form);
  for (const file of files) {
    if (draft.attachments.length + uploading.size >= maxFiles) {
      showRefusal(form, `A message can have at most ${maxFiles} attachments. Remove some.`);
    } else if (file.size > maxBytes) {
      showRefusal(form, `${file.name} is larger than ${maxBytes / 2 ** 20} MiB. Put it in the workspace, and name it in your message.`);
    } else {
      uploading.set(file, upload(form, file, currentChat()));
    }
  }
  drawChips();
}

async function upload(form, file, chat) {
  const data = new FormData();
  data.set("file", file);
  // One at a time, so that they keep their order and slow documents do not take up the whole server.
  await uploadsDone(chat);
  try {
    const response = await post(form.dataset.upload, data);
    const stored = await response.json();
    changeDraft(({ attachments }) => ({ attachments: [...attachments, stored] }), chat);
    return true;
  } catch (error) {
    showRefusal(form, `${file.name} was not attached. ${error.message}`);
    return false;
  } finally {
    uploadsOf(chat).delete(file);
    drawChips();
  }
}

/** A file that is still on its way has no id. */
function chipFor({ id, name, media_type: type, summary, is_partial: isPartial }) {
  const chip = byId("attachment-chip").content.firstElementChild.cloneNode(true);
  const [picture, label, remove] = chip.children;
  label.textContent = id ? name : `Attaching ${name}…`;
  if (summary) {
    const note = document.createElement("small");
    note.textContent = `The model gets ${summary}`;
    note.classList.toggle("partial", isPartial);
    label.append(note);
  }
  if (type?.startsWith("image/")) {
    picture.src = `${byId("composer").dataset.upload}${id}/`;
    picture.hidden = false;
  }
  Object.assign(remove, { ariaLabel: `Remove ${name}`, value: id, hidden: !id });
  return chip;
}

function drawChips() {
  const place = byId("attached");
  const files = [...draft.attachments, ...uploadsOf(currentChat()).keys()];
  const listed = files.map((file) => file.id ?? file.name).join();
  if (!place || place.dataset.listed === listed) return;
  place.dataset.listed = listed;
  place.replaceChildren(...files.map(chipFor));
}

on("draft:changed", "#prompt", drawChips);
on("click", "#attach", () => byId("files").click());
on("click", "#attached button", (event, button) => {
  changeDraft(({ attachments }) => ({ attachments: attachments.filter(({ id }) => id !== button.value) }));
  byId("prompt").focus();
});
on("change", "#files", (event, input) => {
  attach([...input.files]);
  input.value = "";
});
on("paste", "#prompt", (event) => {
  // Office programs add a picture of the text that was copied, and the text is what is meant.
  const { files, types } = event.clipboardData;
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attach([...files]);
});

const carriesFiles = (event) => byId("composer") && event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  byId("composer").classList.add("dropping");
});
document.addEventListener("dragleave", () => byId("composer")?.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  byId("composer").classList.remove("dropping");
  attach([...event.dataTransfer.files]);
});
