// The comparison that opens beside a card when the pointer rests on a row.
import { byId } from "../events.js";
import { load } from "../panel/load.js";

const REST_MS = 500;
// Long enough to cross from the row to the preview.
const LEAVE_MS = 250;
const MARGIN = 8;
const WIDTHS = { least: 360, most: 620 };

let pointedAt = null;
let shownFor = null;
let opening = null;
let closing = null;

const peek = () => byId("peek");

function open(row) {
  if (!row.isConnected) return;
  clearTimeout(closing);
  closing = null;
  shownFor = row;
  peek().hidden = false;
  peek().querySelector(".peek-path").textContent = row.querySelector(".file-path").textContent;
  load(peek().querySelector(".peek-body"), row.dataset.peek, { then: () => place(row) });
  place(row);
}

function close() {
  clearTimeout(closing);
  closing = null;
  if (shownFor && peek()) peek().hidden = true;
  shownFor = null;
}

function place(row) {
  const box = row.getBoundingClientRect();
  const roomBefore = box.left - 2 * MARGIN;
  const roomAfter = innerWidth - box.right - 2 * MARGIN;
  const room = Math.max(roomBefore, roomAfter);
  const fitsBeside = room >= WIDTHS.least;
  const width = Math.min(WIDTHS.most, fitsBeside ? room : box.width);
  peek().style.width = `${width}px`;
  const height = peek().offsetHeight;
  let left = roomAfter >= roomBefore ? box.right + MARGIN : box.left - MARGIN - width;
  let top = Math.min(box.top, innerHeight - height - MARGIN);
  if (!fitsBeside) {
    left = box.right - width;
    top = box.top > innerHeight - box.bottom ? box.top - height : box.bottom;
  }
  Object.assign(peek().style, { left: `${left}px`, top: `${Math.max(MARGIN, top)}px` });
}

function pointAt(element) {
  const row = element?.closest("[data-peek]") ?? null;
  if (row !== pointedAt) {
    clearTimeout(opening);
    if (row && row !== shownFor) opening = setTimeout(open, REST_MS, row);
    pointedAt = row;
  }
  if (!shownFor) return;
  if (row === shownFor || element?.closest("#peek")) {
    clearTimeout(closing);
    closing = null;
  } else {
    closing ??= setTimeout(close, LEAVE_MS);
  }
}

function dismiss() {
  clearTimeout(opening);
  close();
}

// Movement, not entry: a card that scrolls or reflows under a still pointer was not pointed at.
document.addEventListener("pointermove", (event) => event.pointerType === "mouse" && pointAt(event.target));
document.documentElement.addEventListener("pointerleave", () => pointAt(null));
document.addEventListener("pointerdown", (event) => event.target.closest("#peek") || dismiss());
document.addEventListener("wheel", (event) => event.target.closest("#peek") || dismiss(), { passive: true });
document.addEventListener("tab:shown", dismiss);
document.addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Escape") return;
    if (shownFor) event.stopPropagation();
    dismiss();
  },
  true,
);
