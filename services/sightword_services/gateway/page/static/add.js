// The view that takes files in, and lists the collection's jobs.

import * as address from "./address.js";
import { button, chooser, field, fill, h } from "./dom.js";
import { counted } from "./format.js";
import { jobHistory } from "./history.js";
import { icon } from "./icons.js";
import { outcome, progress, troubleTable } from "./jobs.js";
import { action, ask } from "./notices.js";
import { upload, uploads } from "./upload.js";

/** Its parts change apart, so that a button is never replaced under the pointer. */
function uploadCard(each) {
  const [title, bar, counts, files] = [h("h2"), h("div"), h("p", { role: "status" }), h("div")];
  const errors = h("p", { class: "note bad", role: "alert" });
  const [stop, retry] = [
    button(
      "Stop",
      action(() => each.stop()),
    ),
    button("Try again", () => each.run()),
  ];
  const look = h("a", { class: "button primary", href: address.fresh() }, "See the images");
  let listed = 0;
  const draw = () => {
    const { summary, isRunning, error, filesToSend } = each;
    const problem = error?.message ?? each.jobs.find((job) => job.state === "failed")?.error;
    const ending = problem ? "Interrupted" : each.isStopped ? "Stopped" : "Finished";
    fill(title, isRunning ? `Adding ${counted(summary.total, "file")}` : ending);
    fill(bar, isRunning && progress(summary));
    const sending = filesToSend && `${counted(filesToSend, "file")} still to send. Keep this page open`;
    fill(counts, [outcome(summary), sending].filter(Boolean).join(" · ") || (!isRunning && "Nothing was added."));
    fill(errors, problem).hidden = !problem;
    [stop.hidden, retry.hidden, look.hidden] = [!isRunning, isRunning || !error, !(summary.done + summary.duplicate)];
    if (listed < each.troubles.length) fill(files, troubleTable(each.troubles));
    listed = each.troubles.length;
  };
  return {
    draw,
    element: h(
      "section",
      { class: "card upload" },
      title,
      bar,
      counts,
      errors,
      files,
      h("div", { class: "row" }, look, retry, stop),
    ),
  };
}

async function newCollection() {
  const rule = "Letters, digits, dots and dashes. It is made when you add its first image.";
  const name = { name: "name", required: true, pattern: "[\\p{L}\\p{N}_][\\p{L}\\p{N}_.\\-]{0,63}" };
  const fields = await ask("A new collection", field("Name", name, rule), "Continue");
  if (fields) address.go(address.changed({ collection: fields.get("name") }));
}

export function add(context) {
  const { collection, signal } = context;
  const take = (files) =>
    upload(
      collection,
      files.map((file) => ({ file, path: file.webkitRelativePath || file.name })),
    );
  const [cards, list, jobs] = [new Map(), h("div", { class: "stack" }), jobHistory(context)];
  const draw = () => {
    const own = uploads.all.filter((each) => each.collection === collection);
    for (const each of own.toReversed()) {
      if (!cards.has(each)) list.prepend(cards.set(each, uploadCard(each)).get(each).element);
      cards.get(each).draw();
    }
    if (own.length && !own.some((each) => each.isRunning)) jobs.load();
  };
  uploads.addEventListener("change", draw, { signal });
  draw();
  return {
    element: [
      h(
        "div",
        { class: "row spread" },
        h("h1", {}, `Add images to ${collection}`),
        button("New collection…", newCollection, { class: "plain" }),
      ),
      h(
        "div",
        { class: "dropzone" },
        icon("add"),
        h("p", {}, "Drop photos, folders or zip archives anywhere on this page."),
        h(
          "div",
          { class: "row" },
          chooser("Choose files", take, { class: "primary", input: { multiple: true } }),
          chooser("Choose a folder", take, { input: { webkitdirectory: true } }),
        ),
        h(
          "p",
          { class: "quiet" },
          "The library keeps a copy of each. To leave a large archive where it is, run ",
          h("code", {}, "sightword ingest FOLDER"),
          ".",
        ),
      ),
      list,
      jobs.element,
    ],
  };
}
