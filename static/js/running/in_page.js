// Runs inside a previewed app, ahead of its own scripts. It tells Oda's page the address, the errors, and what was pointed at.
(() => {
  const { oda, port } = document.currentScript.dataset;
  // A framework that takes over the whole document would trip over it.
  document.currentScript.remove();
  if (parent !== top || parent === window || window.odaPreview) return;
  window.odaPreview = true;

  const tell = (message) => parent.postMessage(message, oda);
  const local = `http://localhost:${port}`;
  const tellAddress = () => tell({ address: location.pathname + location.search + location.hash });
  const tellError = (text) => tell({ error: text.replaceAll(location.origin, local) });

  function inWords(value) {
    if (value instanceof Error) return value.stack?.includes(value.message) ? value.stack : `${value}\n${value.stack ?? ""}`;
    try {
      return typeof value === "object" ? JSON.stringify(value) : String(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  const logError = console.error;
  console.error = (...values) => {
    tellError(values.map(inWords).join(" "));
    logError.apply(console, values);
  };
  addEventListener("error", ({ error, message, filename, lineno }) => tellError(error ? inWords(error) : `${message} (${filename}:${lineno})`));
  addEventListener("unhandledrejection", ({ reason }) => tellError(`Unhandled rejection: ${inWords(reason)}`));
  addEventListener("securitypolicyviolation", ({ blockedURI, originalPolicy }) => {
    // The app's own policies have lost that directive.
    if (!originalPolicy.includes("frame-ancestors") || !blockedURI.includes("://")) return;
    const { host } = new URL(blockedURI);
    tell({ blockedHost: host });
    tellError(`Blocked by Oda: ${host} is not a listed host. The user can allow it under the preview.`);
  });

  tell({ isNewPage: true });
  const requests = new PerformanceObserver((list) => {
    for (const { name, responseStatus } of list.getEntries()) {
      if (responseStatus >= 400 && !name.endsWith("/favicon.ico")) tellError(`${responseStatus} for ${name}`);
    }
  });
  requests.observe({ type: "resource", buffered: true });
  const status = performance.getEntriesByType("navigation")[0]?.responseStatus;
  if (status >= 400) addEventListener("DOMContentLoaded", () => tellError(`${status} for ${location.href}: ${document.title}`));

  tellAddress();
  for (const type of ["popstate", "hashchange"]) addEventListener(type, tellAddress);
  for (const name of ["pushState", "replaceState"]) {
    const change = history[name];
    history[name] = (...values) => {
      change.apply(history, values);
      tellAddress();
    };
  }

  // The app believes that it is on localhost, and may write whole addresses.
  addEventListener("click", ({ target }) => {
    const link = target.closest?.("a[href]");
    if (link?.origin === local) link.href = link.href.replace(local, location.origin);
  }, true);

  function selectorOf(element) {
    if (element.id) return `#${CSS.escape(element.id)}`;
    const above = element.parentElement;
    if (!above || element === document.body) return element.localName;
    const own = element.localName + [...element.classList].slice(0, 2).map((name) => `.${CSS.escape(name)}`).join("");
    if (document.querySelectorAll(own).length === 1) return own;
    const hasTwin = [...above.children].some((other) => other !== element && other.matches(own));
    const place = hasTwin ? `:nth-child(${[...above.children].indexOf(element) + 1})` : "";
    return `${selectorOf(above)} > ${own}${place}`;
  }

  let isPointing = false;
  const outline = document.createElement("div");
  outline.style.cssText = "position: fixed; z-index: 2147483647; pointer-events: none; background: #3556d826; outline: 2px solid #3556d8";

  function mark(element) {
    const { left, top, width, height } = element.getBoundingClientRect();
    Object.assign(outline.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
    document.documentElement.append(outline);
  }

  function pick(element) {
    isPointing = false;
    mark(element);
    const label = element.innerText || element.ariaLabel || element.alt || element.placeholder || "";
    tell({ selector: selectorOf(element), text: label.trim().slice(0, 500) });
  }

  for (const type of ["pointerover", "focusin"]) addEventListener(type, ({ target }) => isPointing && target.closest && mark(target), true);
  // On the release, since a disabled control gets no click. The rest of that press must not reach the app either.
  let ignoresPress = false;
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    addEventListener(type, (event) => {
      if (type === "pointerdown") ignoresPress = isPointing;
      if (!ignoresPress) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      if (type === "pointerup") pick(event.target);
      if (type === "click") ignoresPress = false;
    }, true);
  }
  addEventListener("keydown", (event) => {
    ignoresPress = false;
    if (!isPointing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.key === "Enter") pick(event.target);
    else tell({ stopsPointing: true });
  }, true);

  addEventListener("message", (event) => {
    if (event.source !== parent || event.origin !== oda) return;
    event.stopImmediatePropagation();
    isPointing = event.data.isPointing;
    outline.remove();
  });
})();
