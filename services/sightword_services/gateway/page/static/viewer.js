// One image, in a dialog over the view that it was opened from.

import * as address from "./address.js";
import { classList, facts, legends } from "./details.js";
import { button, fill, h } from "./dom.js";
import { mayRemove, remove } from "./editing.js";
import { fileName } from "./format.js";
import { icon, named } from "./icons.js";
import { action, present } from "./notices.js";
import { save } from "./pictures.js";
import { shortcuts } from "./shortcuts.js";
import { Stage } from "./stage.js";
import { tagList } from "./tags.js";

const hint = (keys, text) =>
  h(
    "span",
    {},
    [...keys].map((key) => h("kbd", {}, key)),
    ` ${text}`,
  );

export class Viewer {
  #id = null;
  #stop = null;
  #keys = {};

  constructor(context, view) {
    Object.assign(this, { context, view });
    this.previous = button(icon("left"), () => this.#step(-1), named("Previous image", "previous"));
    this.next = button(icon("right"), () => this.#step(1), named("Next image", "next"));
    this.canvas = h("div", { class: "canvas" });
    this.panel = h("div", { class: "panel" });
    const steps = { ArrowLeft: () => this.#step(-1), ArrowRight: () => this.#step(1), Escape: () => this.#close() };
    this.dialog = h(
      "dialog",
      { class: "viewer", "aria-label": "Image", tabindex: -1 },
      h(
        "div",
        { class: "stage" },
        this.canvas,
        button(icon("no"), () => this.#close(), named("Close", "close")),
        this.previous,
        this.next,
      ),
      this.panel,
    );
    this.dialog.onkeydown = (event) => shortcuts({ ...steps, ...this.#keys })(event);
    this.dialog.onclose = () => this.#id && !this.dialog.open && this.#close();
    context.signal.addEventListener("abort", () => {
      this.#stop?.abort();
      this.dialog.remove();
    });
  }

  /** Follows the address: an image's id, or null for none. */
  show(id) {
    const last = this.#id;
    if (id === last) return;
    this.#stop?.abort();
    [this.#id, this.#stop, this.#keys] = [id, new AbortController(), {}];
    if (!id) {
      this.dialog.close();
      this.dialog.remove();
      this.view.returned?.(last);
      return;
    }
    if (!this.dialog.open) document.body.appendChild(this.dialog).showModal();
    this.dialog.focus();
    fill(this.canvas);
    const { signal } = this.#stop;
    present(this.panel, async () =>
      this.#describe(await this.context.api.get(`images/${encodeURIComponent(id)}`, null, signal), signal),
    );
  }

  #neighbour(by) {
    const images = this.view.images?.() ?? [];
    const place = images.findIndex((image) => image.id === this.#id);
    this.view.reached?.(place);
    return place < 0 ? undefined : images[place + by];
  }

  #step(by) {
    const image = this.#neighbour(by);
    if (image) address.replace(address.changed({ image: image.id }));
  }

  #close() {
    if (history.state?.isOver) history.back();
    else address.replace(address.changed());
  }

  #describe(image, signal) {
    const { api, mayWrite, has } = this.context;
    const like = (more) => address.fresh({ like: image.id, ...more });
    const stage = new Stage(api, image, signal, this.#neighbour(0)?.box, (box) =>
      address.go(like({ box: box.join() })),
    );
    const [tags, masks] = [tagList(this.context, image), legends(image, stage)];
    const download = action(async () => save(await api.blob(`images/${image.id}/original`), fileName(image)));
    const removeIt = action(async () => {
      if (!(await mayRemove(1, "Its tags go with it."))) return;
      await remove(api, [image.id]);
      if (this.#neighbour(1)) this.#step(1);
      else this.#close();
      this.view.removed?.([image.id]);
    });
    this.#keys = { ...tags.keys, ...masks.keys, s: () => address.go(like()), b: () => stage.startBox() };
    [this.previous.hidden, this.next.hidden] = [!this.#neighbour(-1), !this.#neighbour(1)];
    fill(this.canvas, stage.element);
    return [
      h("h2", {}, fileName(image)),
      h(
        "div",
        { class: "row" },
        h("a", { class: "button", href: like() }, icon("search"), "More like this"),
        button([icon("box"), "Search a part"], () => stage.startBox()),
        has("vocabulary") &&
          h("a", { class: "button", href: like({ copies: "1" }) }, icon("duplicates"), "Find copies"),
      ),
      tags.element,
      classList(image),
      masks.element,
      facts(image),
      h("div", { class: "row" }, button("Download", download), mayWrite && button("Remove…", removeIt)),
      h(
        "p",
        { class: "keys" },
        hint("←→", "image"),
        hint("↑↓", "tag"),
        mayWrite && [hint("Y", "accept"), hint("N", "reject"), hint("T", "add")],
        hint("S", "similar"),
        hint("B", "box"),
        image.segments.length > 0 && hint("M", "mask"),
      ),
    ];
  }
}
