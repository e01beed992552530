// One image's tags, each with its score and source, and the controls that accept, reject and add them.

import * as address from "./address.js";
import { button, fill, form, h } from "./dom.js";
import { judge, wordsIn } from "./editing.js";
import { percent } from "./format.js";
import { icon, named } from "./icons.js";
import { tell } from "./notices.js";

const PEOPLE = { person: "a person", metadata: "the file’s keywords" };

export function origin({ source, score }) {
  return h("small", {}, Object.hasOwn(PEOPLE, source) ? PEOPLE[source] : `${source} · ${percent(score)}`);
}

export function tagList({ api, mayWrite }, image) {
  const list = h("ul", { class: "labels" });
  // A row stays where it is when it is judged, so that the keyboard and the pointer keep their place.
  const rows = new Map();
  const fold = (word) => word.normalize("NFKC").toLowerCase();
  let last = Promise.resolve();

  function say(words, isRight) {
    const send = async () => draw((await judge(api, [image.id], words, isRight))[0]);
    last = last.then(send).catch((error) => tell(error.message, true)); // in order, however fast the keys come
  }

  function addRow(name) {
    const verdict = (verb, isRight, mark) =>
      button(icon(mark), () => say([name], isRight), named(`${verb} ${name}`, mark));
    const [link, sources] = [h("a", { href: address.fresh({ tags: name }) }, name), h("span", { class: "sources" })];
    const buttons = mayWrite ? [verdict("Accept", true, "yes"), verdict("Reject", false, "no")] : [];
    const element = list.appendChild(h("li", {}, h("div", {}, link, sources), buttons));
    rows.set(fold(name), { name, element, link, sources, buttons });
  }

  function draw({ tags, rejected }) {
    for (const name of [...tags.map((tag) => tag.name), ...rejected]) if (!rows.has(fold(name))) addRow(name);
    for (const [word, { element, sources, buttons }] of rows) {
      const own = tags.filter((tag) => fold(tag.name) === word);
      element.classList.toggle("rejected", !own.length);
      fill(sources, own.length ? own.map(origin) : h("small", {}, "rejected"));
      buttons[0]?.setAttribute(
        "aria-pressed",
        own.some((tag) => tag.source === "person"),
      );
      buttons[1]?.setAttribute("aria-pressed", !own.length);
    }
  }

  const focused = () => [...rows.values()].findIndex(({ element }) => element.contains(document.activeElement));
  const step = (by) => [...rows.values()].at(Math.max(-1, focused() + by) % rows.size)?.link.focus();
  const answer = (isRight) => () => {
    if (focused() < 0) return step(1);
    say([[...rows.values()][focused()].name], isRight);
    return focused() < rows.size - 1 ? step(1) : undefined;
  };
  const input = h("input", { name: "words", required: true, placeholder: "Add a tag", "aria-label": "Add a tag" });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault(); // it leaves the field, and a second one the viewer
    input.closest("dialog").focus();
  });
  const submit = (fields) => {
    say(wordsIn(fields.get("words")), true);
    input.value = "";
  };
  draw(image);
  return {
    element: h(
      "section",
      {},
      h("h3", {}, "Tags"),
      list,
      h("p", { class: "quiet if-none" }, "No tags yet."),
      image.pending && h("p", { class: "quiet" }, "A model is still working on this image."),
      mayWrite && form({ class: "row tight" }, submit, input, h("button", {}, "Add")),
    ),
    keys: {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      ...(mayWrite && { y: answer(true), n: answer(false), t: () => input.focus() }),
    },
  };
}
