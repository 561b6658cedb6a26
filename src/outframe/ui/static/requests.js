// What the viewer asks of the server. A refusal is thrown as an Error that holds its sentence.

const GONE = "outframe is not answering. Start it again with: outframe ui";

/** The name of this tab. It outlives a reload, but a duplicated tab gets a new one. */
export function claimTab(name = sessionStorage.tab ?? crypto.randomUUID()) {
  return new Promise((resolve) => {
    const holdForEver = () => new Promise(() => resolve((sessionStorage.tab = name)));
    navigator.locks
      .request(name, { signal: AbortSignal.timeout(1000) }, holdForEver)
      .catch(() => resolve(claimTab(crypto.randomUUID())));
  });
}

/** A picture, and the frame that it shows: an earlier one, while the decoder is on its way. */
export async function fetchPicture(address) {
  const response = await fetch(address).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  const picture = await createImageBitmap(await response.blob());
  return { picture, frame: Number(response.headers.get("Frame")) };
}

export function upload(address, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch reports no progress
    request.open("PUT", `${address}?name=${encodeURIComponent(file.name)}`);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => (request.status < 300 ? resolve() : reject(new Error(request.response)));
    request.onerror = () =>
      reject(new Error(`${file.name} could not be read. Give a file, while outframe ui is running.`));
    request.send(file);
  });
}
