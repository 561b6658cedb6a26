// The parts of the side panel that are not plain settings: the canvas, the lens and the plates.

import { find, setAddress, setText, showRows } from "./dom.js";
import { seek } from "./playback.js";
import { act, projectAddress } from "./server.js";
import { chosenRendering, state, watchProject } from "./store.js";

function showFraming({ video, margins, calibration, cameras }) {
  const [left, top, right, bottom] = margins;
  const [width, height] = video.size;
  setText(find("#canvas-size"), `${Math.round(left + width + right)} × ${top + height + bottom}`);
  setText(find("#assumed"), `Without one, the canvas is sized for ${video.assumedFov}°.`);
  find("#uncalibrated").hidden = Boolean(calibration);
  find("#calibrated").hidden = !calibration;
  setText(find("#calibrated span"), calibration ?? "");
  find("#cameras").hidden = cameras.length < 2;
}

function showSources({ plates, painter, settings }) {
  const own = plates
    .filter(({ mode }) => mode === settings.mode)
    .map((plate) => ({ ...plate, id: plate.frame }));
  showRows(find("#plates"), "#plate-row", own, (row, { frame, name }) => {
    setText(find(".link", row), `Frame ${frame}`);
    setText(find("span", row), name);
    find(".link", row).onclick = () => seek(frame);
    find(".quiet", row).onclick = () => act("detach", { kind: "plate", frame });
  });
  setText(find("#painter"), painter ?? "Choose the model…");
}

/** A plate for widening shows the whole canvas, so it starts from a result. */
function showStill(frame, mode, rendering) {
  const path = `/stills/${frame}`;
  const widened = rendering?.mode === "widen" && !rendering.isPreview;
  const address =
    mode === "remove"
      ? projectAddress(path)
      : widened && projectAddress(path, { rendering: rendering.id });
  setAddress(find("#still"), address);
}

find("#calibrated button").onclick = () => act("detach", { kind: "calibration" });

watchProject((project) => [project], showFraming);
watchProject((project) => [project], showSources);
watchProject(
  (project) => [state.frame, project.settings.mode, chosenRendering(), project.id],
  showStill,
);
