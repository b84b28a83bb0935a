// Says that a turn ended or waits for an answer: in the tab's title and, for those who asked, in a notification.
import { byId, on } from "./events.js";
import { moveOn } from "./navigation.js";
import { recall, remember } from "./stored.js";
import { toast } from "./toast.js";

const WORDS = { approval: "Approval needed", ended: "Turn ended" };
let states = new Map();
let endedUnseen = false;

const isAway = () => document.hidden || !document.hasFocus();

function update() {
  const rows = [...byId("sidebar").querySelectorAll(".chat-row")];
  for (const row of rows) {
    const [before, now] = [states.get(row.id), row.dataset.state];
    const isAtWork = (state) => state === "running" || state === "approval";
    if (now === "approval" && before !== "approval" && states.size) tell(row, WORDS.approval);
    else if (isAtWork(before) && !isAtWork(now)) {
      endedUnseen ||= isAway();
      tell(row, WORDS.ended);
    }
  }
  states = new Map(rows.map((row) => [row.id, row.dataset.state]));
  const waits = [...states.values()].includes("approval") || document.querySelector(".approval");
  const name = byId("main").querySelector("[data-title]")?.dataset.title;
  document.title = [waits ? WORDS.approval : endedUnseen && WORDS.ended, name, "Oda"].filter(Boolean).join(" · ");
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

const wantsNotifications = () => recall("localStorage", "notify", false) && window.Notification?.permission === "granted";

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
