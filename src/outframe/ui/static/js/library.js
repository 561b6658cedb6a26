// Which video this tab shows, and the list of all that this browser has open.

import { counted, find, findAll, setText, showRows } from "./dom.js";
import { showProject } from "./files.js";
import { send } from "./server.js";
import { state, watch } from "./store.js";

function showVideo(video, id) {
  document.body.classList.toggle("empty", !id);
  for (const part of findAll(".needs-video")) part.inert = !video; // while it is being fetched
  document.title = video ? `${video.name} · outframe` : "outframe";
  setText(find("#name"), video?.name ?? "");
  setText(
    find("#details"),
    video ? `${video.size.join("×")} · ${Number(video.rate.toFixed(3))} fps` : "",
  );
}

function fillRow(row, { id, name, marks, results, isBusy }) {
  const facts = [
    isBusy && "running",
    marks && counted(marks, "mark"),
    results && counted(results, "result"),
  ];
  row.ariaCurrent = id === state.projectId;
  setText(find(".name", row), name);
  setText(find(".dim", row), facts.filter(Boolean).join(", "));
  find(".show", row).onclick = () => {
    find("#videos").hidePopover();
    if (id !== state.projectId) showProject(id);
  };
  find(".close", row).ariaLabel = `Close ${name}`;
  find(".close", row).onclick = () => {
    const isIdle = !(marks || results || isBusy);
    if (isIdle || confirm(`Close ${name}, and delete its marks and results?`))
      send(`/projects/${id}`, { method: "DELETE" });
  };
}

watch(() => [state.project?.video, state.projectId], showVideo);
watch(
  () => [state.projects, state.projectId],
  (projects) =>
    findAll(".videos").forEach((list) => showRows(list, "#video-row", projects, fillRow)),
);
watch(
  () => [state.projectId, state.frame],
  (id, frame) => {
    sessionStorage.setItem("project", id ?? "");
    sessionStorage.setItem("frame", frame);
  },
);
