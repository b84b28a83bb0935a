// The changed-files card.
import { on } from "../events.js";
import { load } from "../panel/load.js";

on("keydown", ".changes a[data-tab]", (event, link) => {
  if (event.key !== " ") return;
  event.preventDefault();
  link.click();
});

on("click", ".changes-fold", (event, fold) => {
  const card = fold.closest(".changes");
  const rest = card.querySelector("[data-rest]:empty");
  if (rest) load(rest, rest.dataset.rest);
  // Folding a long list away would otherwise leave the reader far below its card.
  requestAnimationFrame(() => fold.ariaExpanded === "false" && fold.scrollIntoView({ block: "nearest" }));
});
