// Applying a taught word: the answers become a model, a random sample measures its precision, and it is activated.

import * as address from "./address.js";
import { button, choice, fill, h } from "./dom.js";
import { counted, number, percent, quoted, versioned } from "./format.js";
import { finish } from "./jobs.js";
import { Marking, markingKeys } from "./marking.js";
import { action, empty, loading, present } from "./notices.js";

const THRESHOLDS = { "Only when sure": 0.8, Balanced: 0.5, "Even when in doubt": 0.25 };

function estimate({ checked, right, precision, interval, expected }) {
  if (expected === null && !checked)
    return h("p", { class: "quiet" }, "Its precision is unknown until you check a sample.");
  const [figure, basis] = checked
    ? [
        precision,
        `${right} of ${checked} at random were right. With 95% confidence, it is ${interval.map(percent).join(" to ")}.`,
      ]
    : [expected, "This is the model’s own guess. Check the sample to measure it."];
  return [
    h("p", {}, h("span", { class: "figure" }, `${checked ? "" : "~"}${percent(figure)}`), " precision"),
    h("p", { class: "quiet" }, basis),
  ];
}

export function applying(context, lesson) {
  const { api, signal } = context;
  const [body, sample, status] = [h("div"), h("section", { class: "card" }), h("div")];
  const verdict = h("div", { class: "verdict", role: "status" });
  const teachMore = () => h("a", { class: "button", href: address.changed({ step: null }) }, "Teach it more");
  let [model, marking, isApplied, threshold] = [null, null, false, THRESHOLDS.Balanced];
  const route = (rest = "") => `models/${encodeURIComponent(versioned(model))}${rest}`;

  /** A version that was only tried would clutter the list of models. */
  async function dropDraft() {
    if (model && !isApplied) await api.delete(route());
    model = null;
  }

  async function measure() {
    await marking?.save();
    const check = await api.post(route("/check"), null, signal);
    const more = `${check.is_exact ? "" : "about "}${counted(check.images, "more image")}`;
    fill(verdict, h("h2", {}, `It would tag ${more}`), estimate(check));
    const submit = button(check.checked ? "Refine the estimate" : "Measure its precision", action(measure), {
      disabled: true,
    });
    const onmark = () => (submit.disabled = !marking.isComplete); // skipping the hard ones would flatter it
    marking = new Marking(context, lesson.word, check.sample, { onmark, onend: () => submit.focus() });
    if (!check.sample.length) {
      const advice = check.checked
        ? "You have checked all that it would tag."
        : "It is not sure of any other image. Teach it more, or let it tag when in doubt.";
      return fill(sample, empty("Nothing more to check", advice));
    }
    fill(
      sample,
      h("div", { class: "row spread" }, h("h2", {}, `Is this ${quoted(lesson.word)}?`), markingKeys()),
      h(
        "p",
        { class: "quiet" },
        `${number(check.sample.length)} at random of the images that it would tag. Answer them all.`,
      ),
      marking.element,
      h(
        "div",
        { class: "row" },
        submit,
        button("The rest are yes", () => (marking.markRest(true), submit.focus())),
      ),
    );
    scrollTo(0, 0);
    return requestAnimationFrame(() => marking.focus(0, { preventScroll: true }));
  }

  const apply = action(async () => {
    await marking.save();
    const { checked, precision } = await api.post(route("/check"));
    isApplied = true;
    await finish(await api.post(route("/activate")), status, signal);
    const measured = checked
      ? `Its precision was ${percent(precision)} on ${counted(checked, "image")} at random. `
      : "";
    const look = h("a", { class: "button primary", href: address.fresh({ tags: lesson.word }) }, "See the images");
    const another = h("a", { class: "button", href: address.fresh({ view: "teach" }) }, "Teach another word");
    fill(
      body,
      empty(
        `${quoted(lesson.word)} is applied`,
        `${measured}New images get it as they arrive. You can roll it back under Models.`,
        look,
        another,
      ),
    );
    look.focus();
  });

  async function learn() {
    await marking?.save();
    await dropDraft();
    model = await api.post("words", { ...lesson, threshold });
    await measure();
    const option = ([text, value]) => {
      const onchange = () => {
        threshold = value;
        present(body, learn, loading("Learning…"));
      };
      return choice(text, { name: "threshold", checked: value === threshold, onchange });
    };
    return h(
      "div",
      { class: "lesson" },
      sample,
      h(
        "section",
        { class: "card" },
        verdict,
        h("fieldset", {}, h("legend", {}, "Tag an image"), Object.entries(THRESHOLDS).map(option)),
        h("div", { class: "row" }, button("Apply", apply, { class: "primary" }), teachMore()),
        status,
      ),
    );
  }

  signal.addEventListener("abort", () => Promise.allSettled([marking?.save(), dropDraft()]));
  present(body, learn, loading("Learning…"));
  return {
    title: `Apply ${quoted(lesson.word)}`,
    element: [h("h1", {}, `Apply ${quoted(lesson.word)}`), body],
    images: () => marking?.images,
  };
}
