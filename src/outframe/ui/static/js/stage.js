// The picture with what lies over it, and the notes and buttons on it.

import { find, make, setText } from "./dom.js";
import * as drawing from "./drawing.js";
import { brushWidth } from "./settings.js";
import {
  currentSettings,
  currentView,
  holds,
  state,
  update,
  viewedRendering,
  watch,
  watchProject,
} from "./store.js";
import { ZOOM_STEP, toVideo, viewport, zoomBy, zoomToActualSize, zoomToFit } from "./viewport.js";

const BACKDROP = "#0d0d0e"; // neutral and dark in both themes, so that colours can be judged
const CRISP_ZOOM = 3; // from which single pixels are shown as squares
const canvas = find("#stage canvas");

function draw() {
  const stage = clearedStage();
  const { shown, project } = state;
  if (!shown) return;
  const { before, after } = shown;
  if (
    before &&
    (stage.whole[2] > project.video.size[0] || stage.whole[3] > project.video.size[1])
  ) {
    drawing.drawHatching(stage);
  }
  if (before) stage.pen.drawImage(before, 0, 0, ...project.video.size);
  if (before && after) drawing.drawWipe(stage, after, state.wipe);
  else if (after) stage.pen.drawImage(after, ...stage.whole);
  if (currentView() === "original" && currentSettings().mode === "remove") drawMarks(stage, shown);
}

function clearedStage() {
  const [width, height] = state.stageSize.map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  const { x, y, scale, whole } = viewport();
  pen.resetTransform();
  pen.fillStyle = BACKDROP;
  pen.fillRect(0, 0, width, height);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(x, y);
  pen.scale(scale, scale);
  pen.imageSmoothingEnabled = scale * devicePixelRatio < CRISP_ZOOM;
  return { pen, scale, whole, visible: { bottom: toVideo(state.stageSize)[1] } };
}

function drawMarks(stage, { frame, outlines }) {
  const { items, findings, video } = state.project;
  const isProvisional = items.some((item) => item.progress);
  drawing.drawSelection(stage, outlines ?? {}, video.pixelAspect, isProvisional);
  const box = state.box ?? state.project.within;
  if (box) drawing.drawSearchBox(stage, box);
  for (const finding of findings) if (holds(finding, frame)) drawing.drawFinding(stage, finding);
  for (const stroke of state.unsavedStrokes) drawing.drawStroke(stage, stroke);
  for (const click of items.flatMap((item) => item.clicks)) {
    if (click.frame === frame) drawing.drawClick(stage, click);
  }
  const width = brushWidth();
  if (currentSettings().tool === "brush" && state.pointer && width) {
    drawing.drawBrush(stage, drawing.brushPixel(toVideo(state.pointer), width), width);
  }
}

/** What the picture alone would get wrong. */
function note() {
  const { shown, frame } = state;
  const rendering = viewedRendering();
  if (shown?.fault) return shown.fault;
  if (shown && !shown.isExact) return `Decoding up to frame ${frame}…`;
  if (rendering && !holds(rendering, frame)) {
    return `This is the source. The preview holds frames ${rendering.first} to ${rendering.last}.`;
  }
  return rendering && !rendering.isCurrent
    ? `${rendering.isPreview ? "The preview" : rendering.name} has other marks or settings.`
    : "";
}

function showLegend(legend) {
  const entries = legend.map(({ name, colour }) =>
    make("li", { textContent: name }, { "--colour": colour }),
  );
  find("#legend").replaceChildren(...entries);
}

new ResizeObserver(() => update({ stageSize: [canvas.clientWidth, canvas.clientHeight] })).observe(
  canvas,
);
find("#zoom-in").onclick = () => zoomBy(ZOOM_STEP);
find("#zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
find("#zoom-whole").onclick = zoomToActualSize;
find("#zoom-fit").onclick = zoomToFit;

watchProject((project) => {
  const { shown, wipe, zoom, centre, stageSize, pointer, box } = state;
  const unsaved = [state.unsavedStrokes, state.unsavedSettings];
  return [project, currentView(), shown, wipe, zoom, centre, stageSize, pointer, box, ...unsaved];
}, draw);
watchProject(
  () => [note()],
  (text) => setText(find("#note"), text),
);
watchProject(
  () => [Math.round(100 * viewport().scale * devicePixelRatio)],
  (percent) => setText(find("#zoom-whole"), `${percent}%`),
);
watchProject(
  () => [currentView() === "origins" && holds(viewedRendering(), state.frame)],
  (isShown) => (find("#legend").hidden = !isShown),
);
watch(() => [state.legend], showLegend);
