// What is known of one image beside its tags: its class, its mask's legend, and its file.

import * as address from "./address.js";
import { choice, h } from "./dom.js";
import { folderOf, number, percent } from "./format.js";
import { origin } from "./tags.js";

let wantedMask = null; // it stays on from one image to the next

export function classList({ classes }) {
  const row = (each) =>
    h("li", {}, h("div", {}, h("a", { href: address.fresh({ classes: each.name }) }, each.name), origin(each)));
  return classes.length > 0 && h("section", {}, h("h3", {}, "Class"), h("ul", { class: "labels" }, classes.map(row)));
}

export function legends({ segments }, stage) {
  const sources = [...new Set(segments.map((segment) => segment.source))];
  const switches = new Map();
  const turn = (source) => {
    wantedMask = source;
    switches.forEach((label, name) => (label.control.checked = name === source));
    stage.showMask(source);
  };
  const row = ({ name, colour, share }) =>
    h(
      "li",
      {},
      h("span", { class: "swatch", style: { background: `rgb(${colour})` } }),
      h("a", { href: address.fresh({ segments: `${name}:${Math.floor(50 * share)}%` }) }, name),
      h("small", {}, percent(share)),
    );
  const element = sources.map((source) => {
    const onchange = ({ target }) => turn(target.checked ? source : null);
    switches.set(
      source,
      choice(`Show the mask of ${source}`, { type: "checkbox", onchange, checked: source === wantedMask }),
    );
    const own = segments.filter((segment) => segment.source === source);
    return h("section", {}, h("h3", {}, "Mask"), switches.get(source), h("ul", { class: "legend" }, own.map(row)));
  });
  if (sources.includes(wantedMask)) stage.showMask(wantedMask);
  return { element, keys: { m: () => turn(sources[sources.indexOf(wantedMask) + 1] ?? null) } };
}

export function facts(image) {
  const path = (text) => {
    const folder = folderOf(text);
    return [
      folder && h("a", { href: address.fresh({ folder }) }, folder),
      h("wbr"),
      text.slice(folder?.length ?? 0),
      image.missing.includes(text) && h("span", { class: "badge bad" }, "missing"),
    ];
  };
  const entries = {
    Size: [`${number(image.width)} × ${number(image.height)}`],
    Taken: [image.taken?.replace("T", " ")],
    Camera: [image.camera],
    Path: image.paths.map(path),
    Ref: image.refs,
    Id: [h("code", {}, image.id.slice(0, 16))],
  };
  const rows = Object.entries(entries).filter(([, values]) => values[0]);
  return h(
    "section",
    {},
    h("h3", {}, "File"),
    h(
      "dl",
      {},
      rows.map(([term, values]) => [h("dt", {}, term), values.map((value) => h("dd", {}, value))]),
    ),
  );
}
