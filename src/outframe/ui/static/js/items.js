// The list of objects and paint on the timeline, and the buttons that edit it.

import { clamp, drag, find, findAll, make, setText, setUnlessTyping, showRows } from "./dom.js";
import { along, bar, extent, framesAt, scrub, typedFrame } from "./lanes.js";
import { seek } from "./playback.js";
import { act } from "./server.js";
import { configure } from "./settings.js";
import { progressText } from "./status.js";
import { state, update, watchProject } from "./store.js";

let trimming = null; // the span that is being dragged, which a poll must leave alone

/** Do an action on the marks, and show them. */
export function edit(name, details) {
  update({ view: "original" });
  return act(name, details);
}

/** Move the chosen item's "first" or "last" frame to the playhead. */
export function trimToPlayhead(end) {
  if (state.project.chosen) edit("trim", { id: state.project.chosen, [end]: state.frame });
}

export function deleteChosen() {
  if (state.project.chosen) edit("delete", { id: state.project.chosen });
}

function fillHead(row, item) {
  const { id, name, protects } = item;
  setText(find(".name", row), name);
  find(".name", row).onclick = () => edit("choose", { id });
  find(".delete", row).onclick = () => edit("delete", { id });
  const role = find(".role", row);
  role.value = protects ? "protect" : "remove";
  role.onchange = () => edit("protect", { id, protects: role.value === "protect" });
  for (const end of ["first", "last"]) {
    const field = find(`input.${end}`, row);
    setUnlessTyping(field, item[end]);
    field.onchange = async () => {
      const frame = typedFrame(field);
      if (frame !== undefined) await edit("trim", { id, [end]: frame });
      field.value = state.project?.items.find((each) => each.id === id)?.[end] ?? "";
    };
  }
}

function fillLane(lane, item) {
  const span = find(".span", lane);
  if (span !== trimming) Object.assign(span.style, extent(item.first, item.last));
  const runs = item.runs ?? [[item.first, item.last]];
  const within = runs.map(([first, last]) => [
    Math.max(first, item.first),
    Math.min(last, item.last),
  ]);
  find(".runs", lane).replaceChildren(
    ...within.filter(([first, last]) => first <= last).map((run) => bar(...run)),
  );
  showFlags(find(".flags", lane), [...new Set(item.clicks.map((click) => click.frame))]);
  setText(
    find(".progress", lane),
    item.fault ? "Failed" : item.progress ? progressText(item.progress) : "",
  );
  lane.onpointerdown = (event) => {
    if (event.target.matches("button")) return;
    if (event.target.dataset.end) return trim(lane, item, event);
    if (state.project.chosen !== item.id) act("choose", { id: item.id });
    scrub(lane, event);
  };
}

function showFlags(holder, frames) {
  if (holder.dataset.frames === `${frames}`) return;
  holder.dataset.frames = frames;
  const flag = (frame) => {
    const onclick = () => {
      seek(frame);
      update({ view: "original" });
    };
    return make(
      "button",
      { title: `Clicks on frame ${frame}`, onclick },
      { left: along(frame + 0.5) },
    );
  };
  holder.replaceChildren(...frames.map(flag));
}

/** Drag an in or out point. The picture follows it. */
function trim(lane, { id, first, last }, down) {
  const { end } = down.target.dataset;
  const span = (trimming = find(".span", lane));
  const move = (event) => {
    const edge = Math.round(framesAt(lane, event));
    if (end === "first") first = clamp(edge, 0, last);
    else last = Math.max(edge - 1, first);
    Object.assign(span.style, extent(first, last));
    seek(end === "first" ? first : last);
  };
  drag(lane, down, move, async () => {
    await edit("trim", { id, first, last });
    trimming = null;
  });
}

function showItems({ items, findings, chosen, canUndo, canRedo }) {
  showRows(find("#items"), "#item-row", items, (row, item) => {
    row.ariaCurrent = item.id === chosen;
    row.ariaBusy = Boolean(item.progress);
    row.classList.toggle("protects", item.protects);
    fillHead(row, item);
    fillLane(find(".lane", row), item);
  });
  const isEmpty = !items.length && !findings.length;
  find("#no-items").hidden = !isEmpty;
  find("#clear").disabled = isEmpty;
  find("#undo").disabled = !canUndo;
  find("#redo").disabled = !canRedo;
  for (const button of findAll("#set-in, #set-out")) button.disabled = !chosen;
}

function scrollToChosen() {
  const [list, row] = [find("#tracks"), find("#items [aria-current=true]")];
  if (!row) return;
  const top = row.getBoundingClientRect().top - list.getBoundingClientRect().top;
  list.scrollTop += top - clamp(top, 0, list.clientHeight - row.offsetHeight);
}

for (const name of ["undo", "redo", "clear"]) find(`#${name}`).onclick = () => edit(name);
find("#set-in").onclick = () => trimToPlayhead("first");
find("#set-out").onclick = () => trimToPlayhead("last");
find("#new-paint").onclick = () => {
  configure({ tool: "brush", stroke: "add" });
  act("choose", { id: null });
};

watchProject((project) => [project], showItems);
watchProject((project) => [project.chosen], scrollToChosen);
