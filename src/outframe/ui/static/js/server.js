// Talking to the app. Actions and polls go one at a time, so no reply can overtake another, and
// each is repeated until it gets through.

import { pause } from "./dom.js";
import { forgetFaults, notify, state, update } from "./store.js";

// It polls because a stream would hold a connection, and a browser has six for all its tabs.
const BEAT_MS = 200;
const BEATS_WHEN_IDLE = 5;
const RETRY_MS = 500;
const SILENCE_MS = 30_000; // after which a connection counts as dropped

// The secret by which this browser, and no other user of the computer, finds its videos.
if (!localStorage.getItem("library")) localStorage.setItem("library", crypto.randomUUID());
export const LIBRARY = `/libraries/${localStorage.getItem("library")}`;

let queue = Promise.resolve();
let lastReply = "";

window.addEventListener("beforeunload", (event) => {
  if (state.unsaved && !state.online) event.preventDefault(); // which asks the user first
});

export function projectAddress(path = "", query = {}) {
  return withQuery(`/projects/${state.projectId}${path}`, query);
}

export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Do one of actions.py. Resolves once the store shows what came of it. */
export function act(name, details = {}) {
  const address = projectAddress(`/actions/${name}`, { request: crypto.randomUUID() });
  const headers = { "Content-Type": "application/json" };
  return send(address, { method: "POST", headers, body: JSON.stringify(details) });
}

export function send(address, options) {
  forgetFaults();
  return synced(async () => {
    const { status, text } = await untilAnswered(address, options);
    if (status >= 400 && status !== 404) notify("fault", text);
  });
}

/** Do `work` in its turn, and then fetch the state. */
export async function synced(work) {
  update({ unsaved: state.unsaved + 1 });
  await enqueue(async () => {
    await work?.();
    await refresh();
  });
  update({ unsaved: state.unsaved - 1 });
}

export async function keepInSync() {
  for (let beat = 0; ; beat++) {
    if (isBusy() || beat % BEATS_WHEN_IDLE === 0) await enqueue(refresh);
    await pause(BEAT_MS);
  }
}

/** Resolves to the reply's JSON. XMLHttpRequest, because fetch does not tell of its progress. */
export function upload(method, address, body, report) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, address);
    request.upload.onprogress = ({ loaded, total }) => report(loaded / total);
    request.onerror = () => reject(new Error("The connection to outframe was lost. Try again."));
    request.onload = () => {
      if (request.status === 200) resolve(JSON.parse(request.responseText));
      else reject(new Error(request.responseText));
    };
    request.send(body);
  });
}

function isBusy() {
  return state.project?.task || state.project?.items.some((item) => item.progress);
}

function enqueue(work) {
  queue = queue.then(work).catch(reportError);
  return queue;
}

async function refresh() {
  const asked = state.projectId;
  const { status, text } = await untilAnswered(withQuery(LIBRARY, { project: asked ?? undefined }));
  if (status !== 200) return notify("fault", text);
  if (asked !== state.projectId || (text === lastReply && state.project)) return;
  lastReply = text;
  const reply = JSON.parse(text);
  update({ ...reply, projectId: reply.project?.id ?? null });
}

async function untilAnswered(address, options = {}) {
  for (;;) {
    try {
      const response = await fetch(address, {
        ...options,
        signal: AbortSignal.timeout(SILENCE_MS),
      });
      const text = await response.text();
      update({ online: true });
      return { status: response.status, text };
    } catch {
      update({ online: false });
      await pause(RETRY_MS);
    }
  }
}
