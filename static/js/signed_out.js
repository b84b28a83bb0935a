// Runs on the sign-in page. After Sign out, what was typed must not wait in this browser for the next person.
// A sign-in that merely ended leaves it there, for the same person's return.
import { forgetAll, recall, remember } from "./stored.js";

if (new URLSearchParams(location.search).has("signed-out")) {
  forgetAll("localStorage", "draft.");
  remember("localStorage", "signed-out", Date.now());
}

// Each tab has a storage of its own, and the other tabs come here too, before or after the one that signed out.
function forgetThisTab() {
  if (recall("localStorage", "signed-out", 0)) forgetAll("sessionStorage");
}

forgetThisTab();
addEventListener("storage", forgetThisTab);
