// Fetching the pictures that the stage should show. One request at a time, always for the newest
// position, so that scrubbing never queues up.

import { find } from "./dom.js";
import { projectAddress } from "./server.js";
import { currentView, holds, state, update, viewedRendering, watchProject } from "./store.js";
import { shrinkFactor } from "./viewport.js";

let loading = null;
let lastAsked = null;

/** Resolves when the stage has caught up. */
export const caughtUp = () => loading;

/**
 * The addresses of the source's picture and of the rendering's, as far as the view shows them.
 * `patient` lets the server decode for longer before it settles for an earlier frame.
 */
function wanted(patient) {
  const { frame, project } = state;
  const [view, rendering] = [currentView(), viewedRendering()];
  const hasAfter = rendering && holds(rendering, frame);
  const shrink = shrinkFactor();
  const outlines =
    view === "original" && project.settings.mode === "remove" ? project.version : undefined;
  const layer = view === "origins" ? "origins" : "picture";
  return [
    (!hasAfter || view === "compare") &&
      projectAddress(`/frames/${frame}`, { shrink, patient, outlines }),
    hasAfter &&
      projectAddress(`/renderings/${rendering.id}/frames/${frame}`, { shrink, patient, layer }),
  ];
}

/** The reply may hold an earlier frame, if the one that is asked for takes long to reach. */
async function fetchFrame(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(await response.text());
  const body = await response.arrayBuffer();
  const length = Number(response.headers.get("Picture-Length"));
  return {
    frame: Number(response.headers.get("Frame")),
    picture: await createImageBitmap(
      new Blob([new Uint8Array(body, 0, length)], { type: "image/jpeg" }),
    ),
    outlines: JSON.parse(new TextDecoder().decode(new Uint8Array(body, length))),
  };
}

async function loadOnce(key) {
  const { frame: asked, projectId, unsavedStrokes } = state;
  const addresses = wanted(asked === lastAsked);
  lastAsked = asked;
  const saved = unsavedStrokes.filter((stroke) => stroke.isSaved);
  const [before, after] = await Promise.all(
    addresses.map((address) => (address ? fetchFrame(address) : undefined)),
  );
  if (projectId !== state.projectId) return;
  const { frame, outlines } = before ?? after;
  const agree = !after || after.frame === frame;
  const isExact = agree && frame === asked;
  const away = (other) => Math.abs(other - state.frame);
  if (!isExact && state.shown && away(frame) >= away(state.shown.frame)) {
    return update({ shown: { ...state.shown, key: null, isExact } });
  }
  state.shown?.before?.close();
  state.shown?.after?.close();
  const pictures = { before: before?.picture, after: agree ? after?.picture : undefined };
  update({
    shown: { key: isExact && key, frame, isExact, outlines, ...pictures },
    unsavedStrokes: state.unsavedStrokes.filter((stroke) => !saved.includes(stroke)),
  });
}

async function load() {
  const isBehind = () =>
    `${wanted()}` !== state.shown?.key || state.unsavedStrokes.some((stroke) => stroke.isSaved);
  while (state.project && state.online && isBehind()) {
    const key = `${wanted()}`;
    try {
      await loadOnce(key);
    } catch (error) {
      // A failed fetch is a TypeError. The next poll finds the connection again.
      if (error instanceof TypeError) return update({ online: false });
      const shown = { ...state.shown, key, fault: error.message };
      update({ shown, playing: false, unsavedStrokes: [] });
    }
  }
}

watchProject(
  () => [`${wanted()}`, state.online, state.unsavedStrokes, state.stageSize],
  () => {
    find("#stage").ariaBusy = true;
    if (!state.stageSize[0]) return; // until it is laid out, there is no telling how large a picture
    loading ??= load().finally(() => {
      loading = null;
      find("#stage").ariaBusy = false;
    });
  },
);
