// The preview's tab. Whatever the app says is a stranger's text, and goes nowhere until the person sends it.
import { byId, isComposing } from "../events.js";
import { setOptions, tabAround } from "../panel/tabs.js";
import { recall, remember } from "../stored.js";

const MOST_ERRORS = 20;
const ERROR_CHARACTERS = 2000;
const MOST_BLOCKED_HOSTS = 8;
// No pattern, with which one click would open a whole domain.
const ONE_HOST = /^[a-z0-9][a-z0-9.-]{0,100}(:\d{1,5})?$/;
const TYPED_ADDRESS = /^(?:https?:\/\/)?(?:(?:localhost|127\.0\.0\.1)(?::(\d+))?)?\/?(.*)$/s;

class AppPreview extends HTMLElement {
  connectedCallback() {
    this.frame = this.querySelector("iframe");
    if (!this.frame) return;
    this.bar = this.querySelector("[data-address]");
    this.commentForm = this.querySelector("[data-comment]");
    this.errorsForm = this.querySelector("[data-errors]");
    this.blockedForm = this.querySelector("[data-blocked]");
    this.pointButton = this.querySelector("[data-point]");
    this.badge = Object.assign(document.createElement("span"), { className: "error-count", hidden: true });
    tabAround(this).button.after(this.badge);
    this.errors = new Set();
    this.address = this.bar.elements.address.value;
    this.showAsPhone(recall("sessionStorage", "phone-width", false));
    this.listen();
    // Only now, or the first errors would come before anyone listened.
    this.frame.src = this.querySelector("[data-window]").href;
  }

  disconnectedCallback() {
    removeEventListener("message", this);
    this.badge?.remove();
  }

  listen() {
    addEventListener("message", this);
    this.bar.addEventListener("submit", (event) => {
      event.preventDefault();
      const [, port, path] = this.bar.elements.address.value.trim().match(TYPED_ADDRESS);
      this.address = this.bar.elements.address.value;
      this.go(port ?? this.dataset.port, `/${path}`);
    });
    this.bar.elements.port?.addEventListener("change", ({ target }) => this.go(target.value, "/"));
    this.pointButton.addEventListener("click", () => this.point(this.pointButton.ariaPressed !== "true"));
    this.querySelector("[data-phone]").addEventListener("click", () => this.showAsPhone(!this.classList.contains("as-phone")));
    this.querySelector("[data-cancel]").addEventListener("click", () => this.closeComment(this.pointButton));
    this.commentForm.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.closeComment(this.pointButton);
      if (event.key !== "Enter" || event.shiftKey || isComposing(event) || !event.target.matches("textarea")) return;
      event.preventDefault();
      this.commentForm.requestSubmit();
    });
    this.commentForm.addEventListener("htmx:afterRequest", ({ detail }) => {
      if (detail.xhr.status !== 204) return;
      this.commentForm.elements.text.value = "";
      this.closeComment(byId("chat").inert ? this.pointButton : byId("prompt"));
    });
    this.errorsForm.addEventListener("htmx:afterRequest", ({ detail }) => detail.xhr.status === 204 && this.showErrors([]));
    this.blockedForm.addEventListener("htmx:afterRequest", ({ detail }) => detail.xhr.status === 200 && this.reloadWith(detail.requestConfig.formData.get("host")));
  }

  handleEvent({ source, origin, data }) {
    if (source !== this.frame.contentWindow || origin !== this.dataset.origin || !data) return;
    if (data.isNewPage) this.showErrors([]);
    if (data.isNewPage || data.stopsPointing) this.pointButton.ariaPressed = "false";
    if (data.stopsPointing) this.point(false);
    if (typeof data.address === "string") this.showAddress(data.address.slice(0, 2000));
    if (typeof data.error === "string" && this.errors.size < MOST_ERRORS) this.showErrors([...this.errors, data.error.slice(0, ERROR_CHARACTERS)]);
    if (typeof data.blockedHost === "string" && ONE_HOST.test(data.blockedHost)) this.offer(data.blockedHost);
    if (typeof data.selector === "string" && this.pointButton.ariaPressed === "true") this.openComment(data);
  }

  go(port, path) {
    if (port === this.dataset.port) this.frame.src = this.entrance(path);
    else setOptions(this, { port, path }, { reload: true });
  }

  entrance(path) {
    const url = new URL(this.frame.src);
    url.searchParams.set("path", path);
    return url;
  }

  showAddress(path) {
    const field = this.bar.elements.address;
    const isBeingTyped = document.activeElement === field && field.value !== this.address;
    this.address = `localhost:${this.dataset.port}${path}`;
    if (!isBeingTyped) field.value = this.address;
    this.querySelector("[data-window]").href = this.entrance(path);
    // Noting it would bring a hidden tab to the front.
    if (this.checkVisibility()) setOptions(this, { port: this.dataset.port, path });
  }

  showAsPhone(isPhone) {
    this.classList.toggle("as-phone", isPhone);
    this.querySelector("[data-phone]").ariaPressed = String(isPhone);
    remember("sessionStorage", "phone-width", isPhone);
  }

  point(isPointing) {
    this.pointButton.ariaPressed = String(isPointing);
    this.frame.contentWindow.postMessage({ isPointing }, this.dataset.origin);
    (isPointing ? this.frame : this.pointButton).focus();
  }

  openComment({ selector, text }) {
    const { elements } = this.commentForm;
    this.pointButton.ariaPressed = "false";
    elements.address.value = this.address;
    elements.quote.value = `${selector}\n${text}`.slice(0, ERROR_CHARACTERS);
    this.commentForm.querySelector("code").textContent = selector;
    this.commentForm.hidden = false;
    elements.text.focus();
  }

  closeComment(next) {
    this.commentForm.hidden = true;
    this.point(false);
    next.focus();
  }

  // Buttons are only added, so that an app cannot put another host under the pointer.
  offer(host) {
    const offered = [...this.blockedForm.querySelectorAll("button")].map(({ value }) => value);
    if (offered.includes(host) || offered.length === MOST_BLOCKED_HOSTS) return;
    const button = Object.assign(document.createElement("button"), { className: "button", name: "host", value: host, textContent: `Allow ${host}` });
    this.blockedForm.querySelector(".row").append(button);
    this.blockedForm.hidden = false;
  }

  reloadWith(host) {
    this.blockedForm.querySelector(`[value="${host}"]`).disabled = true;
    this.blockedForm.hidden = !this.blockedForm.querySelector("button:enabled");
    this.frame.src = this.querySelector("[data-window]").href;
  }

  showErrors(errors) {
    const { elements } = this.errorsForm;
    this.errors = new Set(errors);
    const { size } = this.errors;
    const count = `${size}${size === MOST_ERRORS ? "+" : ""}`;
    const words = `${count} error${size === 1 ? "" : "s"} in the console`;
    this.errorsForm.hidden = !size;
    Object.assign(this.badge, { hidden: !size, textContent: count, title: words });
    elements.address.value = this.address;
    elements.quote.value = [...this.errors].join("\n\n");
    this.errorsForm.querySelector("summary").textContent = words;
    this.errorsForm.querySelector("pre").textContent = elements.quote.value;
  }
}

customElements.define("oda-app", AppPreview);
