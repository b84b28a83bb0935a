// Marks the blocks of lines that only moved, and says where from or where to.
import { on } from "../events.js";
import { get } from "../http.js";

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
    for (const number of file.querySelectorAll(side === "old" ? ".num.removed" : ".num.added")) {
      const offset = number.dataset[side] - first;
      if (offset < 0 || offset >= length) continue;
      number.classList.add("moved");
      number.title = words;
      if (!offset) number.nextElementSibling.dataset.moved = words;
    }
  }
}

on("review:file", ".review-file", mark);
on("comparison:grown", ".review-file", mark);
