// The top of the timeline: play and step, the time, the ruler and the playhead.

import { find, icon, make, setText, setUnlessTyping } from "./dom.js";
import { along, extent, scrub, typedFrame } from "./lanes.js";
import { seek, step, togglePlaying } from "./playback.js";
import { chosenRendering, state, watch, watchProject } from "./store.js";

const TICK_SPACING = 70; // the least screen pixels between two numbers
const [ruler, frameField] = [find("#ruler"), find("#frame")];

/** Minutes, seconds and hundredths, after the hours if there are any. */
function timeOf(seconds) {
  const clock = new Date(1000 * seconds).toISOString();
  return clock.slice(seconds < 3600 ? 14 : 11, 22);
}

function showFrame(frame, frames, rate) {
  setText(find("#time"), timeOf(frame / rate));
  setUnlessTyping(frameField, frame);
  Object.assign(ruler, { ariaValueNow: frame, ariaValueMax: frames - 1 });
  find("#timeline").style.setProperty("--playhead", along(frame + 0.5));
}

function showTicks(frames) {
  const least = Math.max((frames * TICK_SPACING) / Math.max(ruler.clientWidth, 1), 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const stride = [1, 2, 5, 10].map((digit) => digit * decade).find((each) => each >= least);
  const marked = Array.from({ length: Math.ceil(frames / stride) }, (_, index) => index * stride);
  find("#ticks").replaceChildren(
    ...marked.map((frame) => make("span", { textContent: frame }, { left: along(frame + 0.5) })),
  );
}

function showRendered(rendering) {
  const strip = find("#rendered");
  strip.hidden = !rendering?.isCurrent;
  if (rendering) Object.assign(strip.style, extent(rendering.first, rendering.last));
}

function showPlaying(playing) {
  find("#play").ariaLabel = playing ? "Pause" : "Play";
  find("#play").replaceChildren(icon(playing ? "pause" : "play"));
}

ruler.onpointerdown = (event) => scrub(ruler, event);
find("#play").onclick = togglePlaying;
find("#back").onclick = () => step(-1);
find("#forward").onclick = () => step(1);
frameField.onchange = () => {
  seek(typedFrame(frameField) ?? state.frame);
  frameField.value = state.frame;
};

watchProject(({ video }) => [state.frame, video.frames, video.rate], showFrame);
watchProject(({ video }) => [video.frames, state.stageSize], showTicks);
watchProject(() => [chosenRendering()], showRendered);
watch(() => [state.playing], showPlaying);
