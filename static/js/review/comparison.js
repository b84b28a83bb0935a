// A comparison, wherever it is shown. It arrives with its first rows, and fetches the rest, the colour and context.
import { on } from "../events.js";
import { get } from "../http.js";
import { parse } from "../morph.js";
import { showFailure } from "../panel/load.js";
import { toast } from "../toast.js";

const WIDE_CHARACTERS = /[\t\u1100-\uffff]/g;
const TAB_COLUMNS = 4;
const CHUNKS_A_TASK = 3;

export const afterPaint = (work) => requestAnimationFrame(() => setTimeout(work));

class Comparison extends HTMLElement {
  widest = 0;

  connectedCallback() {
    this.diff = this.querySelector(".diff");
    if (!this.diff) return;
    this.lines = this.querySelector(".lines");
    // Each column is clipped, and one scroll bar moves the text in both.
    this.diff.onscroll = () => {
      this.diff.classList.toggle("shifted", this.diff.scrollLeft > 0);
      this.diff.style.setProperty("--shift", `${this.diff.scrollLeft}px`);
    };
    this.measure(this.lines);
    if ("partial" in this.dataset) afterPaint(() => this.complete());
  }

  async part(options) {
    const response = await get(`${this.dataset.source}&${new URLSearchParams(options)}`);
    // Parsed a little at a time, so that the first rows keep scrolling meanwhile.
    const chunks = (await response.text()).split(/(?=<div class="chunk")/);
    const rows = new DocumentFragment();
    while (chunks.length) {
      rows.append(parse(chunks.splice(0, CHUNKS_A_TASK).join("")));
      if (chunks.length) await new Promise((resolve) => setTimeout(resolve));
    }
    return rows;
  }

  async complete() {
    if (!this.isConnected) return;
    const later = this.querySelector(".later");
    let chunks;
    try {
      chunks = await this.part({ part: "rest" });
    } catch (error) {
      // Rows that lack only their colour are still the whole truth.
      if (later.childElementCount && this.isConnected) showFailure(later, error, () => this.complete());
      return;
    }
    if (!this.isConnected) return;
    // Asked once, since each question to the selection makes the browser lay the page out.
    const selected = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
    for (const chunk of this.lines.querySelectorAll(":scope > .chunk")) {
      colour(chunk, chunks.firstElementChild, selected);
      chunks.firstElementChild.remove();
    }
    this.measure(chunks);
    this.lines.append(chunks);
    later.replaceChildren();
    delete this.dataset.partial;
    this.dispatchEvent(new Event("comparison:grown", { bubbles: true }));
  }

  async openGap(gap) {
    const { oldStart, newStart, count } = gap.dataset;
    const rows = await this.part({ part: "context", old_start: oldStart, new_start: newStart, count });
    const context = Object.assign(document.createElement("div"), { className: "context" });
    context.append(rows);
    this.measure(context);
    this.diff.focus({ preventScroll: true });
    gap.replaceWith(context);
    this.dispatchEvent(new Event("comparison:grown", { bubbles: true }));
  }

  async unfold(button) {
    const text = await this.part({ part: "line", ...button.dataset });
    const line = button.closest(".line");
    this.diff.focus({ preventScroll: true });
    line.replaceChildren(text);
    this.measure(line.parentElement);
  }

  /** Rows out of view are not laid out, so their width is worked out from their text. */
  measure(rows) {
    for (const { textContent: text } of rows.querySelectorAll(".line")) {
      const wide = text.match(WIDE_CHARACTERS) ?? [];
      const columns = wide.reduce((sum, letter) => sum + (letter === "\t" ? TAB_COLUMNS - 1 : 1), text.length);
      this.widest = Math.max(this.widest, columns);
    }
    this.lines.parentElement.style.setProperty("--widest", this.widest);
  }
}

/** Line by line, so that opened context, comments and a selection all stay. */
function colour(chunk, coloured, selected) {
  const lines = coloured.querySelectorAll(".line");
  chunk.querySelectorAll(":scope > .row > .line").forEach((line, index) => {
    if (!selected?.intersectsNode(line)) line.replaceChildren(...lines[index].childNodes);
  });
}

customElements.define("oda-comparison", Comparison);

on("click", "oda-comparison .gap", (event, gap) => {
  gap.closest("oda-comparison").openGap(gap).catch((error) => toast(error.message));
});

on("click", "oda-comparison .unfold", (event, button) => {
  button.closest("oda-comparison").unfold(button).catch((error) => toast(error.message));
});

// A selection that starts in one column of the split view takes nothing from the other.
on("pointerdown", ".diff.split .line", (event, line) => {
  line.closest(".diff").dataset.selecting = line.nextElementSibling ? "old" : "new";
});
