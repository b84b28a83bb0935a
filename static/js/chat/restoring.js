// In the restore dialog, two checkboxes stand for whole kinds of files, and a folder's for the files in it.
import { on } from "../events.js";

const ticksIn = (element) => [...element.querySelectorAll("[name=file]:enabled")];
const tickOf = (item) => item.querySelector(":scope > label > [name=file]");
const itemAround = (element) => element.parentElement.closest(".restore-item");

function set(ticks, isTicked) {
  for (const tick of ticks) Object.assign(tick, { checked: isTicked, indeterminate: false });
}

// Counts what is ticked, or what is not. A folder's tick speaks for the files that no row inside it does.
function inWords(form, isTicked) {
  let [files, inGit] = [0, 0];
  for (const tick of form.querySelectorAll("[name=file]")) {
    const own = Number(tick.dataset.files);
    const folder = itemAround(itemAround(tick));
    if (folder && tickOf(folder).checked === isTicked) files -= own;
    if (tick.checked === isTicked && own) files += own;
    else if (tick.checked === isTicked) inGit += 1;
  }
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  return [files && counted(files, "file"), inGit && `${counted(inGit, "change")} in git`].filter(Boolean).join(" and ");
}

function sayOutcome(form) {
  const left = inWords(form, false);
  const ending = left ? `, and leave ${left}.` : ".";
  form.querySelector(".restore-outcome > b").textContent = `Oda will restore ${inWords(form, true) || "nothing"}${ending}`;
}

on("click", "[data-restore-list]", (event, button) => {
  button.ariaExpanded = String(button.ariaExpanded !== "true");
});

// Neither box ticks a file that someone else changed: that takes a click on the file, or on its folder.
on("change", ".restore [data-all]", (event, box) => {
  const { form } = box;
  const ofThisKind = ticksIn(form).filter((tick) => tick.dataset.consent === box.dataset.all);
  set(ofThisKind, box.checked);
  if (box.name === "restore" && !box.checked) set(ticksIn(box.closest("fieldset")), false);
  sayOutcome(form);
});

on("change", ".restore:has(.restore-outcome) [name=file]", (event, tick) => {
  set(ticksIn(itemAround(tick)), tick.checked);
  for (let folder = itemAround(itemAround(tick)); folder; folder = itemAround(folder)) {
    const [own, ...inside] = ticksIn(folder);
    own.indeterminate = inside.some((other) => other.checked !== own.checked);
  }
  const firstGroup = tick.closest("fieldset").querySelector("[name=restore]");
  if (firstGroup) firstGroup.checked = ticksIn(tick.closest("fieldset")).some((other) => other.checked);
  sayOutcome(tick.form);
});

on("htmx:afterSwap", ".restore-folder > div", (event, rows) => {
  if (event.target === rows) set(ticksIn(rows), tickOf(itemAround(rows)).checked);
});
