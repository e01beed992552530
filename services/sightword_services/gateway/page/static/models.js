// The view of models: each name's versions with their scores, and activating or rolling back.

import * as address from "./address.js";
import { button, h, table } from "./dom.js";
import { counted, moment, number, percent, quoted, versioned } from "./format.js";
import { finish } from "./jobs.js";
import { action, ask, present, tell } from "./notices.js";
import { save } from "./pictures.js";

const SCORES = {
  precision: "Precision",
  recall: "Recall",
  f1_at_five: "F1 at five words",
  accuracy: "Accuracy",
  mean_iou: "Mean IoU",
  mean_average_precision: "Mean average precision",
};

function about({ name, kind, method, word }) {
  if (word) return "A taught word. Its precision is from your check of a random sample.";
  if (name === "default") return "The built-in tagger, with a fixed list of English words.";
  const use = kind === "vocabulary" ? " While it is active, you can find copies." : " Scores are on held-out examples.";
  return `A ${kind}, by the method ${method}.${use}`;
}

function modelCard({ api, signal, mayWrite }, versions, reload) {
  const [newest, inService] = [versions[0], versions.find((model) => model.active)];
  const status = h("div");
  const route = (model, rest = "") => `models/${encodeURIComponent(versioned(model))}${rest}`;

  async function activate(model, verb) {
    const { originals } = await api.get(route(model, "/backlog"), null, signal);
    const warning = `It has to read ${counted(originals, "original")} again, which may take a while. You can leave this page meanwhile.`;
    if (originals && !(await ask(`${verb} ${versioned(model)}?`, h("p", {}, warning), verb))) return;
    await finish(await api.post(route(model, "/activate")), status, signal);
    await reload(`${versioned(model)} is active.`);
  }

  async function deactivate(model) {
    await api.post(route(model, "/deactivate"));
    await reload(`${versioned(model)} is off. Its results are kept for when you activate it again.`);
  }

  async function discard(model) {
    const warning = h("p", {}, "This cannot be undone. People’s tags stay.");
    if (!(await ask(`Delete ${versioned(model)}?`, warning, "Delete", "danger"))) return;
    await api.delete(route(model));
    await reload(`${versioned(model)} is deleted.`);
  }

  async function report(model) {
    save(await api.blob(route(model, "/evaluation"), { format: "html" }), `${model.name}-${model.version}.html`);
  }

  function controls(model) {
    const control = (text, work, kind) =>
      button(
        text,
        action(() => work(model, text)),
        { class: kind, "aria-label": `${text} ${versioned(model)}` },
      );
    const isInUse = model.active || model.pending;
    return h(
      "div",
      { class: "row end" },
      !model.word && Object.keys(model.scores).length > 0 && control("Report", report, "plain"),
      mayWrite && !isInUse && model.name !== "default" && control("Delete", discard, "plain"),
      mayWrite &&
        (isInUse
          ? control("Deactivate", deactivate)
          : control(inService?.version > model.version ? "Roll back" : "Activate", activate)),
    );
  }

  const scored = Object.keys(SCORES).filter((name) => versions.some((model) => name in model.scores));
  const row = (model) => [
    [
      `${model.version} `,
      (model.active || model.pending) && h("span", { class: "badge good" }, model.active ? "active" : "activating"),
    ],
    model.created_at ? moment(model.created_at) : "–",
    model.created_at ? number(model.examples) : "–",
    ...scored.map((name) =>
      name in model.scores ? percent(model.scores[name]) + (model.checked ? ` of ${model.checked} checked` : "") : "–",
    ),
    controls(model),
  ];
  const headings = [
    "Version",
    "Trained",
    "Examples",
    ...scored.map((name) => SCORES[name]),
    h("span", { class: "unseen" }, "Actions"),
  ];
  const teachMore =
    mayWrite &&
    newest.word &&
    h(
      "a",
      { href: address.fresh({ view: "teach", word: newest.word, description: newest.description }) },
      "Teach it more",
    );
  return h(
    "section",
    { class: "card", "aria-label": newest.name },
    h("h2", {}, newest.word ? quoted(newest.word) : newest.name),
    h("p", { class: "quiet" }, about(newest), " ", teachMore),
    table(headings, versions.map(row)),
    status,
  );
}

export function models(context) {
  const list = h("div", { class: "stack" });
  const load = async () => {
    const { models: all } = await context.api.get("models", null, context.signal);
    return [...Map.groupBy(all, (model) => model.name).values()].map((versions) =>
      modelCard(context, versions.toReversed(), reload),
    );
  };
  const reload = (news) => present(list, load, null).then(() => tell(news));
  present(list, load);
  const advice = [
    "Each name has one active version at most. To train on your own labels, run ",
    h("code", {}, "sightword train"),
    ".",
  ];
  return { element: [h("h1", {}, "Models"), h("p", { class: "quiet" }, advice), list] };
}
