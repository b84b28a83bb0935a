// Each module adds its listeners to the document when it loads.
import "./dialogs.js"; // First, since a dialog that closes takes the focus back.
import "./drafts.js"; // Before those that fill in a form, so that they see what was kept.
import "./all_chats.js";
import "./attention.js";
import "./chat/state.js"; // Before the rest of the chat, which looks at what it has hidden.
import "./chat/activity.js";
import "./chat/answers.js";
import "./chat/attempts.js";
import "./chat/composer.js";
import "./chat/editor.js";
import "./chat/restoring.js";
import "./chat/shell.js";
import "./chat/steps.js";
import "./commit.js";
import "./copying.js";
import "./panel/index.js";
import "./pickers.js";
import "./presets.js";
import "./presses.js";
import "./review/card.js";
import "./schedules.js";
import "./sharing.js";
import "./shortcuts.js";
import "./sidebar.js";
import "./socket.js";
import "./times.js";
import { start } from "./navigation.js";

start();
