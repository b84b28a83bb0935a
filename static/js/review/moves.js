// Marks the blocks of lines that only moved, and says where from or where to.
import { on } from "../events.js";
import { get } from "../http.js";

// After a longer line, the label would lie out of view.
const ROOM_FOR_LABEL = 40;
const movesOf = new WeakMap();

function movesIn(slot) {
  // Unmarked, a move still shows as lines removed and added.
  const read = () => get(slot.dataset.movesUrl).then((response) => response.json(), () => ({}));
  if (!movesOf.has(slot)) movesOf.set(slot, read());
  return movesOf.get(slot);
}

async function mark(event, file) {
  const moves = await movesIn(file.closest(".review-slot"));
  for (const { side, first, length, words } of moves[file.dataset.key] ?? []) {
    const changed = [...file.querySelectorAll(side === "old" ? ".num.removed" : ".num.added")];
    const numbers = changed.filter(({ dataset }) => dataset[side] >= first && dataset[side] - first < length);
    for (const number of numbers) {
      number.classList.add("moved");
      number.title = words;
    }
    const lines = numbers.map((number) => number.nextElementSibling);
    const labelled = lines.find((line) => line.textContent.length < ROOM_FOR_LABEL) ?? lines[0];
    if (labelled) labelled.dataset.moved = words;
  }
}

on("review:file", ".review-file", mark);
on("comparison:grown", ".review-file", mark);
