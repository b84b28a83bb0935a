// The panel's tabs. A tab's address holds all its state, and the page's address names the tab in front.
import { byId, on } from "../events.js";
import { recall, remember } from "../stored.js";
import { roomForTwoSides, showPanel, widenForReview } from "./frame.js";
import { copyOf, load } from "./load.js";

// A link into a review that is already open changes the file, not how the reader chose to see it.
const KEPT_OPTIONS = ["view", "wrap", "whitespace"];
const MOST_TABS = 5;
// One slash, and nothing after it that a browser would read as the start of another host.
const OWN_PATH = /^\/[\w~.%-]/;

let tabs = [];
let active = null;
let storeName = "";
let made = 0;

const isReview = (url) => url.split("?")[0].includes("/review/");

export const activePane = () => active?.pane;
export const tabAround = (element) => tabs.find((tab) => tab.pane.contains(element) || tab.handle.contains(element));

/** Brings back this version's tabs on a page that has just arrived. Each loads when it is first shown. */
export function restoreTabs(carried) {
  tabs = [];
  active = null;
  const chat = byId("chat");
  if (!chat || !byId("panel")) return;
  storeName = `tabs.${chat.dataset.url}`;
  recall("sessionStorage", storeName, []).forEach(add);
  const kept = carried?.page === chat.dataset.url && tabs.find((tab) => tab.key === carried.key);
  if (kept) show(kept);
  else followAddress();
}

export function followAddress() {
  const url = new URLSearchParams(location.search).get("tab");
  if (!url || !OWN_PATH.test(url)) return show(null);
  const tab = tabs.find((open) => open.url === url) ?? tabs.find((open) => open.key === history.state?.tab);
  show(tab ?? add({ url }), url);
}

export function openTab(url, { key, reads } = {}) {
  let tab = tabs.find((open) => open.url === url || open.key === key);
  if (!tab) makeRoomFor(url);
  tab ??= add({ url: withFirstView(url), key });
  const visit = tab === active ? "replaceState" : "pushState";
  Object.assign(tab, { url: withKeptOptions(url, tab.url), reads: reads ?? tab.reads, loaded: false });
  show(tab);
  writeAddress(visit);
  tab.pane.focus({ preventScroll: true });
}

export function selectTab(tab) {
  if (tab === active) return;
  const visit = tab && active ? "replaceState" : "pushState";
  show(tab);
  writeAddress(visit);
}

export function closeTab(tab) {
  const index = tabs.indexOf(tab);
  if (tab === active) selectTab(tabs[index + 1] ?? tabs[index - 1] ?? null);
  remove(tab);
  draw();
  active?.button.focus();
}

export function neighbour(tab, step) {
  return tabs.at((tabs.indexOf(tab) + step) % tabs.length);
}

export function optionsOf(element) {
  return new URL(tabAround(element).url, location.href).searchParams;
}

/** Notes a change that the tab has made, or with `reload` should make. An empty value removes the option. */
export function setOptions(element, changes, { reload = false } = {}) {
  const tab = tabAround(element);
  tab.url = changed(tab.url, changes);
  tab.isWorkedIn ||= KEPT_OPTIONS.some((name) => name in changes);
  if (reload) tab.pane.focus({ preventScroll: true });
  tab.loaded &&= !reload;
  show(tab);
  writeAddress("replaceState");
}

/** Loads a tab again without taking the focus: at once if it is in front, and otherwise when it is next shown. */
export function reloadQuietly(element) {
  const tab = tabAround(element);
  tab.loaded = false;
  if (tab === active) show(tab);
}

