// Keeps the page's socket up, and hands what arrives to the patches.
import { byId } from "./events.js";
import { get } from "./http.js";
import { currentPage } from "./navigation.js";
import { applyPatches } from "./patches.js";

const SIGNED_OUT = 4401;
const RECONNECT = 4000;
const QUIET_MS = 1500;
let offlineTimer = null;

htmx.config.wsReconnectDelay = (tries) => Math.min(250 * 2 ** tries, 2000) * (1 + Math.random() / 2);
htmx.createWebSocket = (url) => {
  const lastTurn = [...document.querySelectorAll("#turns > .turn")].at(-1);
  return new WebSocket(`${url}?since=${lastTurn?.dataset.seq ?? 0}`);
};

document.addEventListener("htmx:wsBeforeMessage", (event) => {
  event.preventDefault();
  applyPatches(JSON.parse(event.detail.message));
});

document.addEventListener("htmx:wsOpen", ({ target }) => {
  clearTimeout(offlineTimer);
  offlineTimer = null;
  byId("offline").hidden = true;
  target.toggleAttribute("data-live", true);
});

document.addEventListener("htmx:wsClose", ({ target, detail: { event, socketWrapper } }) => {
  if (target !== currentPage()) return;
  target.removeAttribute("data-live");
  offlineTimer ??= setTimeout(() => (byId("offline").hidden = false), QUIET_MS);
  if (event.code === SIGNED_OUT) location.reload();
  else if (event.code === RECONNECT || event.wasClean) setTimeout(() => target.isConnected && socketWrapper.reconnect(), 1000);
  else if (!byId("offline").hidden) reloadIfGone();
});

/** A browser is not told why a socket was refused, but the page's own address says so. */
function reloadIfGone() {
  get(location.pathname).catch((error) => [401, 404].includes(error.status) && location.reload());
}
