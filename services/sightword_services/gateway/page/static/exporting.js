// Downloading the records of the images that pass the filters.

import { choice, h } from "./dom.js";
import { ask, tell } from "./notices.js";
import { save } from "./pictures.js";

export async function exportImages({ api, collection, signal }, query) {
  const { models } = await api.get("models", null, signal);
  const segmenters = models.filter((model) => model.active && model.kind === "segmenter");
  const scope = query.isFiltered ? "The images that pass the filters." : "The whole collection.";
  const fields = await ask(
    "Export",
    [
      h("p", {}, scope, query.isSearch && " A search by words or by a picture does not narrow an export."),
      h(
        "fieldset",
        {},
        h("legend", {}, "Format"),
        choice("A table for spreadsheets (CSV)", { name: "format", value: "csv", checked: true }),
        choice("Full records (JSON Lines)", { name: "format", value: "jsonl" }),
        segmenters.map(({ name }) => choice(`The masks of ${name} (COCO)`, { name: "format", value: `coco ${name}` })),
      ),
      choice("Only tags from people and from the files’ keywords", { type: "checkbox", name: "people" }),
      h(
        "p",
        { class: "quiet" },
        "For XMP sidecars beside your files, run ",
        h("code", {}, "sightword export --format xmp"),
        ".",
      ),
    ],
    "Download",
  );
  if (!fields) return;
  const [format, segmenter] = fields.get("format").split(" ");
  const sources = segmenter ?? (fields.has("people") ? ["person", "metadata"] : null);
  tell("The export is being prepared.");
  save(await api.blob("export", { ...query.filters, format, sources }), `${collection}.${segmenter ? "json" : format}`);
}
