// The dialogs for a commit and a pull request: the model's draft, and git's output.
import { on } from "./events.js";
import { forgetAll } from "./stored.js";

const draftedIn = (form) => [...form.querySelectorAll("[data-drafted]")];

on("htmx:afterRequest", "[data-draft-message]", ({ detail: { successful, requestConfig, xhr } }, button) => {
  const boxes = draftedIn(button.form);
  const isAsked = requestConfig.triggeringEvent;
  // The first draft comes unasked, so it must not replace what was typed meanwhile.
  const isUntouched = (box) => box.value === (isAsked ? requestConfig.parameters[box.name] : box.defaultValue);
  if (!successful || !boxes.every(isUntouched)) return;
  const lines = xhr.responseText.split("\n");
  for (const box of boxes) {
    box.value = box.matches("input") ? lines.shift() : lines.join("\n");
    // Otherwise the words that it replaced would stay the kept ones, and come back at the next redraw.
    if (isAsked) box.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

on("htmx:confirm", "[data-draft-message]", (event, button) => {
  const hasKeptText = draftedIn(button.form).some((box) => box.value !== box.defaultValue);
  if (hasKeptText && !event.detail.triggeringEvent) event.preventDefault();
});

// The draft's name counts the chat's commits or pull requests, so the one before it has been sent.
on("htmx:afterSwap", "#dialog", (event, place) => {
  const [kind, chat, count] = place.querySelector(".commit [data-draft]")?.dataset.draft.split(".") ?? [];
  if (chat) forgetAll("localStorage", `draft.${kind}.${chat}.${count - 1}.`);
});

// In a long dialog, how git is getting on would lie out of sight.
on("htmx:afterSwap", ".git-run", (event, place) => event.target === place && place.scrollIntoView({ block: "end" }));

// The answer to a poll may come after its dialog has closed, and then has no place to go.
on("htmx:beforeRequest", ".git-run pre", (event, output) => {
  output.addEventListener("htmx:beforeOnLoad", (load) => output.isConnected || load.preventDefault(), { once: true });
});
