// What is typed or ticked in a form survives a redraw, a reload and a visit elsewhere, until the form is sent.
//
// A form is known by its address. One with `data-draft` is known by that name instead, is kept for every tab, and
// stays until the name changes. What is marked `autocomplete="off"` may be a secret, and is never put in storage.
import { on } from "./events.js";
import { recall, remember } from "./stored.js";

const TEXT = "textarea, input:not([type=hidden], [type=password], [type=file], [type=checkbox], [type=radio])";
const CHOICES = "select, [type=checkbox], [type=radio]";
// The first acts at once, and the second keeps its own text.
const KEPT_FORMS = "form:is([hx-post], [data-draft]):not([hx-trigger=change], .editor)";
const secrets = new Map();

const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const stateOf = (field) => (isTick(field) ? field.checked : field.value);
const isSecret = (field) => Boolean(field.closest("[autocomplete=off]"));

function placeOf(field) {
  const { form } = field;
  const address = form.getAttribute("hx-post") ?? "";
  // Two forms of one name share their text. A tick means something only where it was made.
  const name = isTick(field) ? `${address}${field.name}=${field.value}` : field.name;
  if (form.dataset.draft) return ["localStorage", `draft.${form.dataset.draft}.${name}`];
  return ["sessionStorage", `typed.${document.body.dataset.user}.${address}.${name}`];
}

function read(field) {
  const [storage, name] = placeOf(field);
  return isSecret(field) ? (secrets.get(name) ?? null) : recall(storage, name, null);
}

function write(field, state) {
  const [storage, name] = placeOf(field);
  if (isSecret(field)) secrets.set(name, state);
  else remember(storage, name, state);
}

/** A dialog's choices are about that moment, and one that is opened again starts from what is true then. */
function keptFields(form) {
  const keepsOnlyProse = form.closest("dialog") && !form.dataset.draft;
  return [...form.querySelectorAll(keepsOnlyProse ? "textarea" : `${TEXT}, ${CHOICES}`)].filter(({ name }) => name);
}

function keep(event, form) {
  // One radio button's change is also that of its neighbours.
  for (const field of keptFields(form).filter(({ name }) => name === event.target.name)) {
    const isAsDrawn = isTick(field) ? field.checked === field.defaultChecked : field.value === field.defaultValue;
    write(field, isAsDrawn ? null : stateOf(field));
  }
}

function bringBack(form) {
  for (const field of keptFields(form)) {
    const state = read(field);
    if (state === null || state === stateOf(field)) continue;
    // A list that loads later must not stand for another choice meanwhile.
    const isUnlisted = field.matches("select") && ![...field.options].some(({ value }) => value === state);
    if (isUnlisted) field.add(new Option(state, state));
    field[isTick(field) ? "checked" : "value"] = state;
    // Words that were folded away could be sent unseen.
    const fold = field.matches("textarea") && field.closest(".memory, .approval")?.querySelector("[data-toggle]");
    if (fold) fold.ariaExpanded = "true";
    if (field.matches(CHOICES)) setTimeout(() => field.dispatchEvent(new Event("change", { bubbles: true })));
  }
}

function bringAllBack({ target }) {
  const around = target.closest?.(KEPT_FORMS);
  if (around) bringBack(around);
  else target.querySelectorAll(KEPT_FORMS).forEach(bringBack);
}

on("input", KEPT_FORMS, keep);
for (const type of ["page:shown", "htmx:afterProcessNode", "htmx:afterSwap"]) {
  document.addEventListener(type, bringAllBack);
}

on("htmx:beforeSend", `${KEPT_FORMS}:not([data-draft])`, ({ target, detail: { xhr } }, form) => {
  if (target !== form) return;
  const sent = keptFields(form).map((field) => [field, read(field)]);
  // Before htmx draws the answer, which would otherwise get the sent text back.
  xhr.addEventListener("readystatechange", () => {
    if (xhr.readyState !== xhr.HEADERS_RECEIVED || xhr.status >= 400) return;
    for (const [field, state] of sent) {
      // What was typed while it was on its way stays.
      if (read(field) !== state) continue;
      write(field, null);
      if (form.matches(".reply")) field.value = "";
    }
  });
});
