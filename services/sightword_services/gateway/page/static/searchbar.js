// The search field, and a chip for each other part of the query.

import * as address from "./address.js";
import { chooser, form, h } from "./dom.js";
import { icon, named } from "./icons.js";
import { show, thumbnail } from "./pictures.js";
import { byPicture, NO_EXAMPLE } from "./query.js";
import { onPage } from "./shortcuts.js";

const PREFIXES = {
  tags: "",
  not_tags: "not ",
  classes: "class ",
  segments: "area ",
  folder: "in ",
  taken_from: "from ",
  taken_to: "until ",
};

export function searchBar({ signal }, query) {
  const input = h("input", {
    id: "search",
    type: "search",
    name: "text",
    value: query.text,
    maxlength: 2000,
    autocomplete: "off",
    placeholder: query.hasExample ? "Add words to steer the search" : "Describe what you are looking for",
    "aria-label": "Search by words",
  });
  onPage({ "/": () => (input.focus(), input.select()) }, signal);
  const submit = (fields) =>
    address.go(address.changed({ text: fields.get("text").trim(), nearest: null, copies: null }));
  return form(
    { class: "search", role: "search" },
    submit,
    h("button", named("Search"), icon("search")),
    input,
    chooser(icon("picture"), ([file]) => address.go(byPicture(file)), named("Search by a picture")),
  );
}

function chip(text, without, picture) {
  const link = h("a", { href: address.changed(without), ...named(`Remove ${text}`) }, icon("no"));
  return h("span", { class: "chip" }, picture, h("span", { title: text }, text), link);
}

export function chips({ api, signal, has }, query) {
  const found = [];
  if (query.hasExample) {
    const picture = query.like
      ? thumbnail(api, query.like, signal)
      : query.picture && show(h("img", { alt: "" }), query.picture);
    const what = query.box ? "a part of this image" : query.like ? "this image" : (query.picture?.name ?? "a picture");
    found.push(chip(`${query.copies ? "copies of" : "like"} ${what}`, NO_EXAMPLE, picture));
    if (has("vocabulary")) {
      const href = address.changed({ copies: query.copies ? null : "1", text: null });
      found.push(h("a", { class: "button", href }, query.copies ? "Find similar" : "Find copies"));
    }
  }
  for (const [name, given] of Object.entries(query.filters)) {
    const values = [given].flat();
    found.push(
      values.map((value) => chip(PREFIXES[name] + value, { [name]: values.filter((each) => each !== value) })),
    );
  }
  return found;
}
