// Zoom and pan: where the video lies on the stage. Its pixels count from the source's top left.

import { clamp } from "./dom.js";
import { state, update, viewedRendering } from "./store.js";

export const ZOOM_STEP = 1.5;
const MOST_ZOOM = 32;
const LONGEST_SIDE = 2048; // pixels that are fetched, until the user zooms
const PADDING = 14; // screen pixels around a picture that fits

/** `whole` is the rectangle with the margins. `x` and `y` place the origin on the stage. */
export function viewport() {
  const [width, height] = state.project.video.size;
  const [left, top, right, bottom] = (viewedRendering() ?? state.project).margins;
  const whole = [-left, -top, left + width + right, top + height + bottom];
  const [across, down] = state.stageSize;
  const fit = Math.max(
    Math.min((across - 2 * PADDING) / whole[2], (down - 2 * PADDING) / whole[3]),
    0.001,
  );
  const scale = state.zoom ?? fit;
  const centre = state.zoom ? state.centre : [whole[2] / 2 - left, whole[3] / 2 - top];
  return {
    whole,
    fit,
    scale,
    centre,
    x: across / 2 - scale * centre[0],
    y: down / 2 - scale * centre[1],
  };
}

/** The point of the video under a point of the stage. */
export function toVideo([across, down]) {
  const { x, y, scale } = viewport();
  return [(across - x) / scale, (down - y) / scale];
}

/** Zoom so that what lies under a point of the stage stays there. */
export function zoomTo(zoom, anchor = state.stageSize.map((side) => side / 2)) {
  const { fit } = viewport();
  const scale = clamp(zoom, Math.min(fit / 2, 1 / devicePixelRatio), Math.max(MOST_ZOOM, fit));
  const centre = toVideo(anchor).map(
    (at, axis) => at + (state.stageSize[axis] / 2 - anchor[axis]) / scale,
  );
  look(scale, centre);
}

export const zoomBy = (factor, anchor) => zoomTo(viewport().scale * factor, anchor);
export const zoomToFit = () => update({ zoom: null });
export const zoomToActualSize = () => zoomTo(1 / devicePixelRatio);

export function panBy(shift) {
  const { scale, centre } = viewport();
  look(
    scale,
    centre.map((at, axis) => at - shift[axis] / scale),
  );
}

/** The whole factor by which the server may shrink a frame. Unseen pixels would slow scrubbing. */
export function shrinkFactor() {
  const { whole, scale } = viewport();
  const sampleSize = scale * devicePixelRatio * Math.max(state.project.video.pixelAspect, 1);
  const least = state.zoom ? 1 : Math.ceil(Math.max(whole[2], whole[3]) / LONGEST_SIDE);
  return Math.max(Math.floor(1 / sampleSize), least);
}

/** The middle of the stage stays on the picture, so that it cannot be lost. */
function look(zoom, centre) {
  const { whole } = viewport();
  update({
    zoom,
    centre: centre.map((at, axis) => clamp(at, whole[axis], whole[axis] + whole[axis + 2])),
  });
}
