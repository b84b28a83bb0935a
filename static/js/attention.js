// Says that a turn ended or waits for an answer: in the tab's title and, for those who asked, in a notification.
import { byId, on } from "./events.js";
import { moveOn } from "./navigation.js";
import { recall, remember } from "./stored.js";
import { toast } from "./toast.js";

const WORDS = { approval: "Approval needed", ended: "Turn ended" };
let states = new Map();
let endedUnseen = false;

const isAway = () => document.hidden || !document.hasFocus();
const isAtWork = (state) => state === "running" || state === "approval";

function update() {
  const rows = [...byId("sidebar").querySelectorAll(".chat-row")];
  const isFirstLook = states.size === 0;
  for (const row of rows) {
    const before = states.get(row.id);
    const now = row.dataset.state;
    if (now === "approval" && before !== "approval" && !isFirstLook) tell(row, WORDS.approval);
    else if (isAtWork(before) && !isAtWork(now)) {
      endedUnseen ||= isAway();
      tell(row, WORDS.ended);
    }
  }
  states = new Map(rows.map((row) => [row.id, row.dataset.state]));
  const pageName = byId("main").querySelector("[data-title]")?.dataset.title;
  document.title = [wordsForTitle(), pageName, "Oda"].filter(Boolean).join(" · ");
}

function wordsForTitle() {
  const someChatWaits = [...states.values()].includes("approval");
  if (someChatWaits || document.querySelector(".approval")) return WORDS.approval;
  return endedUnseen ? WORDS.ended : "";
}

function tell(row, words) {
  const link = row.querySelector("a");
  const isHere = location.pathname.startsWith(link.pathname);
  if (!wantsNotifications() || (isHere && !isAway())) return;
  // The tag makes one notification of those from several tabs.
  const notification = new Notification(words, { body: link.querySelector(".grow").textContent, tag: row.id });
  notification.onclick = () => {
    focus();
    if (!location.pathname.startsWith(link.pathname)) moveOn(link.pathname);
  };
}

function wantsNotifications() {
  return recall("localStorage", "notify", false) && window.Notification?.permission === "granted";
}

on("change", "#notify", async (event, box) => {
  if (box.checked && (await window.Notification?.requestPermission()) !== "granted") {
    box.checked = false;
    toast("This browser does not allow notifications from Oda. Allow them in its site settings, then try again.");
  }
  remember("localStorage", "notify", box.checked);
});

addEventListener("focus", () => {
  endedUnseen = false;
  update();
});
document.addEventListener("page:patched", update);
document.addEventListener("page:shown", () => {
  if (byId("notify")) byId("notify").checked = wantsNotifications();
  update();
});
