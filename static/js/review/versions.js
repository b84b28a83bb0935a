// Compare versions: each file's comparison loads when it is opened.
import { on } from "../events.js";
import { load } from "../panel/load.js";
import { setOptions } from "../panel/tabs.js";

// `toggle` does not bubble. It also fires for a file that arrives open.
document.addEventListener(
  "toggle",
  ({ target }) => {
    const body = target.matches("[data-comparison][open]") && target.querySelector(":scope > div:empty");
    if (body) load(body, target.dataset.comparison);
  },
  true,
);

on("change", "[data-compare-with]", (event, choice) => setOptions(choice, { with: choice.value }, { reload: true }));
