// The bar at the foot of the page: what to do next, the job's progress, and the connection.

import { find, setText } from "./dom.js";
import { act } from "./server.js";
import { currentSettings, currentView, state, watch } from "./store.js";

const HINTS = {
  click: "Click an object, on any frame. Shift-click adds a part, and a right click takes one out.",
  brush: "Paint over a logo or a speck. The right button rubs out.",
  box: "Drag a box around the subtitle or logo, and then press Find.",
  hand: "Drag to pan, and turn the wheel to zoom.",
  widen: "The hatched area will be filled.",
  compare: "Drag the divider. To change the marks, go back to Original.",
};

export function progressText({ stage, share, secondsLeft }) {
  if (share === null) return `${stage}…`;
  const left =
    secondsLeft === null
      ? ""
      : `, ${Math.floor(secondsLeft / 60)}:${String(secondsLeft % 60).padStart(2, "0")} left`;
  return `${stage}: ${Math.floor(100 * share)}%${left}`;
}

/** A sentence and its class. */
function hint() {
  const { project, transfer } = state;
  if (transfer) return [transfer, "news"];
  if (!project) return [state.projectId ? "" : "Open a video to begin.", ""];
  const [fault] = Object.values(project.faults);
  if (fault) return [fault, "fault"];
  if (project.news) return [project.news, "news"];
  if (project.task?.remark) return [`Now ${project.task.remark}.`, ""];
  const { mode, tool } = currentSettings();
  if (currentView() !== "original") return [HINTS[currentView()] ?? HINTS.hand, ""];
  return [HINTS[mode === "remove" ? tool : mode], ""];
}

function showTask(task) {
  find("#task").hidden = !task;
  if (!task) return;
  setText(find("#task span"), `${task.title} · ${progressText(task)}`);
  if (task.share === null) find("#task progress").removeAttribute("value");
  else find("#task progress").value = task.share;
}

function showConnection(online, isSaving) {
  setText(find("#connection"), online ? "" : "Cannot reach outframe. Reconnecting…");
  find("#connection").className = online ? "" : "offline";
  find("#status").ariaBusy = isSaving;
}

find("#cancel").onclick = () => act("cancel");

watch(hint, (text, className) => {
  setText(find("#hint"), text);
  Object.assign(find("#hint"), { className, title: text });
});
watch(() => [state.project?.task], showTask);
watch(() => [state.online, state.unsaved > 0 || Boolean(state.transfer)], showConnection);
