// The collection's recent jobs, whoever started them.

import { root } from "./api.js";
import { button, fill, h } from "./dom.js";
import { moment } from "./format.js";
import { follow, isOver, outcome, progress, troubles, troubleTable } from "./jobs.js";
import { action, failed, isAbort, present } from "./notices.js";

const TASKS = {
  ingest: "Add",
  dataset: "Take in examples",
  train: "Train",
  evaluate: "Evaluate",
  activate: "Apply",
  match: "Look for duplicates",
};
const PAGE = 15;

function jobRow(job, signal, reload) {
  const steer = (text, verb) =>
    button(
      text,
      action(() => root.post(`jobs/${job.id}/${verb}`).then(reload)),
    );
  const describe = async () => {
    const now = await root.get(`jobs/${job.id}`, null, signal);
    const files = await troubles(now, signal);
    return [
      now.error && h("p", { class: "note bad" }, now.error),
      troubleTable(files) || (now.state === "done" && h("p", { class: "quiet" }, "Nothing went wrong.")),
      h(
        "div",
        { class: "row" },
        isOver(now) ? (now.failed > 0 || now.state !== "done") && steer("Retry", "retry") : steer("Cancel", "cancel"),
      ),
    ];
  };
  const [summary, body] = [h("summary"), h("div", { class: "stack" })];
  const draw = (now) => {
    const what = now.model ?? (now.task === "ingest" ? now.sources.join(", ") || "uploaded files" : "");
    fill(
      summary,
      h("span", { class: "what" }, `${TASKS[now.task] ?? now.task} ${what}`, h("small", {}, moment(now.created_at))),
      isOver(now) ? h("span", { class: "quiet" }, outcome(now)) : progress(now),
      h("span", { class: `badge ${{ done: "good", failed: "bad" }[now.state] ?? ""}` }, now.state),
    );
  };
  draw(job);
  const element = h(
    "details",
    { class: "job", ontoggle: () => element.open && present(body, describe) },
    summary,
    body,
  );
  return { element, follow: () => follow(job, draw, signal) };
}

export function jobHistory({ api, signal, total }) {
  const list = h("div", { class: "card flush" });
  const element = h("section", { hidden: true }, h("h2", {}, "Jobs"), list);
  let [limit, stop] = [PAGE, null];

  async function load() {
    stop?.abort();
    stop = new AbortController();
    const either = AbortSignal.any([signal, stop.signal]);
    try {
      const { jobs, cursor } = await api.get("jobs", { limit }, either);
      const rows = jobs.map((job) => jobRow(job, either, load));
      const older = () => {
        limit = Math.min(1000, 4 * limit);
        load();
      };
      fill(
        list,
        rows.map((row) => row.element),
        cursor && limit < 1000 && button("Older jobs", older, { class: "plain" }),
      );
      element.hidden = !jobs.length;
      for (const row of rows.toReversed()) await row.follow(); // one at a time, to spare the connections
    } catch (error) {
      if (isAbort(error)) return;
      fill(list, failed(error, load));
      element.hidden = false;
    }
  }

  if (total !== undefined) load(); // else the collection is yet to be made
  return { element, load };
}
