// In the restore dialog, one checkbox stands for the first group of files.
import { on } from "../events.js";

on("change", "[data-group] input", (event, changed) => {
  const group = changed.closest("[data-group]");
  const all = group.querySelector("[data-all]");
  const files = [...group.querySelectorAll("[name=file]:not([data-impossible])")];
  // Ticking the group never ticks a file that was changed outside Oda: that takes a click on the file.
  if (changed === all) files.forEach((file) => (file.checked = all.checked && file.defaultChecked));
  else all.checked = files.some((file) => file.checked);
});
