// The commit dialog: the model's draft, and git's output.
import { on } from "./events.js";
import { forgetAll } from "./stored.js";

on("htmx:afterRequest", "[data-draft-message]", ({ detail: { successful, requestConfig, xhr } }, button) => {
  const box = button.form.elements.message;
  // The first draft comes unasked, so it must not replace what was typed meanwhile.
  const replaces = requestConfig.triggeringEvent ? requestConfig.parameters.message : "";
  if (!successful || box.value !== replaces) return;
  box.value = xhr.responseText;
  // Otherwise the words that it replaced would stay the kept ones, and come back at the next redraw.
  if (replaces) box.dispatchEvent(new Event("input", { bubbles: true }));
});

on("htmx:confirm", "[data-draft-message]", (event, button) => {
  const hasKeptMessage = !event.detail.triggeringEvent && button.form.elements.message.value;
  if (hasKeptMessage) event.preventDefault();
});

// The draft's name counts the chat's commits, so the one before it has been committed.
on("htmx:afterSwap", "#dialog", (event, place) => {
  const [, chat, count] = place.querySelector(".commit [data-draft]")?.dataset.draft.split(".") ?? [];
  if (chat) forgetAll("localStorage", `draft.commit.${chat}.${count - 1}.`);
});

// In a long dialog, how git is getting on would lie out of sight.
on("htmx:afterSwap", ".git-run", (event, place) => event.target === place && place.scrollIntoView({ block: "end" }));

// The answer to a poll may come after its dialog has closed, and then has no place to go.
on("htmx:beforeRequest", ".git-run pre", (event, output) => {
  output.addEventListener("htmx:beforeOnLoad", (load) => output.isConnected || load.preventDefault(), { once: true });
});
