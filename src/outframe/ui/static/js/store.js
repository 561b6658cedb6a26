// All that the page knows. Change it only through `update`, so that what shows it is redrawn.

export const state = {
  // From the server.
  run: null, // names one run of the app
  projects: [],
  project: null,
  codecs: [],
  legend: [],

  // On the way to the server.
  online: true,
  unsaved: 0, // requests
  unsavedSettings: {},
  unsavedStrokes: [],
  transfer: "", // a sentence on a file that is being opened

  // This tab's own.
  projectId: sessionStorage.getItem("project") || null,
  frame: Number(sessionStorage.getItem("frame")),
  playing: false,
  view: "original",
  renderingId: null,
  wipe: 0.5,
  zoom: null, // screen pixels to one of the video's; null fits the stage
  centre: null,
  stageSize: [0, 0],
  pointer: null,
  box: null, // that is being dragged out
  toolBeforeBox: "brush",
  shown: null, // the pictures on the stage
  notices: [],
};

const watchers = [];
let isScheduled = false;

export function update(changes) {
  Object.assign(state, changes);
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    watchers.forEach((watcher) => watcher());
  });
}

/** Call `render` with the values that `select` lists, whenever one of them has changed. */
export function watch(select, render) {
  let last;
  watchers.push(() => {
    const values = select();
    const isSame = last && values?.every((value, index) => value === last[index]);
    last = values;
    if (values && !isSame) render(...values);
  });
}

/** Like `watch`, but only while a project is open. `select` is given it. */
export function watchProject(select, render) {
  watch(() => state.project && select(state.project), render);
}

export function currentSettings() {
  return { ...state.project.settings, ...state.unsavedSettings };
}

/** The run or preview that Compare, Result and Origins show. */
export function chosenRendering() {
  const { renderings, settings } = state.project;
  const picked = renderings.find((each) => each.id === state.renderingId);
  return picked ?? renderings.findLast((each) => each.mode === settings.mode);
}

export function currentView() {
  return chosenRendering() ? state.view : "original";
}

/** The rendering on the stage, if any. */
export function viewedRendering() {
  return currentView() === "original" ? undefined : chosenRendering();
}

export function holds({ first, last }, frame) {
  return first <= frame && frame <= last;
}

let noticeCount = 0;

/** Show a notice of this tab's own. `remedy` is a button, as `{ label, act }`. */
export function notify(kind, text, remedy) {
  const others = state.notices.filter((notice) => notice.text !== text);
  update({ notices: [...others, { id: `own-${noticeCount++}`, kind, text, remedy }] });
}

/** This tab's faults are about the user's last step, so the next one withdraws them. */
export function forgetFaults() {
  const others = state.notices.filter((notice) => notice.kind !== "fault");
  if (others.length < state.notices.length) update({ notices: others });
}
