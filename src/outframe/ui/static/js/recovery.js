// A restart of the app deletes its files. The tab keeps the marks and settings, and puts them back.

import { attach, givenFiles, openVideo } from "./files.js";
import { seek } from "./playback.js";
import { act } from "./server.js";
import { currentSettings, notify, state, watch, watchProject } from "./store.js";

const remembered = JSON.parse(sessionStorage.getItem("remembered")) ?? {}; // by project
let lastId = state.projectId;

function remember({ id, video, items, calibration, painter, plates }) {
  const files = [
    ...plates.map((plate) => ({ kind: "plate", ...plate })),
    ...Object.entries({ calibration, painter }).map(([kind, name]) => ({ kind, name })),
  ].filter(({ name }) => name);
  remembered[id] = {
    run: state.run,
    video,
    items,
    files,
    settings: currentSettings(),
    frame: state.frame,
  };
  sessionStorage.setItem("remembered", JSON.stringify(remembered));
}

/** The app no longer has the project that this tab showed. */
function reopen(id) {
  const lost = remembered[id];
  if (!lost) return;
  if (lost.run === state.run) return delete remembered[id]; // it was closed on purpose
  const file = givenFiles.get(lost.video.name);
  if (file) openVideo(file);
  else
    notify(
      "warning",
      `outframe was restarted. Open ${lost.video.name} again to get its marks back.`,
    );
}

async function restore({ name, bytes }) {
  const isLost = ([, { run, video }]) =>
    run !== state.run && video.name === name && video.bytes === bytes;
  const [id, lost] = Object.entries(remembered).findLast(isLost) ?? [];
  if (!lost) return;
  delete remembered[id];
  const missing = lost.files.filter((file) => !givenFiles.has(file.name));
  for (const { kind, name, mode, frame } of lost.files.filter((file) => !missing.includes(file))) {
    if (mode) await act("configure", { changes: { mode } });
    await attach(kind, givenFiles.get(name), frame);
  }
  await act("restore", { items: lost.items, settings: lost.settings });
  seek(lost.frame);
  const again = missing.map((file) => ` Add ${file.name} again.`).join("");
  const text = "Your marks and settings are back, but results and findings are gone.";
  notify("warning", `outframe was restarted. ${text}${again}`);
}

watchProject(
  (project) => [project.id],
  () => restore(state.project.video),
);
watchProject((project) => [project, state.unsavedSettings], remember);
watch(
  () => [state.projectId],
  (id) => {
    if (!id) reopen(lastId);
    lastId = id;
  },
);
