// Loaded when a review, a comparison or a preview is first wanted.
import { on } from "../events.js";
import "./comments.js";
import "./comparison.js";
import "./hunks.js";
import "./keys.js";
import "./line_editing.js";
import "./moves.js";
import "./preview.js";
import "./review.js";
import "./versions.js";

// The running app and the terminal each have scripts of their own.
on("tab:shown", "[data-tab-script]", (event, tab) => import(tab.dataset.tabScript));
