// The server does not know the reader's time zone, and cannot tick.

const LOCAL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
let ticker;

export function localiseTimes() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    time.textContent = LOCAL.format(new Date(time.dateTime));
  }
}

function countDown() {
  clearTimeout(ticker);
  const place = document.querySelector("[data-countdown]");
  if (!place) return;
  const secondsLeft = Math.ceil(place.dataset.countdown - Date.now() / 1000);
  place.textContent = ` in ${Math.max(0, secondsLeft)} s`;
  ticker = setTimeout(countDown, 250);
}

for (const type of ["page:shown", "htmx:afterSwap", "tab:shown"]) document.addEventListener(type, localiseTimes);
for (const type of ["page:shown", "page:patched"]) document.addEventListener(type, countDown);
