// The commands that begin with `/`. Some press a button of this page; the others go to the server as they are typed.
import { byId } from "../events.js";
import { get } from "../http.js";
import { changeDraft } from "./draft.js";

const CALL = /^\/(\S+)(.*)$/s;
const PROJECTS_FRESH_MS = 5000;
let fetched = null;

function ownCommands() {
  return Array.from(byId("composer").querySelectorAll("[data-command]"), (element) => ({
    name: element.dataset.command,
    description: (element.querySelector(".muted") ?? element).textContent.trim(),
    argumentHint: element.dataset.takes ?? "",
    button: element.matches("button, a") ? element : null,
  }));
}

async function fetchCommands(url) {
  const { commands } = await (await get(url)).json();
  return commands.map(({ name, description, argument_hint }) => ({ name, description, argumentHint: argument_hint }));
}

/** The project's skills and command files. One request serves all the keystrokes of a name. */
function projectsCommands() {
  const url = byId("composer").dataset.commands;
  if (!url) return [];
  const isFresh = fetched?.url === url && Date.now() - fetched.time < PROJECTS_FRESH_MS;
  if (!isFresh) fetched = { url, time: Date.now(), commands: fetchCommands(url).catch(() => []) };
  return fetched.commands;
}

function press(button) {
  changeDraft(() => ({ text: "" }));
  button.click();
}

function suggestionFor({ name, description, argumentHint, button }, typed) {
  const fillIn = () => changeDraft(() => ({ text: `/${name} ` }));
  return {
    label: `/${name} ${argumentHint}`.trim(),
    hint: description,
    isTypedOut: name === typed,
    fillIn,
    take: button && !argumentHint ? () => press(button) : fillIn,
  };
}

/** The suggestions for the start of a name. A name that is typed out in full comes first. */
export async function commandsStartingWith(typed) {
  const own = ownCommands();
  const projects = (await projectsCommands()).filter(({ name }) => !own.some((command) => command.name === name));
  const matching = [...own, ...projects].filter(({ name }) => name.toLowerCase().startsWith(typed.toLowerCase()));
  const suggestions = matching.map((command) => suggestionFor(command, typed));
  return suggestions.sort((one, other) => other.isTypedOut - one.isTypedOut);
}

/** Says whether the text named one of this page's buttons, which it has then pressed. */
export function runOnPage(text) {
  const [, name = "", words = ""] = text.match(CALL) ?? [];
  const { button, argumentHint } = ownCommands().find((command) => command.name === name.toLowerCase()) ?? {};
  const hasWords = Boolean(words.trim());
  if (!button || (hasWords && argumentHint)) return false;
  if (hasWords) throw new Error(`/${name} takes no other words. Send it alone, or begin with a space to send this as text.`);
  press(button);
  return true;
}
