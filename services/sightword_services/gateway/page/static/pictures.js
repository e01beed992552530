// Pictures from the API. An <img> cannot send a key, so each is fetched, and the latest thumbnails are kept.

import { h } from "./dom.js";
import { isAbort } from "./notices.js";

const MOST_KEPT = 1500;
const AT_ONCE = 4; // a browser has six connections to a host, and searches must not queue behind pictures
const kept = new Map();
const waiting = [];
let running = 0;

async function inTurn(work) {
  if (running < AT_ONCE) running += 1;
  else await new Promise((start) => waiting.push(start));
  try {
    return await work();
  } finally {
    if (waiting.length) waiting.shift()();
    else running -= 1;
  }
}

/** Resolves once no picture is on its way, or after a second at most. */
export async function lull() {
  for (let waited = 0; running && waited < 1000; waited += 50) await new Promise((wake) => setTimeout(wake, 50));
}

async function thumbnailBlob(api, id, signal) {
  const name = api.prefix + id;
  const download = () => {
    signal.throwIfAborted(); // once begun it is left to finish, as cutting it off would cost the connection
    return api.blob(`images/${id}/thumbnail`);
  };
  const blob = kept.get(name) ?? (await inTurn(download));
  kept.delete(name);
  kept.set(name, blob);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return blob;
}

export function show(image, blob) {
  const url = URL.createObjectURL(blob);
  image.onload = image.onerror = ({ type }) => {
    image.dataset.state = type;
    URL.revokeObjectURL(url);
  };
  image.src = url;
  return image;
}

export function thumbnail(api, id, signal, alt = "") {
  const image = h("img", { alt, class: "picture", draggable: "false" });
  thumbnailBlob(api, id, signal).then(
    (blob) => signal.aborted || image.src || show(image, blob),
    (error) => isAbort(error) || (image.dataset.state ??= "error"),
  );
  return image;
}

/** The thumbnail at once, and then a picture that fills a screen. If that fails, the thumbnail stays. */
export function preview(api, id, signal, alt) {
  const image = thumbnail(api, id, signal, alt);
  inTurn(() => api.blob(`images/${id}/preview`, null, signal)).then(
    (blob) => show(image, blob),
    () => {},
  );
  return image;
}

export function save(blob, name) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}
