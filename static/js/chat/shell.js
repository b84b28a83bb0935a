// A message that begins with `!` runs as a command.
import { on } from "../events.js";

// The server decides, by the same rule: sessions_app/runner/typed_commands.py.
const SHELL_COMMAND = /^!(?![!=[])/;
const openedSteps = new Set();

on("draft:changed", "#prompt", (event, box) => box.form.classList.toggle("shell", SHELL_COMMAND.test(box.value)));

// Whoever types a command wants to see what it prints.
document.addEventListener("page:patched", () => {
  const lastTurn = [...document.querySelectorAll(".turn")].at(-1);
  const prompt = lastTurn?.querySelector(".bubble")?.textContent ?? "";
  const step = lastTurn?.querySelector(".step");
  if (!step || openedSteps.has(step.id) || !SHELL_COMMAND.test(prompt)) return;
  openedSteps.add(step.id);
  step.querySelector(".step-toggle[aria-expanded=false]")?.click();
});
