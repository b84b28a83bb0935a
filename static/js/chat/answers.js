// Ctrl/Cmd+Enter sends what is typed on a card that waits for an answer.
import { on, withCommandKey } from "../events.js";

on("keydown", ".approval textarea", (event, box) => {
  if (event.key !== "Enter" || !withCommandKey(event)) return;
  const sendButton = box.parentElement.querySelector("button") ?? box.form.querySelector(".primary");
  sendButton.click();
});
