// Picking a provider shows a model name and an address that suit it.
import { byId, on } from "./events.js";

function showPreset() {
  const form = byId("dialog").querySelector("form:has([name=provider])");
  if (!form) return;
  const { provider, name, base_url: address } = form.elements;
  const presets = JSON.parse(form.dataset.presets);
  const preset = presets[provider.value];
  if (!preset) return;
  const isUntouched = !name.value || Object.values(presets).some(({ example }) => example === name.value);
  if (isUntouched) name.value = preset.example;
  address.placeholder = preset.base_url || (preset.example ? "The provider's own" : "http://localhost:8080/v1");
}

on("change", "[name=provider]", () => {
  byId("model-names").replaceChildren();
  showPreset();
});
on("change", "#model-names select", (event, list) => (list.form.elements.name.value = list.value));
on("htmx:afterSwap", "#dialog", (event) => event.target.id === "dialog" && !byId("id_name")?.value && showPreset());
