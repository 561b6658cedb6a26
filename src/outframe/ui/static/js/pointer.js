// What the pointer does on the stage: click, paint, pan, zoom and move the divider.

import { clamp, drag, find } from "./dom.js";
import { brushPixel } from "./drawing.js";
import { seek } from "./playback.js";
import { act } from "./server.js";
import { brushWidth, configure } from "./settings.js";
import { currentSettings, currentView, state, update, watchProject } from "./store.js";
import { panBy, toVideo, viewport, zoomBy } from "./viewport.js";

const [MIDDLE, RIGHT] = [1, 2];
const ZOOM_PER_WHEEL_PIXEL = 0.0025;
const PIXELS_PER_WHEEL_LINE = 30;
const CURSORS = { hand: "grab", wipe: "ew-resize" };
const canvas = find("#stage canvas");

let isRepeat = false; // the second press of a double click, which makes no mark of its own

function currentTool() {
  const { mode, tool } = currentSettings();
  if (currentView() === "compare") return "wipe";
  return currentView() === "original" && mode === "remove" ? tool : "hand";
}

function onStage({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function subtracts(event) {
  return (currentSettings().stroke === "subtract") !== (event.button === RIGHT || event.altKey);
}

/** Marks are made on the frame that the user sees, which may lag behind the playhead. */
function holdFrame() {
  seek(state.shown.frame);
  return state.frame;
}

function click(event) {
  const [x, y] = toVideo(onStage(event)).map(Math.floor);
  const [width, height] = state.project.video.size;
  if (x < 0 || y < 0 || x >= width || y >= height) return;
  const how = subtracts(event) ? "subtract" : event.shiftKey ? "add" : "new";
  act("click", { x, y, frame: holdFrame(), how });
}

function paint(down) {
  const width = brushWidth();
  if (!width) return;
  const [frame, stroke] = [holdFrame(), { points: [], width, erases: subtracts(down) }];
  const redraw = () => update({ unsavedStrokes: [...state.unsavedStrokes] });
  update({ unsavedStrokes: [...state.unsavedStrokes, stroke] });
  const extend = (event) => {
    const pixel = brushPixel(toVideo(onStage(event)), width);
    if (`${pixel}` !== `${stroke.points.at(-1)}`) stroke.points.push(pixel);
    redraw();
  };
  drag(canvas, down, extend, async () => {
    if (!isRepeat || stroke.points.length > 1) await act("paint", { stroke, frame });
    stroke.isSaved = true;
    redraw();
  });
}

/** Drag out the box in which to find subtitles and logos. A mere click gives the whole picture. */
function box(down) {
  const cornerAt = (event) =>
    toVideo(onStage(event)).map((at, axis) =>
      clamp(Math.round(at), 0, state.project.video.size[axis]),
    );
  const [x, y] = cornerAt(down);
  const move = (event) => {
    const [u, v] = cornerAt(event);
    update({ box: [Math.min(x, u), Math.min(y, v), Math.abs(u - x), Math.abs(v - y)] });
  };
  drag(canvas, down, move, async () => {
    const [, , width, height] = state.box;
    const within = width && height ? state.box.join() : "";
    await configure({ within, tool: state.toolBeforeBox });
    update({ box: null });
  });
}

function pan(down) {
  let last = onStage(down);
  drag(canvas, down, (event) => {
    const now = onStage(event);
    if (`${now}` !== `${last}`) panBy([now[0] - last[0], now[1] - last[1]]);
    last = now;
  });
}

function wipe(down) {
  drag(canvas, down, (event) => {
    const [left, , width] = viewport().whole;
    update({ wipe: clamp((toVideo(onStage(event))[0] - left) / width, 0, 1) });
  });
}

canvas.onpointerdown = (event) => {
  if (!state.project || state.shown?.frame === undefined) return;
  isRepeat = false;
  const tool = event.button === MIDDLE ? "hand" : currentTool();
  ({ brush: paint, hand: pan, box, wipe })[tool]?.(event);
};

// Only mouse events count clicks. A browser sends them for a finger or a pen too.
canvas.onmousedown = (event) => {
  isRepeat = event.detail > 1;
  if (event.button === MIDDLE)
    event.preventDefault(); // or it would begin to scroll
  else if (state.project && state.shown && currentTool() === "click" && !isRepeat) click(event);
};

canvas.addEventListener("pointermove", (event) => {
  if (state.project && currentTool() === "brush") update({ pointer: onStage(event) });
});
canvas.onpointerleave = () => update({ pointer: null });
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onwheel = (event) => {
  event.preventDefault();
  const pixels =
    event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE);
  if (state.project) zoomBy(Math.exp(-pixels * ZOOM_PER_WHEEL_PIXEL), onStage(event));
};

watchProject(
  () => [currentTool()],
  (tool) => (canvas.style.cursor = CURSORS[tool] ?? "crosshair"),
);
