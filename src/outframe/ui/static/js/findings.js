// Found subtitles and logos: a list in which to approve them, and their lanes on the timeline.

import { counted, find, findAll, setText, showRows } from "./dom.js";
import { edit } from "./items.js";
import { bar, scrub } from "./lanes.js";
import { seek } from "./playback.js";
import { configure } from "./settings.js";
import { currentSettings, state, update, watchProject } from "./store.js";

const KINDS = ["subtitle", "logo"];

function approve(findings, approved) {
  edit("approve", { names: findings.map((finding) => finding.name), approved });
}

function fillRow(row, finding) {
  const { name, kind, first, last, isApproved, isTranslucent } = finding;
  const box = find("input", row);
  Object.assign(box, { checked: isApproved, ariaLabel: `Remove ${name}` });
  box.onchange = () => approve([finding], box.checked);
  setText(find(".name", row), `${name} ${isTranslucent ? "translucent " : ""}${kind}`);
  setText(find(".dim", row), `${first}–${last}`);
  find("button", row).onclick = () => {
    seek(finding.clearest);
    update({ view: "original" });
  };
}

function fillLane(row, { id, findings }) {
  const approved = findings.filter((finding) => finding.isApproved);
  const lane = find(".lane", row);
  setText(find(".name", row), `${approved.length} of ${counted(findings.length, id)}`);
  find(".runs", row).replaceChildren(
    ...findings.map(({ first, last, isApproved }) => bar(first, last, isApproved ? "" : "left")),
  );
  lane.onpointerdown = (event) => scrub(lane, event);
}

function showFindings() {
  const { findings } = state.project;
  const rows = findings.map((finding) => ({ ...finding, id: finding.name }));
  showRows(find("#findings"), "#finding-row", rows, fillRow);
  const lanes = KINDS.map((id) => ({
    id,
    findings: findings.filter((finding) => finding.kind === id),
  }));
  showRows(
    find("#finding-lanes"),
    "#finding-lane",
    lanes.filter((lane) => lane.findings.length),
    fillLane,
  );
  find("#approval").hidden = !findings.length;
}

const buttons = findAll("[data-find]");
for (const button of buttons) button.onclick = () => edit("find", { kind: button.dataset.find });
find("#draw-box").onclick = () => {
  const { tool } = currentSettings();
  if (tool !== "box") update({ toolBeforeBox: tool });
  configure({ tool: "box" });
};
find("#approve-all").onclick = () => approve(state.project.findings, true);
find("#approve-none").onclick = () => approve(state.project.findings, false);

watchProject((project) => [JSON.stringify(project.findings)], showFindings);
watchProject(
  (project) => [Boolean(project.task || project.faults.within)],
  (isBarred) => buttons.forEach((button) => (button.disabled = isBarred)),
);
watchProject(
  () => [currentSettings().tool === "box"],
  (isDrawing) => (find("#draw-box").ariaPressed = isDrawing),
);
