// The Activity tab keeps itself current while it is in view.
import { byId, on } from "../events.js";
import { get } from "../http.js";
import { morph, parse } from "../morph.js";
import { localiseTimes } from "../times.js";

const REFRESH_MS = 1000;
let timer;

async function refresh() {
  const tab = byId("activity");
  if (tab?.checkVisibility() && !document.hidden) {
    // While Oda cannot be reached the page says so, and the tab keeps what it has.
    const html = await get(tab.dataset.source).then((response) => response.text(), () => "");
    if (html) morph(tab, parse(html).firstElementChild);
    htmx.process(tab);
    localiseTimes();
  }
  if (tab?.isConnected) schedule();
}

function schedule() {
  clearTimeout(timer);
  timer = setTimeout(refresh, REFRESH_MS);
}

on("tab:shown", "#activity", schedule);
