// What is typed or ticked on a card that waits for an answer survives a reload.
import { on, withCommandKey } from "../events.js";
import { recall, remember } from "../stored.js";

const storageName = (form) => `answer.${form.getAttribute("hx-post")}`;
const fieldsOf = (form) => [...form.querySelectorAll("textarea, [type=radio], [type=checkbox]")];
const stateOf = (field) => (field.matches("textarea") ? "value" : "checked");

function keep(form) {
  const states = fieldsOf(form).map((field) => field[stateOf(field)]);
  remember("sessionStorage", storageName(form), states);
}

function bringBack(form) {
  const states = recall("sessionStorage", storageName(form), null);
  if (!states) return;
  fieldsOf(form).forEach((field, index) => (field[stateOf(field)] ||= states[index]));
  // Words that were folded away could be sent unseen.
  if (form.querySelector("textarea")?.value) form.querySelector("[data-toggle]")?.setAttribute("aria-expanded", true);
}

on("input", ".approval", (event, form) => keep(form));
on("keydown", ".approval textarea", (event, box) => {
  if (event.key !== "Enter" || !withCommandKey(event)) return;
  const sendButton = box.parentElement.querySelector("button") ?? box.form.querySelector(".primary");
  sendButton.click();
});
document.addEventListener("page:shown", () => document.querySelectorAll(".approval").forEach(bringBack));
