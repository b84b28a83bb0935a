// Each module adds its listeners to the document when it loads.
import "./dialogs.js"; // First, since a dialog that closes takes the focus back.
import "./attention.js";
import "./chat/state.js"; // Before the rest of the chat, which looks at what it has hidden.
import "./chat/activity.js";
import "./chat/composer.js";
import "./chat/editor.js";
import "./chat/restoring.js";
import "./chat/steps.js";
import "./copying.js";
import "./panel/index.js";
import "./presets.js";
import "./review/card.js";
import "./shortcuts.js";
import "./sidebar.js";
import "./socket.js";
import "./times.js";
import { start } from "./navigation.js";

start();
