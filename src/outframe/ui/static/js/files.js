// Files that are chosen or dropped: videos, and their calibrations, plates and painters.

import { find, findAll } from "./dom.js";
import { LIBRARY, projectAddress, synced, upload, withQuery } from "./server.js";
import { notify, state, update } from "./store.js";

const KINDS = {
  calibration: /\.(ya?ml|json|txt|xml|ini|npz|cal|calib|cfg|conf|toml)$/i,
  plate: /\.(png|jpe?g|tiff?|exr|dpx|tga|bmp|webp)$/i,
  painter: /\.onnx$/i,
};

/** By name, what this tab was given. After a restart of the app they can be sent again. */
export const givenFiles = new Map();
const waiting = []; // dropped before any video

export function showProject(id) {
  const view = {
    frame: 0,
    view: "original",
    renderingId: null,
    zoom: null,
    playing: false,
    shown: null,
  };
  update({ ...view, projectId: id, project: null, unsavedStrokes: [] });
  return synced();
}

export async function openVideo(file) {
  await transfer(`Opening ${file.name}`, async (report) => {
    const id = await upload(
      "PUT",
      withQuery(`${LIBRARY}/video`, { name: file.name }),
      file,
      report,
    );
    givenFiles.set(file.name, file);
    await showProject(id);
    for (const [kind, other] of waiting.splice(0)) await attach(kind, other);
  });
}

export async function attach(kind, file, frame = state.frame) {
  await transfer(`Opening ${file.name}`, async (report) => {
    await upload("PUT", projectAddress(`/files/${kind}`, { name: file.name, frame }), file, report);
    givenFiles.set(file.name, file);
    update({ view: "original" });
    await synced();
  });
}

async function transfer(title, work) {
  update({ transfer: `${title}…`, notices: [] });
  try {
    await work(
      (share) => share < 1 && update({ transfer: `${title}: ${Math.floor(100 * share)}%` }),
    );
  } catch (error) {
    notify("fault", error.message);
  }
  update({ transfer: "" });
}

function kindOf(file) {
  return Object.keys(KINDS).find((kind) => KINDS[kind].test(file.name)) ?? "video";
}

async function take(kind, file) {
  if (kind === "video") return openVideo(file);
  if (state.project) return attach(kind, file);
  if (kind === "plate")
    return notify("fault", `${file.name} is a picture. Open a video, or use the outframe command.`);
  waiting.push([kind, file]);
  notify("news", `${file.name} will be used with the video that you open.`);
}

async function takeDropped(files) {
  const videos = files.filter((file) => kindOf(file) === "video");
  for (const file of new Set([...videos, ...files])) await take(kindOf(file), file);
}

const chooser = find("#chooser");
for (const button of findAll("[data-choose]")) {
  button.onclick = () => {
    chooser.dataset.kind = button.dataset.choose;
    chooser.click();
  };
}
chooser.onchange = () => {
  if (chooser.files.length) take(chooser.dataset.kind ?? "video", chooser.files[0]);
  chooser.value = ""; // so that the same file can be chosen again
};

find("#example").onclick = () =>
  transfer("Rendering the example", async () =>
    showProject(await upload("POST", `${LIBRARY}/example`, null)),
  );

// On the whole page, or a near miss would make the browser leave for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") takeDropped([...event.dataTransfer.files]);
  });
}
