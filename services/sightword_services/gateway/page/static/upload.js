// Sending files. It goes on while a person looks at other views. Each request is a job, and they are summed.

import { root, under } from "./api.js";
import { follow, isOver, troubles } from "./jobs.js";

const MOST_FILES = 250;
const MOST_BYTES = 64e6;
const COUNTS = ["total", "done", "duplicate", "skipped", "failed"];

/** Those begun since the page was loaded, newest first. It fires `change` whenever one moves on. */
export const uploads = Object.assign(new EventTarget(), { all: [] });
const announce = () => uploads.dispatchEvent(new Event("change"));

/** A sidecar has to travel with its image, so files with one stem are never parted. */
function batches(files) {
  const stem = ({ path }) => path.replace(/\.[^/]*$/, "").toLowerCase();
  const found = [];
  let bytes = 0;
  for (const each of files.toSorted((a, b) => (stem(a) < stem(b) ? -1 : Number(stem(a) > stem(b))))) {
    const last = found.at(-1)?.files;
    const isFull = last?.length >= MOST_FILES || bytes + each.file.size > MOST_BYTES;
    if (!last || (isFull && stem(last.at(-1)) !== stem(each))) {
      found.push({ files: [], token: crypto.getRandomValues(new Uint32Array(4)).join("-") });
      bytes = 0;
    }
    found.at(-1).files.push(each);
    bytes += each.file.size;
  }
  return found;
}

class Upload {
  jobs = [];
  error = null;
  isRunning = false;
  #followed = 0;

  constructor(collection, files) {
    this.collection = collection;
    this.unsent = batches(files.filter(({ file }) => file));
    const unread = files.filter(({ file }) => !file);
    this.troubles = unread.map(({ path }) => ({ path, what: "Failed", reason: "the browser could not read it" }));
    this.unread = unread.length;
  }

  get filesToSend() {
    return this.unsent.reduce((sum, batch) => sum + batch.files.length, 0);
  }

  /** As if it were one job. */
  get summary() {
    const sums = Object.fromEntries(COUNTS.map((name) => [name, this.jobs.reduce((sum, job) => sum + job[name], 0)]));
    const [total, failed] = [sums.total + this.filesToSend + this.unread, sums.failed + this.unread];
    return { ...sums, total, failed, task: "ingest", notice: this.jobs.find((job) => !isOver(job))?.notice };
  }

  /** After an error it may be called again, and takes up where it stopped. */
  async run() {
    [this.error, this.isRunning] = [null, true];
    announce();
    let following = this.#follow();
    try {
      while (this.unsent.length) {
        await this.#send(this.unsent[0]);
        following = following.then(() => this.#follow());
      }
    } catch (error) {
      this.error = error;
    }
    await following;
    this.isRunning = false;
    announce();
  }

  async stop() {
    this.unsent = [];
    this.isStopped = true;
    await Promise.all(this.jobs.filter((job) => !isOver(job)).map((job) => root.post(`jobs/${job.id}/cancel`)));
  }

  async #send({ files, token }) {
    const body = new FormData();
    for (const { file, path } of files) body.append("files", file, path);
    const api = under(`collections/${encodeURIComponent(this.collection)}/`);
    this.jobs.push(await api.post("images", body, null, { "Idempotency-Key": token }));
    this.unsent.shift();
    if (this.isStopped) await this.stop();
    announce();
  }

  async #follow() {
    const watch = (job) => {
      this.jobs[this.#followed] = job;
      announce();
    };
    try {
      for (; this.#followed < this.jobs.length; this.#followed += 1) {
        const job = await follow(this.jobs[this.#followed], watch);
        this.troubles.push(...(await troubles(job)));
      }
    } catch (error) {
      this.error = error;
    }
  }
}

/** Takes `{file, path}` for each. Hidden files and folders inside a chosen folder are left out, as in an ingest. */
export function upload(collection, files) {
  uploads.all.unshift(
    new Upload(
      collection,
      files.filter(({ path }) => !path.includes("/.")),
    ),
  );
  uploads.all[0].run();
}

addEventListener("beforeunload", (event) => uploads.all.some((each) => each.filesToSend) && event.preventDefault());
