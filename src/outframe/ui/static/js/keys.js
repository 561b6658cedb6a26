// The keyboard. docs/app.md lists the keys.

import { deleteChosen, edit, trimToPlayhead } from "./items.js";
import { seek, step, togglePlaying } from "./playback.js";
import { act } from "./server.js";
import { configure, resizeBrush } from "./settings.js";
import { currentSettings, state } from "./store.js";
import { ZOOM_STEP, zoomBy, zoomToActualSize, zoomToFit } from "./viewport.js";

const BRUSH_STEP = 1.25;

const KEYS = {
  " ": togglePlaying,
  arrowleft: ({ shiftKey }) => step(shiftKey ? -10 : -1),
  arrowright: ({ shiftKey }) => step(shiftKey ? 10 : 1),
  home: () => seek(0),
  end: () => seek(Infinity),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: zoomToFit,
  1: zoomToActualSize,
};

const MARKING_KEYS = {
  c: () => configure({ tool: "click" }),
  b: () => configure({ tool: "brush" }),
  h: () => configure({ tool: "hand" }),
  x: () => configure({ stroke: currentSettings().stroke === "add" ? "subtract" : "add" }),
  "[": () => resizeBrush(1 / BRUSH_STEP),
  "]": () => resizeBrush(BRUSH_STEP),
  i: () => trimToPlayhead("first"),
  o: () => trimToPlayhead("last"),
  delete: deleteChosen,
  backspace: deleteChosen,
  escape: () => act("choose", { id: null }),
  "command+z": ({ shiftKey }) => edit(shiftKey ? "redo" : "undo"),
  "command+y": () => edit("redo"),
};

// A control that was reached with Tab keeps its own keys. One that was only clicked does not.
let isTabbing = false;
document.addEventListener("pointerdown", () => (isTabbing = false), { capture: true });

document.addEventListener("keydown", (event) => {
  const { target, key = "" } = event;
  if (key === "Tab") isTabbing = true;
  if (target.matches("input:not([type])")) {
    if (key === "Enter" || key === "Escape") target.blur();
    return;
  }
  const isNative =
    target.matches("select") ||
    (target.matches("input, button, a") && /^( |Arrow.*|Home|End)$/.test(key));
  if (!state.project || (isTabbing && isNative) || document.querySelector(":popover-open")) return;
  // Some keyboards need AltGr, which counts as Ctrl and Alt, for brackets.
  const prefix = event.getModifierState("AltGraph")
    ? ""
    : event.ctrlKey || event.metaKey
      ? "command+"
      : event.altKey
        ? "alt+"
        : "";
  const name = prefix + key.toLowerCase();
  const handle = KEYS[name] ?? (currentSettings().mode === "remove" && MARKING_KEYS[name]);
  if (!handle) return;
  event.preventDefault();
  if (!isTabbing) target.blur();
  handle(event);
});
