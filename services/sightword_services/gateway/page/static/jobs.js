// Following jobs, and showing how they went.

import { root } from "./api.js";
import { h, table } from "./dom.js";
import { counted, duration, number } from "./format.js";

const MOST_LISTED = 1000;

export const isOver = (job) => !["queued", "running"].includes(job.state);

/** Calls `watch` with each new state of the job, and resolves to the last. */
export async function follow(job, watch, signal) {
  for (watch(job); !isOver(job); watch(job)) job = await root.get(`jobs/${job.id}`, { wait: 1 }, signal);
  return job;
}

/** As `follow`, with a progress bar in `element`. It throws unless the job gets done. */
export async function finish(started, element, signal) {
  try {
    const job = await follow(started, (each) => element.replaceChildren(progress(each)), signal);
    if (job.state !== "done") throw new Error(job.error ?? `The job was ${job.state}.`);
    return job;
  } finally {
    element.replaceChildren();
  }
}

export const settled = (job) => job.done + job.duplicate + job.skipped + job.failed;

export function progress(job) {
  const share = job.progress ?? (job.total ? settled(job) / job.total : null);
  const doing = job.step ?? (job.total ? `${number(settled(job))} of ${number(job.total)}` : "Starting…");
  const left = job.seconds_left ? `, about ${duration(job.seconds_left)} left` : "";
  return h(
    "div",
    { class: "progress" },
    h("progress", { value: share, "aria-label": "Progress" }),
    h("small", {}, doing + left),
    job.notice && h("p", { class: "note" }, job.notice),
  );
}

export function outcome(job) {
  if (job.task !== "ingest") return job.failed ? `${counted(job.failed, "image")} failed` : "";
  const counts = { added: job.done, "already here": job.duplicate, skipped: job.skipped, failed: job.failed };
  const parts = Object.entries(counts).filter(([, count]) => count);
  return parts.map(([what, count]) => `${number(count)} ${what}`).join(", ");
}

/** The files of a job that failed, were skipped or gave a warning, each with its reason. */
export async function troubles(job, signal) {
  const query = { outcome: "skipped", limit: MOST_LISTED };
  const skipped = job.skipped ? (await root.get(`jobs/${job.id}/files`, query, signal)).files : [];
  const groups = { Failed: job.failures, Warning: job.warnings, Skipped: skipped };
  return Object.entries(groups).flatMap(([what, files]) => files.map((file) => ({ ...file, what })));
}

export function troubleTable(files) {
  const row = ({ path, what, reason }) => [
    path,
    h("span", { class: `badge ${what === "Failed" ? "bad" : ""}` }, what),
    reason,
  ];
  const shown = files.toSorted((a, b) => (b.what === "Failed") - (a.what === "Failed")).slice(0, MOST_LISTED);
  return (
    files.length > 0 && [
      table(["File", "Outcome", "Reason"], shown.map(row)),
      files.length >= MOST_LISTED && h("p", { class: "quiet" }, `These are the first ${number(MOST_LISTED)}.`),
    ]
  );
}
