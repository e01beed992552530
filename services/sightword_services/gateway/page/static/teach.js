// The view that teaches a word: choosing it, and then rounds of questions. `applying.js` has the last step.

import * as address from "./address.js";
import { applying } from "./applying.js";
import { button, field, fill, form, h } from "./dom.js";
import { fileName, number, quoted } from "./format.js";
import { Marking, markingKeys } from "./marking.js";
import { action, empty, loading, present } from "./notices.js";
import { thumbnail } from "./pictures.js";

const QUESTIONS = 10;
const LIKELIEST = 15;

function start({ api, signal }) {
  const taught = h("div", { class: "stack" });
  present(
    taught,
    async () => {
      const words = (await api.get("models", null, signal)).models.filter((model) => model.word && model.active);
      const link = ({ word, description }) =>
        h("a", { class: "button", href: address.changed({ word, description }) }, word);
      return (
        words.length > 0 && [h("h2", {}, "Words that you have taught"), h("div", { class: "row" }, words.map(link))]
      );
    },
    null,
  );
  const submit = (fields) =>
    address.go(address.changed({ word: fields.get("word").trim(), description: fields.get("description").trim() }));
  const input = { maxlength: 200, autocomplete: "off" };
  const element = h(
    "div",
    { class: "start stack" },
    h("h1", {}, "Teach a word"),
    h(
      "p",
      { class: "quiet" },
      "Say yes or no to a few dozen images. Sightword learns what you mean, and tags the rest.",
    ),
    form(
      { class: "card" },
      submit,
      field("The word", { ...input, name: "word", required: true }),
      field(
        "What it looks like (optional)",
        { ...input, name: "description" },
        "It finds the first examples of a name or a word of your own: for “Rex”, write “a black dog”.",
      ),
      h("button", { class: "primary" }, "Start"),
    ),
    taught,
  );
  return { element, mounted: () => element.querySelector("input").focus() };
}

function advice({ accepted, rejected }) {
  if (!accepted && rejected >= QUESTIONS) {
    return "No yes so far. Start again with a description, or tag a few examples under Images.";
  }
  return accepted + rejected < 3 * QUESTIONS
    ? "Three rounds are usually enough."
    : "If the best matches look right, apply it.";
}

function rounds(context, lesson) {
  const { api, signal } = context;
  const [tally, body, questions] = [
    h("p", { class: "quiet", role: "status" }),
    h("div"),
    h("section", { class: "card" }),
  ];
  const likeliest = h("ul", { class: "likeliest" });
  const aside = h(
    "section",
    { class: "card" },
    h("h2", {}, "Best matches now"),
    likeliest,
    h("small", {}, "Of the images that nobody has judged."),
  );
  let [marking, last, best] = [null, null, null];

  const next = action(async () => {
    await marking.save();
    const answered = marking;
    await ask();
    last = answered;
    draw();
  });
  const apply = action(async () => {
    await marking?.save();
    address.go(address.changed({ step: "apply" }));
  });
  const goBack = action(async () => {
    await marking.save();
    [marking, last] = [last, null];
    draw();
  });
  const nextButton = button("Next round", next, { class: "primary" });
  const applyButton = button("Apply to the collection…", apply, { disabled: true });
  const rest = button("The rest are no", () => (marking.markRest(false), nextButton.focus()));
  const amend = button("Change the last round", goBack, { class: "plain" });
  signal.addEventListener("abort", () => Promise.allSettled([marking?.save()])); // leaving loses no answer
  nextButton.addEventListener("keydown", ({ key }) => key === "ArrowLeft" && marking.focus(marking.images.length - 1));
  let hasYes = false;

  function onmark() {
    nextButton.disabled = !marking.marks.size;
    rest.disabled = marking.isComplete;
    applyButton.disabled = !hasYes && ![...marking.marks.values()].includes(true);
  }

  function draw() {
    onmark();
    const controls = h("div", { class: "row" }, marking.images.length > 0 && [nextButton, rest], last && amend);
    if (!marking.images.length)
      return fill(
        questions,
        empty("Every image is judged", "Apply the word, and new images will get it too."),
        controls,
      );
    fill(
      questions,
      h("div", { class: "row spread" }, h("h2", {}, `Is this ${quoted(lesson.word)}?`), markingKeys()),
      marking.element,
      controls,
    );
    scrollTo(0, 0);
    return marking.focus(0, { preventScroll: true });
  }

  async function ask() {
    const round = await api.post("suggestions", { ...lesson, limit: LIKELIEST, questions: QUESTIONS }, signal);
    const before = best && new Set(best.map((hit) => hit.id));
    const match = (hit) =>
      h(
        "li",
        {},
        h(
          "a",
          { href: address.changed({ image: hit.id }) },
          thumbnail(api, hit.id, signal, fileName(hit)),
          before && !before.has(hit.id) && h("span", { class: "badge good" }, "new"),
        ),
      );
    [best, hasYes] = [round.best, round.accepted > 0];
    fill(likeliest, best.map(match));
    fill(tally, `${number(round.accepted)} yes and ${number(round.rejected)} no so far. ${advice(round)}`);
    marking = new Marking(context, lesson.word, round.candidates, { onmark, onend: () => nextButton.focus() });
  }

  const first = async () => {
    await ask();
    requestAnimationFrame(draw); // once it is on the page, and can take the focus
    return h("div", { class: "lesson" }, questions, aside);
  };
  present(body, first, loading("Finding candidates…"));
  return {
    title: `Teach ${quoted(lesson.word)}`,
    element: [
      h("div", { class: "row spread" }, h("div", {}, h("h1", {}, `Teach ${quoted(lesson.word)}`), tally), applyButton),
      body,
    ],
    images: () => [...new Map([...(marking?.images ?? []), ...(best ?? [])].map((hit) => [hit.id, hit])).values()],
  };
}

export function teach(context) {
  const { fields } = context;
  const lesson = { word: fields.get("word"), description: fields.get("description") };
  if (!lesson.word) return start(context);
  return fields.get("step") === "apply" ? applying(context, lesson) : rounds(context, lesson);
}
