// The list above the message box: commands after `/`, file names after `@`.
import { byId, on } from "../events.js";
import { get } from "../http.js";
import { commandsStartingWith } from "./commands.js";
import { changeDraft } from "./draft.js";

const COMMAND = /^\/([^\s/]*)$/;
const MENTION = /(?:^|\s)@([^\s@]*)$/;
const LONGEST_MENTION = 300;

let offered = [];
let chosen = 0;
/** While the list is behind what is typed: `{ controller, done }`. */
let lookup = null;

async function filesHolding(typed, box, signal) {
  const response = await get(`${box.form.dataset.fileNames}?${new URLSearchParams({ q: typed })}`, { signal });
  const { names } = await response.json();
  return names.map((name) => {
    const fillIn = () => completeMention(box, name);
    return { label: name, fillIn, take: fillIn };
  });
}

function completeMention(box, name) {
  const end = box.selectionStart;
  const start = box.value.lastIndexOf("@", end - 1) + 1;
  const written = /\s/.test(name) ? `"${name}"` : name;
  box.setRangeText(`${written} `, start, end, "end");
  changeDraft(() => ({ text: box.value }));
}

function lookUp(box, find) {
  lookup?.controller.abort();
  const controller = new AbortController();
  const done = find(controller.signal)
    // A list that cannot be had is no list: the name can still be typed.
    .catch(() => [])
    .then((suggestions) => {
      if (box.isConnected && !controller.signal.aborted) offer(suggestions);
    });
  lookup = { controller, done };
}

function offer(suggestions) {
  lookup?.controller.abort();
  lookup = null;
  offered = suggestions;
  byId("suggestions").hidden = !suggestions.length;
  byId("suggestions").replaceChildren(...suggestions.map(rowFor));
  choose(0);
}

const closeList = () => offer([]);

function rowFor({ label, hint = "" }, index) {
  const row = document.createElement("div");
  row.id = `suggestion-${index}`;
  row.className = "pick";
  row.role = "option";
  const explanation = document.createElement("span");
  explanation.className = "muted";
  explanation.textContent = hint;
  row.append(label, explanation);
  return row;
}

function choose(index) {
  chosen = index;
  const rows = [...byId("suggestions").children];
  rows.forEach((row, place) => (row.ariaSelected = place === index));
  rows[index]?.scrollIntoView({ block: "nearest" });
  if (rows.length) byId("prompt").setAttribute("aria-activedescendant", rows[index].id);
  else byId("prompt").removeAttribute("aria-activedescendant");
}

/** Enter takes the chosen suggestion and Tab only fills it in. Enter sends when there is nothing left to complete. */
async function accept(key, box, send) {
  const typed = box.value;
  await lookup?.done;
  if (!box.isConnected || box.value !== typed) return;
  const suggestion = offered[chosen];
  closeList();
  if (key === "Tab") suggestion?.fillIn();
  else if (suggestion && !suggestion.isTypedOut) suggestion.take();
  else send();
}

/** Says whether the key was the list's. */
export function suggestionsTake({ key, shiftKey, target: box }, send) {
  const isOpen = !byId("suggestions").hidden;
  // The start of a command must not go to the model just because its list is late.
  const isAwaited = lookup !== null && COMMAND.test(box.value);
  if (shiftKey || !(isOpen || isAwaited)) return false;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step && isOpen) choose((chosen + step + offered.length) % offered.length);
  else if (key === "Enter" || key === "Tab") accept(key, box, send);
  else if (key === "Escape") closeList();
  else return false;
  return true;
}

on("input", "#prompt", (event, box) => {
  const caret = box.selectionStart;
  const beforeCaret = box.value.slice(Math.max(0, caret - LONGEST_MENTION), caret);
  const command = box.value.match(COMMAND);
  const mention = box.form.dataset.fileNames && beforeCaret.match(MENTION);
  if (command) lookUp(box, () => commandsStartingWith(command[1]));
  else if (mention) lookUp(box, (signal) => filesHolding(mention[1], box, signal));
  else closeList();
});
on("draft:changed", "#prompt", (event, box) => {
  if (!box.value) closeList();
});
on("focusout", "#prompt", () => {
  // The focus also leaves when the whole page is replaced.
  if (byId("suggestions")) closeList();
});
on("pointerdown", "#suggestions .pick", (event, row) => {
  event.preventDefault();
  const suggestion = offered[[...row.parentElement.children].indexOf(row)];
  closeList();
  suggestion.take();
});
