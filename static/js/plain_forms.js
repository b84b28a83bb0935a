// For pages without htmx. A second submit would cancel the first one's answer, after the server had acted on it.

// The person may have stopped the page from loading, and no event says so.
const TRY_AGAIN_AFTER_MS = 5000;
const submitted = new WeakSet();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (submitted.has(form)) return event.preventDefault();
  submitted.add(form);
  setTimeout(() => submitted.delete(form), TRY_AGAIN_AFTER_MS);
});
