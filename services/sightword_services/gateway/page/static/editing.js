// Changing images: people's verdicts, and removal.

import { byId } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { ask } from "./notices.js";

const AT_ONCE = 2000;

/** Records a yes or a no for the words. Resolves to the images' new records. */
export async function judge(api, ids, words, isRight) {
  const records = [];
  for (let start = 0; start < ids.length; start += AT_ONCE) {
    const images = byId(ids.slice(start, start + AT_ONCE));
    records.push(...(await api.post("tags", { images, [isRight ? "add" : "remove"]: words })).images);
  }
  return records;
}

/** Several tags may be typed at once, with semicolons between them. */
export const wordsIn = (text) =>
  text
    .split(";")
    .map((word) => word.trim())
    .filter(Boolean);

export function mayRemove(count, more = "Their tags go with them.") {
  const warning = `${more} Files in your folders and buckets are not touched, but uploaded copies are deleted for good.`;
  return ask(`Remove ${counted(count, "image")} from the collection?`, h("p", {}, warning), "Remove", "danger");
}

export const remove = (api, ids) => api.post("deletions", { images: byId(ids) });
