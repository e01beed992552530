// The large picture, with its mask and with the box that a person draws on it.

import { button, h } from "./dom.js";
import { fileName } from "./format.js";
import { tell, isAbort } from "./notices.js";
import { preview, show } from "./pictures.js";
import { shortcuts } from "./shortcuts.js";

const LEAST_DRAG = 8; // pixels; anything less is a click
const STEP = 0.04;
const within = (value, low, high) => Math.min(high, Math.max(low, value));

function place(element, [left, top, width, height]) {
  for (const [side, share] of Object.entries({ left, top, width, height })) element.style[side] = `${100 * share}%`;
  return element;
}

export class Stage {
  #box = null; // as shares of the picture's sides

  /** `found` is a box to point out, and `search` takes the one that is drawn. Both are in the image's pixels. */
  constructor(api, image, signal, found, search) {
    Object.assign(this, { api, image, signal });
    const sides = [image.width, image.height, image.width, image.height];
    const submit = () => search(this.#box.map((share, n) => Math.max(n > 1, Math.floor(share * sides[n]))));
    const nudge = (axis, by) => (event) => {
      const box = [...this.#box];
      if (event.shiftKey) box[axis + 2] = within(box[axis + 2] + by, STEP, 1 - box[axis]);
      else box[axis] = within(box[axis] + by, 0, 1 - box[axis + 2]);
      this.#set(box);
    };
    const onkeydown = shortcuts({
      ArrowLeft: nudge(0, -STEP),
      ArrowRight: nudge(0, STEP),
      ArrowUp: nudge(1, -STEP),
      ArrowDown: nudge(1, STEP),
      Escape: () => this.#set(null),
    });
    this.outline = h("div", { class: "box", hidden: true });
    this.confirm = button("Search this part", submit, { class: "primary" });
    this.offer = h(
      "div",
      { class: "offer", hidden: true, onkeydown },
      this.confirm,
      button("Cancel", () => this.#set(null)),
      h("small", { class: "keys" }, "Drag a box, or move it with the arrows and size it with Shift."),
    );
    this.mask = h("img", { class: "mask", alt: "", hidden: true, draggable: "false" });
    const style = { "--shape": image.width / image.height, "--width": `${image.width}px` };
    this.frame = h(
      "div",
      { class: "frame", style, onpointerdown: (event) => this.#drag(event) },
      preview(api, image.id, signal, fileName(image)),
      this.mask,
      found &&
        place(
          h("div", { class: "box found" }),
          found.map((pixels, n) => pixels / sides[n]),
        ),
      this.outline,
    );
    this.element = [this.frame, this.offer];
  }

  /** The segmenter's name, or null for no mask. */
  async showMask(source) {
    this.source = source;
    this.mask.hidden = true;
    try {
      const blob = source && (await this.api.blob(`images/${this.image.id}/mask`, { source }, this.signal));
      if (blob && source === this.source) show(this.mask, blob).hidden = false;
    } catch (error) {
      if (!isAbort(error)) tell(error.message, true);
    }
  }

  startBox() {
    this.#set([0.25, 0.25, 0.5, 0.5]);
    this.confirm.focus();
  }

  #set(box) {
    this.#box = box;
    if (box) place(this.outline, box);
    else this.frame.closest("dialog").focus();
    this.outline.hidden = this.offer.hidden = !box;
    this.frame.classList.toggle("drawing", Boolean(box));
  }

  #drag(start) {
    if (start.button || (start.pointerType === "touch" && !this.#box)) return; // until asked for, a finger scrolls
    const bounds = this.frame.getBoundingClientRect();
    const at = ({ x, y }) =>
      [(x - bounds.x) / bounds.width, (y - bounds.y) / bounds.height].map((n) => within(n, 0, 1));
    this.frame.setPointerCapture(start.pointerId);
    this.frame.onpointermove = (event) => {
      if (Math.min(Math.abs(event.x - start.x), Math.abs(event.y - start.y)) < LEAST_DRAG) return;
      const [[x0, y0], [x1, y1]] = [at(start), at(event)];
      this.#set([Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)]);
    };
    this.frame.onlostpointercapture = () => {
      this.frame.onpointermove = null;
      if (this.#box) this.confirm.focus();
    };
  }
}
