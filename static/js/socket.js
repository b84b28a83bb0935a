// Keeps the page's socket up, and hands what arrives to the patches.
import { byId, on } from "./events.js";
import { UNREACHABLE, get } from "./http.js";
import { currentPage, moveOn } from "./navigation.js";
import { applyPatches } from "./patches.js";
import { recall, remember } from "./stored.js";
import { toast } from "./toast.js";

const SIGNED_OUT = 4401;
const NO_LONGER_SHARED = 4403;
// After these htmx connects again by itself. A second try beside its own would close the socket that that one opened.
const RETRIED_BY_HTMX = [1006, 1011, 1012, 1013];
const QUIET_MS = 1500;
const BACK_AGAIN = "That did not go through while Oda was away. It is back, so try again.";
let newest = null;
let offlineTimer = null;
let isSigningOut = false;

// Only a signed-in page runs this, so a mark that signed_out.js left before the page was asked for is out of date.
if (recall("localStorage", "signed-out", 0) < performance.timeOrigin) remember("localStorage", "signed-out", null);

// Signing out ends the socket, and a reload then would cancel the way to the page that forgets what was typed.
on("submit", "#sign-out", () => (isSigningOut = true));

htmx.config.wsReconnectDelay = (tries) => {
  const delay = Math.min(250 * 2 ** tries, 2000);
  // Spread out, so that a server that comes back is not met by all its pages at once.
  return delay * (1 + Math.random() / 2);
};
htmx.createWebSocket = (url) => {
  const lastTurn = [...document.querySelectorAll("#turns > .turn")].at(-1);
  newest = new WebSocket(`${url}?since=${lastTurn?.dataset.seq ?? 0}`);
  return newest;
};

document.addEventListener("htmx:wsBeforeMessage", (event) => {
  event.preventDefault();
  applyPatches(JSON.parse(event.detail.message));
});

document.addEventListener("htmx:wsOpen", ({ target }) => {
  clearTimeout(offlineTimer);
  offlineTimer = null;
  byId("offline").hidden = true;
  for (const place of document.querySelectorAll("[data-refusal], #toast, .review .problem")) {
    if (place.textContent.includes(UNREACHABLE)) place.textContent = BACK_AGAIN;
  }
  // The server says so again, if it still lasts.
  byId("outage").replaceChildren();
  target.toggleAttribute("data-live", true);
});

document.addEventListener("htmx:wsClose", ({ target, detail: { event, socketWrapper } }) => {
  if (target !== currentPage() || event.target !== newest || isSigningOut) return;
  target.removeAttribute("data-live");
  if (event.code === NO_LONGER_SHARED) {
    toast("That chat is no longer shared with you.");
    return moveOn(document.body.dataset.home);
  }
  offlineTimer ??= setTimeout(() => (byId("offline").hidden = false), QUIET_MS);
  const reconnect = () => target.isConnected && socketWrapper.reconnect();
  if (event.code === SIGNED_OUT) location.reload();
  else if (!RETRIED_BY_HTMX.includes(event.code)) setTimeout(reconnect, 1000);
  else if (!byId("offline").hidden) reloadIfGone();
});

/** A browser is not told why a socket was refused, but the page's own address says so. */
function reloadIfGone() {
  get(location.pathname).catch((error) => [401, 404].includes(error.status) && location.reload());
}
