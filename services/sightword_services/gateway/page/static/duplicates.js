// The view of duplicates: each group side by side, to keep one or to tell them apart.

import * as address from "./address.js";
import { byId } from "./api.js";
import { button, fill, h } from "./dom.js";
import { judge, mayRemove, remove } from "./editing.js";
import { counted, fileName, number, size } from "./format.js";
import { finish } from "./jobs.js";
import { action, empty, present, tell } from "./notices.js";
import { preview } from "./pictures.js";

const PAGE = 10;

/** People's work on the copies goes to the one that stays, except where that has a verdict of its own. */
async function inherit(api, heir, others) {
  const [own, ...copies] = (await api.post("lookup", { images: byId([heir, ...others]) })).images;
  const given = (image) =>
    image.tags.filter((tag) => ["person", "metadata"].includes(tag.source)).map((tag) => tag.name);
  const settled = new Set([...given(own), ...own.rejected].map((word) => word.toLowerCase()));
  for (const [isRight, words] of [
    [true, copies.flatMap(given)],
    [false, copies.flatMap((image) => image.rejected)],
  ]) {
    const fresh = words.filter((word) => !settled.has(word.toLowerCase()) && settled.add(word.toLowerCase()));
    while (fresh.length) await judge(api, [heir], fresh.splice(0, 100), isRight);
  }
}

function groupCard({ api, signal, mayWrite }, { keep, images }, settle) {
  const ids = images.map((image) => image.id);
  const keepOnly = async (id) => {
    const others = ids.filter((each) => each !== id);
    if (!(await mayRemove(others.length, "People’s tags move to the one that you keep."))) return;
    await inherit(api, id, others);
    await remove(api, others);
    await settle(`Removed ${counted(others.length, "image")}.`);
  };
  const apart = async () => {
    await api.post("duplicates/apart", { images: byId(ids) });
    await settle("They will not be grouped again.");
  };
  const figure = (image) =>
    h(
      "figure",
      {},
      h("a", { href: address.changed({ image: image.id }) }, preview(api, image.id, signal, fileName(image))),
      h(
        "figcaption",
        {},
        h("strong", {}, `${number(image.width)} × ${number(image.height)}`, image.bytes && ` · ${size(image.bytes)}`),
        " ",
        image.id === keep && h("span", { class: "badge good" }, "suggested"),
        image.missing && h("span", { class: "badge bad" }, "missing"),
        h("small", {}, image.path),
        mayWrite &&
          button(
            "Keep only this",
            action(() => keepOnly(image.id)),
            { class: image.id === keep && "primary" },
          ),
      ),
    );
  return h(
    "section",
    { class: "card group" },
    h(
      "div",
      { class: "row spread" },
      h("h2", {}, `${images.length} copies`),
      mayWrite && button("Not copies", action(apart)),
    ),
    h("div", { class: "sides" }, images.map(figure)),
  );
}

export function duplicates(context) {
  const { api, signal, mayWrite, fields } = context;
  const [list, status] = [h("div", { class: "stack" }), h("div")];
  let shown = [];
  const reload = () => present(list, load, null);
  const settle = (news) => reload().then(() => tell(news));
  const compare = action(async () => {
    await finish(await api.post("duplicates"), status, signal);
    await reload();
  });

  async function load() {
    const { groups, cursor, pending } = await api.get(
      "duplicates",
      { cursor: fields.get("after"), limit: PAGE },
      signal,
    );
    shown = groups.flatMap((group) => group.images);
    const start = mayWrite && button("Look for duplicates", compare, { class: "primary" });
    const waiting = `${counted(pending, "image")} ${pending === 1 ? "has" : "have"} not been compared yet.`;
    const page = (text, after) => h("a", { class: "button", href: address.changed({ after }) }, text);
    const first = fields.has("after") && page("First groups", null);
    fill(status);
    if (!groups.length && pending)
      return empty("Some images are new", waiting + (mayWrite ? "" : " That takes a key that may write."), start);
    if (!groups.length)
      return empty(first ? "No more duplicates" : "No duplicates", "Every image has been compared.", first);
    return [
      pending > 0 && h("div", { class: "row spread note" }, waiting, start),
      groups.map((group) => groupCard(context, group, settle)),
      h("div", { class: "row" }, first, cursor && page("More groups", cursor)),
    ];
  }

  present(list, load);
  const intro = h("p", { class: "quiet" }, "Copies of one picture that were saved again or resized.");
  return { element: [h("h1", {}, "Duplicates"), intro, status, list], images: () => shown, removed: reload };
}
