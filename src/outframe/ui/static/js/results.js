// Starting previews and runs, the list of what they made, and the views of it.

import { find, findAll, setAddress, setText, showRows } from "./dom.js";
import { act, projectAddress, synced } from "./server.js";
import {
  chosenRendering,
  currentView,
  notify,
  state,
  update,
  viewedRendering,
  watchProject,
} from "./store.js";

const views = findAll("[name=view]");
let known = { projectId: null, ids: [] };
let divided = null; // the rendering for which the divider was last placed

/** Put a rendering on the stage: at first, with the divider across something that it fills. */
function show({ id }, view = "compare") {
  if (divided === id) return update({ renderingId: id, view });
  return synced(async () => {
    const address = projectAddress(`/renderings/${id}/comparison`, { frame: state.frame });
    const response = await fetch(address).catch(() => null);
    divided = id;
    update({ ...(response?.ok && (await response.json())), renderingId: id, view });
  });
}

async function welcome({ id }) {
  await synced(); // changes may still be on their way
  const rendering = state.project?.renderings.find((each) => each.id === id);
  if (!rendering) return;
  // One for other marks or settings must not take the stage from someone who is working.
  if (!rendering.isCurrent) {
    const name = rendering.isPreview ? "The preview" : rendering.name;
    const remedy = { label: "Show", act: () => show(rendering) };
    const text = `${name} is ready, with the marks and settings that it began with.`;
    return notify("news", text, remedy);
  }
  await show(rendering);
  update({ playing: rendering.isPreview });
}

function noticeNew(projectId, renderings) {
  const isNew = ({ id }) => projectId === known.projectId && !known.ids.includes(id);
  renderings.filter(isNew).forEach(welcome);
  known = { projectId, ids: renderings.map(({ id }) => id) };
}

function fillRow(row, rendering) {
  const { id, name, isPreview, summary, first, last } = rendering;
  row.ariaCurrent = rendering === viewedRendering();
  setText(find(".name", row), isPreview ? `Preview of frames ${first} to ${last}` : name);
  setText(find("p", row), summary);
  find(".name", row).onclick = () => show(rendering);
  find("a", row).hidden = isPreview;
  setAddress(find("a", row), projectAddress(`/renderings/${id}/output`));
  find(".delete", row).onclick = () =>
    (isPreview || confirm(`Delete ${name}?`)) && act("discard", { id });
}

function showResults({ renderings, edit, task }) {
  find("#results").hidden = !renderings.length;
  showRows(find("#results ul"), "#result-row", renderings.toReversed(), fillRow);
  const isDone = renderings.some((each) => each.isCurrent && !each.isPreview);
  find("#preview").disabled = find("#run").disabled = !edit || Boolean(task) || isDone;
}

function showViews(view, hasRendering) {
  for (const radio of views) {
    radio.checked = radio.value === view;
    radio.disabled = radio.value !== "original" && !hasRendering;
  }
}

let lastViewed;

/** Changing a setting leads back to the Original, where the change shows. */
function leaveOutdated(rendering) {
  if (lastViewed?.isCurrent && rendering?.id === lastViewed.id && !rendering.isCurrent) {
    update({ view: "original", playing: false });
  }
  lastViewed = rendering;
}

function start(name, details) {
  update({ notices: [], playing: false });
  act(name, details);
}

find("#preview").onclick = () => start("preview", { frame: state.frame });
find("#run").onclick = () => start("run");
for (const radio of views) {
  radio.onchange = () =>
    radio.value === "original"
      ? update({ view: "original" })
      : show(chosenRendering(), radio.value);
}

watchProject((project) => [project.id, project.renderings], noticeNew);
watchProject((project) => [project, viewedRendering()], showResults);
watchProject(() => [currentView(), Boolean(chosenRendering())], showViews);
watchProject(() => [viewedRendering()], leaveOutdated);
