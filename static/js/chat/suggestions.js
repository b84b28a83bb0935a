// The list above the message box: commands after `/`, file names after `@`.
import { byId, on } from "../events.js";
import { get } from "../http.js";
import { changeDraft } from "./draft.js";

let offered = [];
let chosen = 0;
let request = null;

function commandsFor(typed) {
  return [...byId("composer").querySelectorAll("[data-command]")]
    .filter((button) => button.dataset.command.includes(typed.toLowerCase()))
    .map((button) => ({
      label: `/${button.dataset.command}`,
      hint: (button.querySelector(".muted") ?? button).textContent,
      take() {
        changeDraft(() => ({ text: "" }));
        button.click();
      },
    }));
}

async function filesFor(box, typed, signal) {
  const response = await get(`${box.form.dataset.fileNames}?${new URLSearchParams({ q: typed })}`, { signal });
  return (await response.json()).names.map((name) => ({
    label: name,
    take() {
      const end = box.selectionStart;
      box.setRangeText(/\s/.test(name) ? `"${name}" ` : `${name} `, box.value.lastIndexOf("@", end - 1) + 1, end, "end");
      changeDraft(() => ({ text: box.value }));
    },
  }));
}

function offer(options) {
  request?.abort();
  offered = options;
  byId("suggestions").hidden = !options.length;
  byId("suggestions").replaceChildren(...options.map(rowFor));
  choose(0);
}

function rowFor({ label, hint = "" }, index) {
  const row = Object.assign(document.createElement("div"), { id: `suggestion-${index}`, className: "pick", role: "option" });
  row.append(label, Object.assign(document.createElement("span"), { className: "muted", textContent: hint }));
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

function take(index) {
  const option = offered[index];
  offer([]);
  option.take();
}

/** Says whether the key was the list's. */
export function suggestionsTake({ key, shiftKey }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (byId("suggestions").hidden || shiftKey) return false;
  if (step) choose((chosen + step + offered.length) % offered.length);
  else if (key === "Enter" || key === "Tab") take(chosen);
  else if (key === "Escape") offer([]);
  else return false;
  return true;
}

on("input", "#prompt", (event, box) => {
  const command = box.value.match(/^\/([\w-]*)$/);
  const mention = box.value.slice(Math.max(0, box.selectionStart - 300), box.selectionStart).match(/(?:^|\s)@([^\s@]*)$/);
  if (!mention || !box.form.dataset.fileNames) return offer(command ? commandsFor(command[1]) : []);
  request?.abort();
  request = new AbortController();
  // A list that cannot be had is no list: the name can still be typed.
  filesFor(box, mention[1], request.signal).then((options) => box.isConnected && offer(options), () => {});
});
on("draft:changed", "#prompt", (event, box) => box.value || offer([]));
on("focusout", "#prompt", () => byId("suggestions") && offer([]));
on("pointerdown", "#suggestions .pick", (event, row) => {
  event.preventDefault();
  take([...row.parentElement.children].indexOf(row));
});
