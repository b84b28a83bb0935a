// Loaded when a review, a comparison or a preview is first wanted.
import "./comments.js";
import "./comparison.js";
import "./hunks.js";
import "./keys.js";
import "./moves.js";
import "./preview.js";
import "./review.js";
import "./versions.js";
