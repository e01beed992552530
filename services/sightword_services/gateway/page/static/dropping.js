// Files that are dropped or pasted anywhere on the page: to search by, or to add.

import * as address from "./address.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { action } from "./notices.js";
import { byPicture } from "./query.js";
import { upload } from "./upload.js";

async function* walk(entry) {
  if (entry.isFile) {
    const path = entry.fullPath.slice(1);
    yield await new Promise((...settle) => entry.file(...settle)).then(
      (file) => ({ file, path }),
      () => ({ path }),
    );
    return;
  }
  const reader = entry.createReader();
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    for (const child of some) yield* walk(child);
  }
}

/** Each `{file, path}`, from folders too. One that cannot be read has no `file`. */
async function dropped(transfer) {
  // A transfer is emptied as soon as its event has been handled.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = [];
  for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
    if (entry?.isDirectory) for await (const each of walk(entry)) found.push(each);
    else found.push({ file, path: file.name });
  }
  return found;
}

export function acceptDrops(context, view) {
  const { signal, mayWrite, total, collection } = context;
  const add = async (transfer) => {
    upload(collection, await dropped(transfer));
    if (view !== "add") address.go(address.fresh({ view: "add" }));
  };
  const search = (transfer) => address.go(byPicture(transfer.files[0]));
  const zone = (name, text, take) => {
    const element = h("div", { ondrop: action((event) => take(event.dataTransfer)) }, icon(name), text);
    element.ondragenter = element.ondragleave = ({ type }) => element.classList.toggle("over", type === "dragenter");
    return element;
  };
  const zones = h(
    "div",
    { class: "zones", hidden: true },
    total > 0 && view !== "add" && zone("search", "Search by this picture", search),
    mayWrite && zone("add", `Add to ${collection}`, add),
  );
  const on = (type, listener) => addEventListener(type, listener, { signal });
  let timer;
  for (const type of ["dragenter", "dragover", "drop"]) {
    on(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // or the browser would leave the page for the file
      zones.hidden = type === "drop" || !zones.children.length;
      clearTimeout(timer);
      timer = setTimeout(() => (zones.hidden = true), 600); // no event says for certain that a drag has left
    });
  }
  on("paste", ({ clipboardData }) => view === "browse" && total && clipboardData.files.length && search(clipboardData));
  return zones;
}
