// The controls that are named after a setting. They show the store, and keep nothing themselves.

import { clamp, find, findAll, make, setText } from "./dom.js";
import { act } from "./server.js";
import { currentSettings, state, update, watch, watchProject } from "./store.js";

const SLIDER_WIDEST = 500; // pixels, on a logarithmic scale so that 1 and 2 lie apart
const slider = find("#brush-slider");
const controls = findAll("input[name], select[name]").filter((control) => control.name !== "view");

export async function configure(changes) {
  const isForMarking = "mode" in changes || ["click", "brush", "box"].includes(changes.tool);
  if (isForMarking) update({ view: "original", playing: false });
  if ("mode" in changes) update({ renderingId: null });
  update({ unsavedSettings: { ...state.unsavedSettings, ...changes } });
  await act("configure", { changes });
  const later = Object.entries(state.unsavedSettings).filter(
    ([name, value]) => changes[name] !== value,
  );
  update({ unsavedSettings: Object.fromEntries(later) });
}

/** The brush's width, or null while the one that is typed is wrong. */
export function brushWidth() {
  const typed = state.unsavedSettings.brush;
  return /^[1-9]\d{0,2}$/.test(typed) ? Number(typed) : state.project.brush;
}

export function resizeBrush(factor) {
  const width = brushWidth() ?? 1;
  const resized = factor > 1 ? Math.ceil(width * factor) : Math.floor(width * factor);
  configure({ brush: String(clamp(resized, 1, SLIDER_WIDEST)) });
}

const sliderWidth = () => Math.round(SLIDER_WIDEST ** (slider.value / slider.max));

function showOptions(select, none, names) {
  const options = names.map((name) => make("option", { textContent: name, value: name }));
  select.replaceChildren(make("option", { textContent: none, value: "" }), ...options);
}

function showSettings() {
  const settings = currentSettings();
  for (const control of controls) {
    const value = settings[control.name];
    if (control.type === "radio") control.checked = control.value === value;
    else if (control.type === "checkbox") control.checked = value;
    else if (control.value !== value) control.value = value;
  }
  for (const element of findAll("[data-when]")) {
    const conditions = element.dataset.when.split(" ").map((condition) => condition.split("="));
    element.hidden = conditions.some(([name, value]) => settings[name] !== value);
  }
  const width = brushWidth();
  if (width && width !== sliderWidth())
    slider.value = (slider.max * Math.log(width)) / Math.log(SLIDER_WIDEST);
}

function showFaults(faults) {
  for (const line of findAll("[data-fault]")) setText(line, faults[line.dataset.fault] ?? "");
  for (const control of controls) control.ariaInvalid = control.name in faults;
}

for (const control of controls) {
  control.autocomplete = "off"; // or a browser may put its own idea of the value back on a reload
  // A click, so that choosing the tool that is already chosen also leads back to the Original.
  control.addEventListener(control.type === "radio" ? "click" : "input", () => {
    configure({ [control.name]: control.type === "checkbox" ? control.checked : control.value });
  });
}
slider.oninput = () => configure({ brush: String(sliderWidth()) });
for (const shape of findAll("#shapes button"))
  shape.onclick = () => configure({ aspect: shape.textContent });

watch(
  () => [state.codecs.join()],
  () => showOptions(find("[name=codec]"), "Automatic", state.codecs),
);
watchProject(
  (project) => [project.cameras.join()],
  () => showOptions(find("[name=camera]"), "Choose…", state.project.cameras),
);
watchProject((project) => [project.settings, state.unsavedSettings], showSettings);
watchProject((project) => [project.faults], showFaults);
