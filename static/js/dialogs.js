// Dialogs, menus, and buttons that open something beside them.
import { byId, on } from "./events.js";

export function openDialog(id) {
  closeDialogs();
  byId(id).showModal();
  byId(id).querySelector("input")?.select();
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}

on("htmx:afterSwap", "#dialog > dialog:not([open]), #dialog", () => {
  const dialog = byId("dialog").querySelector("dialog:not([open])");
  dialog?.addEventListener("close", () => dialog.remove());
  dialog?.showModal();
});

on("htmx:afterRequest", "[data-close-when-done]", (event, dialog) => event.detail.successful && dialog.close());
on("click", "[data-open]", (event, button) => openDialog(button.dataset.open));
on("click", "[data-close]", (event, button) => button.closest("dialog").close());
on("click", "[data-toggle]", (event, button) => {
  const opens = button.getAttribute("aria-expanded") !== "true";
  button.setAttribute("aria-expanded", opens);
  if (opens) button.closest("form, .memory")?.querySelector("textarea")?.focus();
});
document.addEventListener("page:shown", closeDialogs);

// A dialog with a form in it holds typing, so a stray click beside it must not close it.
on("pointerdown", "dialog", (event, dialog) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const inside = event.clientX >= left && event.clientX <= right && event.clientY >= top && event.clientY <= bottom;
  if (event.target === dialog && !inside && !dialog.querySelector(".form, .restore")) dialog.close();
});

document.addEventListener("click", ({ target }) => closeMenus(target.closest(".pick") ? null : target.closest(".menu")));
on("focusout", ".menu[open]", (event, menu) => event.relatedTarget && !menu.contains(event.relatedTarget) && closeMenus());
on("click", ".menu .pick", (event, pick) => {
  const next = pick.closest("#composer") ? byId("prompt") : pick.closest(".menu").querySelector("summary");
  next.focus();
});
on("keydown", ".menu[open]", (event, menu) => {
  if (event.key !== "Escape") return;
  // The side panel would take the same key to close.
  event.stopImmediatePropagation();
  menu.open = false;
  menu.querySelector("summary").focus();
});

on("keydown", ".picker, .menu[open]", (event, list) => {
  const stops = [...list.querySelectorAll("input, .pick")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !stops.length) return;
  event.preventDefault();
  const next = (stops.indexOf(document.activeElement) + step) % stops.length;
  stops.at(next).focus();
});
