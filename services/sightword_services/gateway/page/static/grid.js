// The grid of images. Only those near the window have elements, however many have been loaded.

import * as address from "./address.js";
import { h } from "./dom.js";
import { fileName } from "./format.js";
import { thumbnail } from "./pictures.js";
import { firstBelow, layOut, vertical } from "./rows.js";
import { shortcuts } from "./shortcuts.js";

const GAP = 5;
const MARGIN = 400; // pixels beyond the window that are drawn
const AHEAD = 1500; // and within which more images are asked for

export class Grid {
  images = [];
  #boxes = [];
  #tiles = new Map();
  #focus = 0; // the place of the one tile that Tab stops at
  #anchor = 0; // where a range starts
  #width = 0;

  /** `selection` is null where nothing may be edited. */
  constructor({ api, signal }, selection, nearEnd) {
    Object.assign(this, { api, selection, nearEnd });
    const move = (to) => (event) => {
      const from = this.#focus;
      this.focus(to(from));
      if (event.shiftKey) this.#select(from, this.#focus, true);
    };
    const toggle = () => this.#toggle(this.#focus, false);
    const onkeydown = shortcuts({
      ArrowLeft: move((place) => place - 1),
      ArrowRight: move((place) => place + 1),
      ArrowUp: move((place) => vertical(this.#boxes, place, -1)),
      ArrowDown: move((place) => vertical(this.#boxes, place, 1)),
      Home: move(() => 0),
      ...(selection && { " ": toggle, x: toggle, "Control+a": () => this.#select(0, this.images.length - 1, true) }),
    });
    this.element = h("ul", { class: "grid", "aria-label": "Images", onkeydown });
    const observer = new ResizeObserver(() => {
      // In the next frame, as a change of height from within an observer is an error.
      if (this.element.clientWidth !== this.#width) requestAnimationFrame(() => this.show(this.images));
    });
    observer.observe(this.element);
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.#draw(), { signal, passive: true });
    selection?.addEventListener("change", () => this.#draw());
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.#tiles.forEach((tile) => tile.stop.abort());
    });
  }

  show(images) {
    this.images = images;
    this.#width = this.element.clientWidth;
    this.#boxes = layOut(images, this.#width, this.#width < 600 ? 112 : 168, GAP);
    this.#focus = Math.max(0, Math.min(this.#focus, images.length - 1));
    const last = this.#boxes.at(-1);
    this.element.style.height = `${last ? last.top + last.height : 0}px`;
    this.#draw();
  }

  focus(place) {
    if (!this.images[place]) return;
    this.#focus = place;
    this.#draw();
    const { element, link } = this.#tiles.get(this.images[place].id);
    link.focus({ preventScroll: true });
    element.scrollIntoView({ block: "nearest" });
  }

  #select(from, to, isOn) {
    const range = this.images.slice(Math.min(from, to), Math.max(from, to) + 1);
    this.selection?.set(
      range.map((image) => image.id),
      isOn,
    );
  }

  #toggle(place, isRange) {
    this.#select(isRange ? this.#anchor : place, place, !this.selection.ids.has(this.images[place].id));
    this.#anchor = place;
  }

  #draw() {
    if (!this.element.isConnected) return;
    const top = -this.element.getBoundingClientRect().top;
    const [first, end] = [top - MARGIN, top + innerHeight + MARGIN].map((y) => firstBelow(this.#boxes, y));
    const places = new Set(Array.from({ length: end - first }, (_, n) => first + n));
    if (this.images.length) places.add(this.#focus);
    const wanted = new Map([...places].sort((a, b) => a - b).map((place) => [this.images[place].id, place]));
    for (const [id, tile] of this.#tiles) {
      if (wanted.has(id)) continue;
      tile.stop.abort();
      tile.element.remove();
      this.#tiles.delete(id);
    }
    let before = null;
    for (const [id, place] of wanted) {
      if (!this.#tiles.has(id)) {
        this.#tiles.set(id, this.#tile(this.images[place]));
        if (before) before.after(this.#tiles.get(id).element);
        else this.element.prepend(this.#tiles.get(id).element);
      }
      const tile = Object.assign(this.#tiles.get(id), { place });
      for (const [side, pixels] of Object.entries(this.#boxes[place])) tile.element.style[side] = `${pixels}px`;
      tile.link.tabIndex = place === this.#focus ? 0 : -1;
      if (tile.check) tile.check.checked = this.selection.ids.has(id);
      before = tile.element;
    }
    if (firstBelow(this.#boxes, top + innerHeight + AHEAD) === this.images.length) this.nearEnd();
  }

  #tile(image) {
    const name = fileName(image);
    const onclick = (event) => {
      if (!this.selection || !(event.shiftKey || (this.selection.ids.size && event.detail))) return;
      event.preventDefault(); // once a selection has begun, a click adds to it
      this.#toggle(tile.place, event.shiftKey);
    };
    const stop = new AbortController();
    const link = h(
      "a",
      { href: address.changed({ image: image.id }), "aria-label": name, onclick },
      thumbnail(this.api, image.id, stop.signal),
      h("span", { class: "caption" }, name),
    );
    const check =
      this.selection &&
      h("input", {
        type: "checkbox",
        tabindex: -1,
        "aria-label": `Select ${name}`,
        onclick: (event) => this.#toggle(tile.place, event.shiftKey),
      });
    const element = h("li", { class: "tile", onfocusin: () => (this.#focus = tile.place) }, link, check);
    const tile = { element, link, check, stop };
    return tile;
  }
}
