// Moving through the video.

import { clamp, pause } from "./dom.js";
import { caughtUp } from "./frames.js";
import { state, update, viewedRendering, watch } from "./store.js";

export function seek(frame) {
  update({ frame: clamp(frame, 0, state.project.video.frames - 1), playing: false });
}

export const step = (frames) => seek(state.frame + frames);
export const togglePlaying = () => update({ playing: !state.playing });

let turn = 0; // each start or stop ends the loop before it

/** Loops over what is viewed. A heavy video plays slowly, and shows every frame. */
async function play(own) {
  for (let due = performance.now(); ;) {
    await caughtUp();
    if (own !== turn || !state.project) return;
    due = Math.max(due + 1000 / state.project.video.rate, performance.now());
    await pause(due - performance.now());
    if (own !== turn || !state.project) return;
    const { first, last } = viewedRendering() ?? { first: 0, last: state.project.video.frames - 1 };
    update({ frame: state.frame < first || state.frame >= last ? first : state.frame + 1 });
    await pause(0); // for the request to have begun
  }
}

watch(
  () => [state.playing],
  (playing) => {
    turn += 1;
    if (playing) play(turn);
  },
);
