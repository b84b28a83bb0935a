import { on } from "./events.js";
import { get } from "./http.js";
import { toast } from "./toast.js";

const CONFIRM_MS = 1000;

async function textFor(button) {
  const { copyUrl, copyText } = button.dataset;
  if (copyUrl) return (await get(copyUrl)).text();
  return copyText ?? button.closest(".code, [data-message]").querySelector("code, [data-text]").textContent;
}

on("click", "[data-copy-url], [data-copy-text], [data-copy-code], [data-copy-message]", async (event, button) => {
  if (!navigator.clipboard) return toast("Browsers copy only on HTTPS or localhost. Select the text instead.");
  try {
    // A promise inside the item keeps the click's permission alive while the text is fetched.
    const blob = textFor(button).then((text) => new Blob([text], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
  } catch (error) {
    return toast(`Nothing was copied: ${error.message}`);
  }
  const label = button.querySelector("span");
  label.textContent = "Copied";
  setTimeout(() => (label.textContent = "Copy"), CONFIRM_MS);
});