function changed(address, changes) {
  const url = new URL(address, location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

function withKeptOptions(url, earlier) {
  const kept = [...new URL(earlier, location.href).searchParams].filter(([name]) => KEPT_OPTIONS.includes(name));
  return kept.length ? changed(url, Object.fromEntries(kept)) : url;
}

/** A new review starts side by side and unwrapped, unless there is no room or Settings says otherwise. */
function withFirstView(url) {
  if (!isReview(url)) return url;
  const isUnified = !roomForTwoSides.matches || recall("localStorage", "unified", false);
  return changed(url, { view: isUnified && "unified", wrap: recall("localStorage", "wrapped", false) && "on" });
}

/** A review that was only looked at gives way to the next one. Past the limit, so does the tab left longest ago. */
function makeRoomFor(url) {
  const isPassing = (tab) => isReview(tab.url) && !tab.isWorkedIn;
  if (isReview(url)) tabs.filter(isPassing).forEach(remove);
  if (tabs.length >= MOST_TABS) remove(tabs.toSorted((one, other) => one.shownAt - other.shownAt)[0]);
}

function add({ url, key = url, title = "Loading…", longTitle, reads = "tab", isWorkedIn, shownAt = 0 }) {
  const handle = copyOf(byId("tab-handle"));
  const button = Object.assign(handle.firstElementChild, { id: `tab-${++made}` });
  const pane = Object.assign(document.createElement("div"), { id: `pane-${made}`, className: "pane", tabIndex: -1 });
  pane.setAttribute("role", "tabpanel");
  pane.setAttribute("aria-labelledby", button.id);
  button.setAttribute("aria-controls", pane.id);
  byId("tab-strip").append(handle);
  byId("panes").append(pane);
  tabs.push({ url, key, title, longTitle, reads, isWorkedIn, shownAt, handle, button, pane, loaded: false });
  return tabs.at(-1);
}

function remove(tab) {
  tabs = tabs.filter((open) => open !== tab);
  tab.handle.remove();
  tab.pane.remove();
}

function show(tab, url = tab?.url) {
  active = tab;
  if (tab) tab.shownAt = Date.now();
  if (tab && (!tab.loaded || url !== tab.url)) {
    Object.assign(tab, { url, loaded: true });
    load(tab.pane, url, { reads: tab.reads, check: requireTab, then: () => arrived(tab) });
  }
  draw();
}

function requireTab(response) {
  if (!response.headers.has("Oda-Tab")) throw new Error("This address is not a tab, or your sign-in has ended.");
}

function arrived(tab) {
  const content = tab.pane.firstElementChild;
  const twin = tabs.find((open) => open !== tab && open.key === content.dataset.tabKey);
  if (twin) remove(twin);
  if (twin === active) active = tab;
  tab.key = content.dataset.tabKey;
  tab.title = content.dataset.tabTitle;
  tab.longTitle = content.dataset.tabLongTitle;
  draw();
  if (tab === active) writeAddress("replaceState");
  htmx.process(content);
  content.dispatchEvent(new Event("tab:shown", { bubbles: true }));
}

/** Two files of one name are told apart by their folders. */
function titleOf(tab) {
  const hasNamesake = tabs.some((other) => other !== tab && other.title === tab.title);
  return (hasNamesake && tab.longTitle) || tab.title;
}

function draw() {
  for (const tab of tabs) {
    const isActive = tab === active;
    const closeButton = tab.handle.lastElementChild;
    tab.button.textContent = titleOf(tab);
    tab.button.setAttribute("aria-selected", isActive);
    closeButton.setAttribute("aria-label", `Close ${titleOf(tab)}`);
    for (const button of [tab.button, closeButton]) button.tabIndex = isActive ? 0 : -1;
    tab.pane.hidden = !isActive;
  }
  byId("tab-list").setAttribute("aria-owns", tabs.map((tab) => tab.button.id).join(" "));
  showPanel(Boolean(active));
  if (active && isReview(active.url)) widenForReview({ isSplit: optionsOf(active.pane).get("view") !== "unified" });
  if (tabs.length > 1) active?.handle.scrollIntoView({ block: "nearest", inline: "nearest" });
  const stored = tabs.map(({ handle, button, pane, loaded, ...state }) => state);
  remember("sessionStorage", storeName, stored);
}

function writeAddress(visit) {
  // htmx answers Back only for entries that carry its mark.
  if (!history.state?.htmx) history.replaceState({ htmx: true }, "");
  const address = changed(location.href, { tab: active?.url }).replaceAll("%2F", "/");
  history[visit]({ htmx: true, tab: active?.key }, "", address);
}

on("input", ".pane :is(textarea, [data-viewed])", (event, field) => (tabAround(field).isWorkedIn = true));
