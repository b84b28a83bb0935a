// A review's files in one scroll. Each is read as it nears the view, and the reader's place holds while others grow.
import { on } from "../events.js";
import { copyOf, load } from "../panel/load.js";
import { optionsOf } from "../panel/tabs.js";

const NEAR = "600px 0px";
// A file that is only scrolled past is not read.
const LINGER_MS = 50;
const ROW_HEIGHT = 20;
const ROWS_AROUND_CHANGES = 10;
const MOST_GUESSED_ROWS = 100;

const stacks = new WeakMap();

export const stackOf = (element) => stacks.get(element.closest(".review"));

export class Stack {
  /** The file at the top of the view, or the one last clicked in. The selector and the keys mean this one. */
  current;
  #place;
  #reads = new WeakMap();
  #nearness;
  #sizes = new ResizeObserver(() => this.#keepPlace());

  constructor(review) {
    stacks.set(review, this);
    this.slot = review.querySelector(".review-slot");
    this.#nearness = new IntersectionObserver((entries) => entries.forEach((entry) => this.#moved(entry)), {
      root: this.slot,
      rootMargin: NEAR,
    });
    this.current = this.slot.querySelector(".file-section.current");
    this.#reads.set(this.current, { isDone: true });
    this.sections.forEach((section) => this.#watch(section));
    this.slot.addEventListener("scroll", () => this.#scrolled());
    this.scrollTo(this.current);
  }

  get sections() {
    return [...this.slot.querySelectorAll(".file-section")];
  }

  sectionOf(key) {
    return this.slot.querySelector(`.file-section[data-key="${key}"]`);
  }

  /** For a file past the end of the list, which the filter found. */
  add(key, name) {
    const section = copyOf(this.slot.parentElement.querySelector('[data-template="section"]'));
    section.dataset.key = key;
    section.querySelector(".file-name").textContent = name;
    this.slot.append(section);
    this.#watch(section);
    return section;
  }

  /** `then` runs once the file is drawn, unless the reader has moved on. */
  show(section, then) {
    this.scrollTo(section);
    this.#read(section);
    const read = this.#reads.get(section);
    if (read.isDone) then?.();
    else read.then = then;
  }

  /** Brings a section, or something in one, to the top. */
  scrollTo(element) {
    const section = element.closest(".file-section");
    const distance = element.getBoundingClientRect().top - section.getBoundingClientRect().top;
    const margin = parseFloat(getComputedStyle(element).scrollMarginTop);
    this.slot.scrollTop = section.offsetTop + Math.max(distance - margin, 0);
    this.choose(section);
  }

  choose(section) {
    this.#place = { scrollTop: this.slot.scrollTop, offsetTop: section.offsetTop };
    if (section === this.current) return;
    this.current.classList.remove("current");
    section.classList.add("current");
    this.current = section;
    section.dispatchEvent(new Event("review:current", { bubbles: true }));
  }

  /** After a change of layout. Files out of view wait until they come near again. */
  readAgain(then) {
    const drawn = this.sections.filter((section) => this.#reads.has(section));
    const heights = drawn.map((section) => section.offsetHeight);
    drawn.forEach((section, index) => {
      section.style.height = `${heights[index]}px`;
      section.querySelector(".file-body").replaceChildren();
      this.#reads.delete(section);
    });
    this.show(this.current, then);
    this.slot.querySelectorAll(".file-section.near").forEach((section) => this.#read(section));
  }

  /** Reads the lines of a lock file or a generated one. */
  unfold(section) {
    section.dataset.unfolded = "";
    this.#reads.delete(section);
    this.#read(section);
  }

  #watch(section) {
    if (!this.#reads.has(section)) {
      const rows = Math.min(Number(section.dataset.rows) + ROWS_AROUND_CHANGES, MOST_GUESSED_ROWS);
      section.style.height = `${rows * ROW_HEIGHT}px`;
    }
    this.#nearness.observe(section);
    this.#sizes.observe(section);
  }

  #moved({ target: section, isIntersecting }) {
    const wasNear = section.classList.contains("near");
    section.classList.toggle("near", isIntersecting);
    if (!isIntersecting || wasNear) return;
    setTimeout(() => {
      if (!section.isConnected || !section.classList.contains("near")) return;
      // Its comments and marks were not kept up to date while it was far away.
      section.querySelector(".review-file")?.dispatchEvent(new Event("review:changed", { bubbles: true }));
      this.#read(section);
    }, LINGER_MS);
  }

  #read(section) {
    if (this.#reads.has(section)) return;
    const read = { isDone: false };
    this.#reads.set(section, read);
    const body = section.querySelector(".file-body");
    const arrived = () => {
      // The layout was changed while this was on its way.
      if (this.#reads.get(section) !== read) return body.replaceChildren();
      read.isDone = true;
      section.style.height = "";
      body.firstElementChild.dispatchEvent(new Event("review:file", { bubbles: true }));
      this.#keepPlace();
      if (section === this.current) read.then?.();
    };
    load(body, this.#addressOf(section), { then: arrived });
  }

  #addressOf(section) {
    const options = optionsOf(section);
    const query = new URLSearchParams({ view: options.get("view") ?? "split", whitespace: options.get("whitespace") ?? "" });
    if ("unfolded" in section.dataset) query.set("unfold", "");
    return `${this.slot.dataset.fileUrl.replace(/KEY(?!.*KEY)/, section.dataset.key)}?${query}`;
  }

  #scrolled() {
    this.#keepPlace();
    if (!this.slot.offsetHeight || this.slot.scrollTop === this.#place.scrollTop) return;
    const top = this.slot.scrollTop + 1;
    this.choose(this.sections.findLast((section) => section.offsetTop <= top) ?? this.current);
  }

  /** Browsers do not anchor the scroll inside sticky rows, so a file that grows above would push the view away. */
  #keepPlace() {
    if (!this.slot.offsetHeight) return;
    const shift = this.current.offsetTop - this.#place.offsetTop;
    if (!shift) return;
    this.slot.scrollTop = this.#place.scrollTop + shift;
    this.choose(this.current);
  }
}

for (const type of ["pointerdown", "focusin"]) {
  on(type, ".file-section", (event, section) => stackOf(section).choose(section));
}
