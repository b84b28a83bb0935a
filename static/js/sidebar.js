import { byId, on } from "./events.js";
import { phone, unfoldSidebar } from "./panel/frame.js";

function markCurrent() {
  for (const link of byId("sidebar").querySelectorAll(".chat-row > a")) {
    if (location.pathname.startsWith(link.pathname)) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
}

/** On a phone the sidebar is a sheet that covers the page. */
function showSheet(isOpen) {
  byId("sidebar").classList.toggle("open", isOpen);
  byId("main").inert = isOpen;
}

on("click", "[data-sidebar]", () => {
  if (!phone.matches) {
    unfoldSidebar();
    byId("new-chat").focus();
    return;
  }
  const opens = !byId("main").inert;
  showSheet(opens);
  byId(opens ? "sidebar" : "main").querySelector("[data-sidebar]").focus();
});
phone.addEventListener("change", () => showSheet(false));
document.addEventListener("page:patched", markCurrent);
document.addEventListener("page:shown", () => {
  showSheet(false);
  markCurrent();
});
