import { byId } from "./events.js";

let timer;

export function toast(text, seconds = 6) {
  byId("toast").textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => byId("toast").replaceChildren(), seconds * 1000);
}
