// Frames as places on the timeline. Each takes an equal share of a lane's width.

import { clamp, drag, make } from "./dom.js";
import { seek } from "./playback.js";
import { forgetFaults, notify, state } from "./store.js";

/** Where a frame begins. */
export const along = (frame) => `${(100 * frame) / state.project.video.frames}%`;

export const extent = (first, last) => ({ left: along(first), width: along(last + 1 - first) });

export const bar = (first, last, className = "") => make("div", { className }, extent(first, last));

/** How far along a lane the pointer is, in frames and fractions of one. */
export function framesAt(lane, { clientX }) {
  const { left, width } = lane.getBoundingClientRect();
  return clamp((clientX - left) / width, 0, 1) * state.project.video.frames;
}

export function scrub(lane, down) {
  drag(lane, down, (event) => seek(Math.floor(framesAt(lane, event))));
}

/** The frame that is typed in a field, or undefined after saying why it is none. */
export function typedFrame(input) {
  const [text, last] = [input.value.trim(), state.project.video.frames - 1];
  forgetFaults();
  if (/^\d+$/.test(text) && Number(text) <= last) return Number(text);
  notify("fault", `There is no frame ${text}. Give one from 0 to ${last}.`);
}
