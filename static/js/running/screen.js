// Draws the frames that sessions_app/emulator makes.
const SCROLLBACK_LINES = 2000;
const MEASURED = "W".repeat(50);

const colourOf = (name) => (/^[0-9a-f]{6}$/.test(name) ? `#${name}` : `var(--ansi-${name.replace("bfight", "bright")})`);

function drawRun([text, colour, background, flags]) {
  if (colour === "default" && background === "default" && !flags) return text;
  const span = Object.assign(document.createElement("span"), { className: flags });
  if (colour !== "default") span.style.setProperty("--ink", colourOf(colour));
  if (background !== "default") span.style.setProperty("--paper", colourOf(background));
  // No font is sure to make a wide character exactly two cells wide.
  const inCell = (character) => Object.assign(document.createElement("i"), { textContent: character });
  span.append(...(flags.includes("wide") ? [...text].map(inCell) : [text]));
  return span;
}

function drawLine(runs) {
  const line = document.createElement("div");
  line.append(...(runs.length ? runs.map(drawRun) : [document.createElement("br")]));
  return line;
}

export class Screen {
  constructor(element) {
    this.element = element;
    this.scrollback = element.querySelector(".terminal-scrollback");
    this.rows = element.querySelector(".terminal-rows");
    this.cursor = element.querySelector("textarea");
  }

  draw({ height, width, rows, clears, scrolled, cursor: [row, column], hidesCursor, isFullScreen }) {
    const { element, scrollback, cursor } = this;
    const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 8;
    if (clears) scrollback.replaceChildren();
    scrollback.append(...scrolled.map(drawLine));
    for (let extra = scrollback.childElementCount - SCROLLBACK_LINES; extra > 0; extra--) scrollback.firstElementChild.remove();
    scrollback.hidden = isFullScreen;
    while (this.rows.childElementCount > height) this.rows.lastElementChild.remove();
    while (this.rows.childElementCount < height) this.rows.append(drawLine([]));
    for (const [number, runs] of Object.entries(rows)) this.rows.children[number].replaceWith(drawLine(runs));
    this.fitRows(isFullScreen ? Infinity : width, row);
    Object.assign(cursor.style, { top: `${this.rows.children[row].offsetTop}px`, left: `${column}ch` });
    cursor.classList.toggle("without-cursor", hidesCursor);
    if (isAtEnd) this.scrollToEnd();
  }

  /** What was written while the screen was wider wraps, and takes the room of the empty rows at the end. */
  fitRows(width, cursorRow) {
    const lines = [...this.rows.children];
    const lastUsed = Math.max(cursorRow, lines.findLastIndex((line) => line.textContent));
    lines.forEach((line, number) => {
      line.classList.toggle("wraps", line.textContent.length > width);
      line.hidden = number > lastUsed;
    });
  }

  scrollToEnd() {
    this.element.scrollTo(0, this.element.scrollHeight);
  }

  /** Returns how many rows and columns fit, or nothing while it is hidden or its styles have not come. */
  size() {
    const { overflowY, lineHeight, paddingTop, paddingLeft } = getComputedStyle(this.element);
    if (overflowY !== "scroll" || !this.element.clientHeight) return null;
    const sample = this.rows.appendChild(Object.assign(document.createElement("span"), { textContent: MEASURED }));
    const cellWidth = sample.getBoundingClientRect().width / MEASURED.length;
    sample.remove();
    const height = this.element.clientHeight - 2 * parseFloat(paddingTop);
    const width = this.element.clientWidth - 2 * parseFloat(paddingLeft);
    return [Math.floor(height / parseFloat(lineHeight)), Math.floor(width / cellWidth)];
  }

  get selectedText() {
    const selection = getSelection();
    return this.element.contains(selection.anchorNode) && !selection.isCollapsed ? selection.toString() : "";
  }
}
