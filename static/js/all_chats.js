// A list such as All chats or the Inbox loads again whenever the page's socket says that a chat has changed.
import { byId } from "./events.js";
import { get } from "./http.js";
import { morph, parse } from "./morph.js";
import { localiseTimes } from "./times.js";

let newestRequest = null;

document.addEventListener("chats:changed", async () => {
  const list = byId("main").querySelector(".page [id][data-source]");
  if (!list) return;
  const request = get(list.dataset.source).then((response) => response.text());
  newestRequest = request;
  // While Oda cannot be reached the page says so, and the list keeps what it has.
  const html = await request.catch(() => "");
  if (!html || request !== newestRequest) return;
  morph(list, parse(html).getElementById(list.id));
  htmx.process(list);
  localiseTimes();
});
