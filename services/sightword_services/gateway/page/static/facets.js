// The tags of the images in view, as filters; and the filter by date.

import * as address from "./address.js";
import { byId } from "./api.js";
import { field, form, h } from "./dom.js";
import { number } from "./format.js";
import { icon, named } from "./icons.js";
import { loading, present } from "./notices.js";
import { lull } from "./pictures.js";

const MOST_TAGS = 40;
const MOST_HITS = 120;

/** The API counts tags under filters only, so those of a search are counted here, among its first hits. */
async function ofHits(api, hits, signal) {
  const ids = hits.slice(0, MOST_HITS).map((hit) => hit.id);
  const { images } = ids.length ? await api.post("lookup", { images: byId(ids) }, signal) : { images: [] };
  const counts = new Map();
  for (const name of images.flatMap((image) => [...new Set(image.tags.map((tag) => tag.name))])) {
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_TAGS);
  return { tags: commonest.map(([name, images]) => ({ name, images })) };
}

export function facets({ api, signal }, query, counted) {
  const adding = (name, word) => address.changed({ [name]: [...(query.filters[name] ?? []), word] });
  const row = ({ name, images }) =>
    h(
      "li",
      {},
      h("a", { href: adding("tags", name) }, h("span", {}, name), " ", h("small", {}, number(images))),
      h("a", { href: adding("not_tags", name), ...named(`Without ${name}`) }, icon("minus")),
    );
  const list = h("div", { class: "counts" }, loading("Counting tags…"));
  const load = async (hits) => {
    await lull(); // counting would slow the first pictures
    const options = { ...query.filters, limit: MOST_TAGS };
    const found = await (query.isSearch ? ofHits(api, hits, signal) : api.get("facets", options, signal));
    if (!query.isSearch) counted(found.images);
    const others = found.tags.filter(({ name }) => !query.filters.tags?.includes(name));
    return others.length ? h("ul", {}, others.map(row)) : h("p", { class: "quiet" }, "No tags to narrow this by.");
  };
  const date = (name) => ({
    name,
    value: query.filters[name],
    placeholder: "YYYY-MM",
    pattern: "\\d{4}(-\\d\\d){0,2}",
  });
  const element = h(
    "aside",
    { class: "facets", "aria-label": "Filters" },
    h(
      "details",
      { open: matchMedia("(min-width: 761px)").matches },
      h("summary", {}, "Filters"),
      h("h2", {}, query.isSearch ? "Tags of the first results" : "Tags"),
      form(
        {},
        (fields) => address.go(adding("tags", fields.get("tag").trim())),
        h("input", { name: "tag", required: true, placeholder: "Any tag", "aria-label": "Filter by a tag" }),
      ),
      list,
      h("h2", {}, "Taken"),
      form(
        { class: "dates" },
        (fields) => address.go(address.changed(Object.fromEntries(fields))),
        field("From", date("taken_from")),
        field("Until", date("taken_to")),
        h("button", {}, "Filter by date"),
      ),
    ),
  );
  return { element, count: (hits) => present(list, () => load(hits), null) };
}
