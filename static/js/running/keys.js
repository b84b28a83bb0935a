// What xterm sends for a key. Plain text is left to the text field, so that dead keys and input methods work.
const LETTERS = { ArrowUp: "A", ArrowDown: "B", ArrowRight: "C", ArrowLeft: "D", Home: "H", End: "F", F1: "P", F2: "Q", F3: "R", F4: "S" };
const NUMBERS = { Insert: 2, Delete: 3, PageUp: 5, PageDown: 6, F5: 15, F6: 17, F7: 18, F8: 19, F9: 20, F10: 21, F11: 23, F12: 24 };
const CHARACTERS = { Enter: "\r", Backspace: "\x7f", Tab: "\t", Escape: "\x1b" };
const isMac = navigator.platform.startsWith("Mac");

/** Returns "" for a key that is the browser's, or the text field's. */
export function sequenceFor(event, applicationKeys) {
  const { key, shiftKey, altKey, ctrlKey, metaKey } = event;
  const isBrowsers = metaKey || (shiftKey && ["Tab", "Insert", "PageUp", "PageDown"].includes(key)) || (ctrlKey && !isMac && key === "v");
  if (isBrowsers || event.getModifierState("AltGraph")) return "";
  const modifiers = 1 + shiftKey + 2 * altKey + 4 * ctrlKey;
  if (key in NUMBERS) return `\x1b[${NUMBERS[key]}${modifiers > 1 ? `;${modifiers}` : ""}~`;
  if (key in LETTERS && modifiers > 1) return `\x1b[1;${modifiers}${LETTERS[key]}`;
  if (key in LETTERS) return `\x1b${applicationKeys || key.startsWith("F") ? "O" : "["}${LETTERS[key]}`;
  const prefix = altKey ? "\x1b" : "";
  if (key in CHARACTERS) return prefix + CHARACTERS[key];
  if (key.length !== 1) return "";
  if (ctrlKey) return controlCharacter(event);
  // On a Mac, Option types characters.
  return altKey && !isMac ? prefix + key : "";
}

function controlCharacter({ key, code, shiftKey }) {
  // On a keyboard without Latin letters, the key's place counts.
  const character = key > "~" && code.startsWith("Key") ? code.at(-1) : key;
  const isControl = /[ @[-_]/.test(character) || (/[a-z]/i.test(character) && !shiftKey);
  return isControl ? String.fromCharCode(character.charCodeAt(0) & 0x1f) : "";
}
