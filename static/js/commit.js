// Puts the model's draft into the commit dialog.
import { on } from "./events.js";

on("htmx:afterRequest", "[data-draft-message]", ({ detail: { successful, requestConfig, xhr } }, button) => {
  const box = button.form.elements.message;
  // The first draft comes unasked, so it must not replace what was typed meanwhile.
  const replaces = requestConfig.triggeringEvent ? requestConfig.parameters.message : "";
  if (successful && box.value === replaces) box.value = xhr.responseText;
});
