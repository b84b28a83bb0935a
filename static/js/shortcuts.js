import { openDialog } from "./dialogs.js";
import { byId, withCommandKey } from "./events.js";

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches?.("input:not([type=checkbox]), textarea, select");
  if (withCommandKey(event) && event.key.toLowerCase() === "k") openDialog("search");
  else if (withCommandKey(event) && event.key.toLowerCase() === "p" && !event.shiftKey && byId("quick-open")) openDialog("quick-open");
  else if (withCommandKey(event) && event.key === "." && byId("head")?.hasAttribute("data-busy")) byId("stop")?.click();
  else if (event.key === "?" && !isTyping && !document.querySelector("dialog[open]")) openDialog("shortcuts");
  else return;
  event.preventDefault();
});
