// A file's preview, and the actions that hand a file to the desktop.
import { on } from "../events.js";
import { get, post } from "../http.js";
import { morph, parse } from "../morph.js";
import { toast } from "../toast.js";

const CONFIRMATION_SECONDS = 5;
const LOOK_AGAIN_MS = 500;
const UNCHANGED = 204;
let nextLook = null;

const isBeingEdited = (preview) => preview.querySelector(".comment, .editing");

/** Later turns, restores and the person's own editor all change files. Morphing keeps the reader's place. */
async function follow(preview) {
  const response = await get(preview.dataset.address, { headers: { "Oda-Stamp": preview.dataset.stamp } });
  if (response.status === UNCHANGED) return;
  const wanted = parse(await response.text()).firstElementChild;
  if (isBeingEdited(preview)) return;
  morph(preview, wanted);
  htmx.process(preview);
}

function lookAgainSoon() {
  nextLook ??= setTimeout(() => {
    nextLook = null;
    // A failure leaves the preview as it is: the page itself says when Oda cannot be reached.
    Promise.allSettled(Array.from(document.querySelectorAll(".tab.preview"), follow));
  }, LOOK_AGAIN_MS);
}

document.addEventListener("page:patched", lookAgainSoon);
window.addEventListener("focus", lookAgainSoon);
on("review:changed", ".tab.preview", (event, preview) => Promise.allSettled([follow(preview)]));

on("tab:shown", ".preview", (event, preview) => preview.querySelector(".here")?.scrollIntoView({ block: "center" }));

on("click", ".preview [data-lines]", async (event, bar) => {
  try {
    const response = await get(bar.dataset.lines);
    bar.closest(".diff")?.focus({ preventScroll: true });
    bar.replaceWith(parse(await response.text()));
  } catch (error) {
    toast(error.message);
  }
});

on("click", "[data-desktop]", async (event, button) => {
  try {
    const response = await post(button.dataset.desktop);
    toast(await response.text(), CONFIRMATION_SECONDS);
  } catch (error) {
    toast(error.message, CONFIRMATION_SECONDS);
  }
});

// A picture that cannot be drawn would otherwise leave an empty tab.
document.addEventListener(
  "error",
  ({ target }) => {
    if (!target.matches?.(".viewer img")) return;
    const textContent = `${target.alt} could not be shown. The file may be damaged, or gone.`;
    target.replaceWith(Object.assign(document.createElement("p"), { textContent }));
  },
  true,
);
