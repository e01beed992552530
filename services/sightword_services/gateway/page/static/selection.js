// The chosen images, and the bar that tags or removes them together.

import { button, fill, form, h } from "./dom.js";
import { judge, mayRemove, remove, wordsIn } from "./editing.js";
import { counted, number, quoted } from "./format.js";
import { icon, named } from "./icons.js";
import { action, tell } from "./notices.js";
import { onPage } from "./shortcuts.js";

export class Selection extends EventTarget {
  ids = new Set();

  set(ids, isOn) {
    for (const id of ids) this.ids[isOn ? "add" : "delete"](id);
    this.dispatchEvent(new Event("change"));
  }

  clear() {
    this.set([...this.ids], false);
  }
}

export function selectionBar({ api, signal }, selection, { tagged, removed, left }) {
  const count = h("strong", { role: "status" });
  const input = h("input", {
    name: "words",
    required: true,
    placeholder: "Tag",
    "aria-label": "Tag for the selection",
  });
  const submit = action(async (fields) => {
    const [words, isRight, ids] = [wordsIn(fields.get("words")), !fields.has("reject"), [...selection.ids]];
    await judge(api, ids, words, isRight);
    const what = words.map(quoted).join(", ");
    tell(`${isRight ? `Added ${what} to` : `Rejected ${what} for`} ${counted(ids.length, "image")}.`);
    input.value = "";
    tagged();
  });
  const removeAll = action(async () => {
    const ids = [...selection.ids];
    if (!(await mayRemove(ids.length))) return;
    await remove(api, ids);
    removed(ids);
  });
  const clear = () => {
    selection.clear();
    left();
  };
  const reject = h("button", { name: "reject" }, "Reject tag");
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") left();
    else if (event.key === "Enter" && event.shiftKey) reject.click();
    else return;
    event.preventDefault();
  });
  const bar = form(
    { class: "selection", hidden: true, "aria-label": "Selection" },
    submit,
    count,
    input,
    h("button", { class: "primary" }, "Add tag"),
    reject,
    button("Remove…", removeAll, { class: "plain" }),
    button(icon("no"), clear, named("Clear the selection")),
  );
  selection.addEventListener("change", () => {
    bar.hidden = !selection.ids.size;
    fill(count, `${number(selection.ids.size)} selected`);
  });
  onPage({ t: () => !bar.hidden && input.focus(), Escape: () => !bar.hidden && clear() }, signal);
  return bar;
}
