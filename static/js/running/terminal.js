// The terminal's tab: its socket, its keyboard and its selection.
import { byId, isComposing } from "../events.js";
import { post } from "../http.js";
import { toast } from "../toast.js";
import { sequenceFor } from "./keys.js";
import { Screen } from "./screen.js";

const SIGNED_OUT = 4401;
const NO_TERMINAL = 4410;
const RETRY_MS = 1000;
const PASTED_AT_ONCE = /.{1,16000}/gsu;
const MOST_PASTED = 1_000_000;

class Terminal extends HTMLElement {
  connectedCallback() {
    this.screen = new Screen(this.querySelector(".terminal-screen"));
    this.field = this.querySelector("textarea");
    this.status = this.querySelector(".terminal-status");
    this.sendButton = this.querySelector("[data-send-selection]");
    this.modes = null;
    // What is typed while the shell starts. Later, a key that cannot be sent must not arrive in another situation.
    this.typedAhead = [];
    this.resizing = new ResizeObserver(() => this.sendSize());
    this.resizing.observe(this.screen.element);
    this.listen();
    this.connect();
    // However it was opened. A command that lands in the message box would go to the model.
    if (!document.activeElement.closest("#tab-strip, dialog")) this.field.focus();
  }

  disconnectedCallback() {
    document.removeEventListener("selectionchange", this);
    this.resizing.disconnect();
    this.socket?.close();
  }

  listen() {
    const { element } = this.screen;
    document.addEventListener("selectionchange", this);
    this.parentElement.addEventListener("keydown", (event) => this.isConnected && this.pressed(event));
    this.field.addEventListener("input", (event) => event.isComposing || this.takeText());
    this.field.addEventListener("compositionend", () => this.takeText());
    this.field.addEventListener("focus", () => this.sendSize());
    this.field.addEventListener("paste", (event) => {
      event.preventDefault();
      this.paste(event.clipboardData.getData("text/plain"));
    });
    element.addEventListener("click", () => this.screen.selectedText || this.field.focus({ preventScroll: true }));
    this.status.addEventListener("htmx:afterSwap", () => this.connect());
    this.status.addEventListener("click", ({ target }) => target.closest("button") && this.field.focus({ preventScroll: true }));
    this.sendButton.addEventListener("click", () => this.sendSelection());
  }

  handleEvent() {
    this.sendButton.disabled = !this.screen.selectedText.trim();
  }

  connect() {
    if (this.socket || !this.isConnected || !this.status.querySelector("[data-running]")) return;
    this.socket = new WebSocket(new URL(this.dataset.socket, location.href.replace("http", "ws")));
    this.socket.onmessage = ({ data }) => this.show(JSON.parse(data));
    this.socket.onclose = ({ code }) => {
      this.socket = this.modes = null;
      this.removeAttribute("data-live");
      // The status says whether there is still a terminal, and then this connects again.
      if (code !== SIGNED_OUT) setTimeout(() => this.isConnected && this.askAgain(code), RETRY_MS);
    };
  }

  askAgain(code) {
    if (code === NO_TERMINAL) htmx.trigger(this.status, "refresh");
    else this.connect();
  }

  show(frame) {
    const isFirst = !this.modes;
    this.modes = frame;
    this.screen.draw(frame);
    if (isFirst) {
      this.toggleAttribute("data-live", true);
      this.sendSize();
      this.typedAhead?.forEach((keys) => this.type(keys));
      this.typedAhead = null;
    }
    // A flood waits for the browser to paint, and a hidden page gets no frames at all.
    if (frame.scrolled.length > 1 || document.hidden) requestAnimationFrame(() => this.send({ drawn: true }));
    else this.send({ drawn: true });
  }

  send(message) {
    if (this.modes) this.socket.send(JSON.stringify(message));
  }

  sendSize() {
    const size = this.screen.size();
    if (size) this.send({ size });
  }

  type(keys) {
    if (!this.modes) return this.typedAhead?.push(keys);
    // Before a line runs, Oda looks at the folder.
    this.send({ keys, runs: keys.includes("\r") && !this.modes.isFullScreen });
    this.screen.scrollToEnd();
  }

  pressed(event) {
    const isInBar = event.target.closest(".running-bar");
    const copies = this.screen.selectedText && (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "c";
    if (isInBar || copies || isComposing(event) || ["Control", "Meta", "Shift", "Alt"].includes(event.key)) return;
    if (event.key === "Tab" && event.target !== this.field) return;
    // Oda's own shortcuts, and the Escape that closes the panel, belong to the shell here.
    event.stopPropagation();
    this.field.focus({ preventScroll: true });
    const keys = sequenceFor(event, this.modes?.applicationKeys);
    if (!keys) return;
    event.preventDefault();
    this.type(keys);
  }

  takeText() {
    if (this.field.value) this.type(this.field.value.replaceAll("\n", "\r"));
    this.field.value = "";
  }

  paste(text) {
    if (text.length > MOST_PASTED) return toast("That is more than a million characters. Save it as a file instead.");
    // An escape in it could end the paste early, and have the rest run.
    const plain = text.replaceAll("\x1b", "").replaceAll(/\r?\n/g, "\r");
    const keys = this.modes?.bracketsPaste ? `\x1b[200~${plain}\x1b[201~` : plain;
    for (const piece of keys.match(PASTED_AT_ONCE) ?? []) this.type(piece);
  }

  async sendSelection() {
    try {
      await post(this.dataset.quote, { quote: this.screen.selectedText });
    } catch (error) {
      return toast(error.message);
    }
    getSelection().removeAllRanges();
    if (byId("chat").inert) toast("The selection waits in the message box.");
    else byId("prompt").focus();
  }
}

customElements.define("oda-terminal", Terminal);
