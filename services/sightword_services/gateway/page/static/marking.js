// Images to mark yes or no for a word, by pointer or by keyboard.

import * as address from "./address.js";
import { button, h } from "./dom.js";
import { judge } from "./editing.js";
import { fileName } from "./format.js";
import { icon } from "./icons.js";
import { thumbnail } from "./pictures.js";
import { shortcuts } from "./shortcuts.js";

export class Marking {
  marks = new Map(); // for each id that has one, whether the word fits
  #saved = new Map();
  #cards;

  /** `onmark` is called after each change, and `onend` when the keyboard has marked the last image. */
  constructor({ api, signal }, word, images, { onmark, onend }) {
    Object.assign(this, { api, word, images, onmark });
    const answer = (place, isRight) => () => {
      this.#mark(place, isRight);
      if (place + 1 < images.length) this.focus(place + 1);
      else onend();
    };
    const card = (image, place) => {
      const name = fileName(image);
      const link = h(
        "a",
        { href: address.changed({ image: image.id }), tabindex: -1 },
        thumbnail(api, image.id, signal, name),
      );
      const onkeydown = shortcuts({
        y: answer(place, true),
        n: answer(place, false),
        ArrowLeft: () => this.focus(place - 1),
        ArrowRight: () => (place + 1 < images.length ? this.focus(place + 1) : onend()),
        Enter: (event) => event.target === event.currentTarget && link.click(),
      });
      const verdict = (text, isRight, kind) =>
        button([icon(kind), text], () => this.#mark(place, isRight), {
          class: kind,
          "aria-pressed": "false",
          "aria-label": `${text}: ${name}`,
        });
      return h("li", { tabindex: -1, onkeydown }, link, verdict("Yes", true, "yes"), verdict("No", false, "no"));
    };
    this.#cards = images.map(card);
    this.element = h("ul", { class: "cards" }, this.#cards);
  }

  get isComplete() {
    return this.marks.size === this.images.length;
  }

  focus(place, options) {
    this.#cards[place]?.focus(options);
  }

  markRest(isRight) {
    this.images.forEach((image, place) => this.marks.has(image.id) || this.#mark(place, isRight));
  }

  /** The marks become people's tags and rejections. */
  async save() {
    const marks = [...this.marks].filter(([id, mark]) => this.#saved.get(id) !== mark);
    for (const isRight of [true, false]) {
      await judge(
        this.api,
        marks.filter(([, mark]) => mark === isRight).map(([id]) => id),
        [this.word],
        isRight,
      );
    }
    for (const each of marks) this.#saved.set(...each);
  }

  #mark(place, isRight) {
    this.marks.set(this.images[place].id, isRight);
    this.#cards[place].querySelector(".yes").setAttribute("aria-pressed", isRight);
    this.#cards[place].querySelector(".no").setAttribute("aria-pressed", !isRight);
    this.onmark();
  }
}

export const markingKeys = () =>
  h(
    "span",
    { class: "keys" },
    h("span", {}, h("kbd", {}, "Y"), " yes"),
    h("span", {}, h("kbd", {}, "N"), " no"),
    h("span", {}, h("kbd", {}, "→"), " skip"),
  );
