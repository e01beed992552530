// The view of the images: all of them, or those that a query finds.

import * as address from "./address.js";
import { revision } from "./api.js";
import { button, fill, h } from "./dom.js";
import { exportImages } from "./exporting.js";
import { facets } from "./facets.js";
import { counted, quoted } from "./format.js";
import { Grid } from "./grid.js";
import { action, empty, failed, loading } from "./notices.js";
import { Query } from "./query.js";
import { chips, searchBar } from "./searchbar.js";
import { Selection, selectionBar } from "./selection.js";

const MOST_VISITS = 8;
const visits = new Map(); // what was loaded and how far it was scrolled, for Back

function nothingFound({ mayWrite }, query) {
  const link = (text, href) => h("a", { class: "button", href }, text);
  const isByWords = query.text && !query.hasExample;
  return empty(
    query.copies ? "No copies found" : isByWords ? `Nothing looks like ${quoted(query.text)}` : "No image matches",
    query.isFiltered ? "Remove a filter to see more." : "Try other words, or another picture.",
    isByWords && query.cutoff && link("Show the nearest anyway", address.changed({ nearest: "1" })),
    isByWords && mayWrite && link("Teach this word", address.fresh({ view: "teach", word: query.text })),
    link("Show all images", address.fresh()),
  );
}

export function browse(context) {
  const { api, signal, visit } = context;
  const query = new Query(context.fields);
  const earlier = visits.get(visit);
  const state = earlier?.revision === revision() ? earlier : { images: [], next: undefined, scroll: 0 };
  const [summary, foot] = [h("span", { class: "quiet", role: "status" }), h("div")];
  const say = (count) => fill(summary, counted(count, "image"));
  const filters = facets(context, query, say);
  const selection = context.mayWrite ? new Selection() : null;
  const grid = new Grid(context, selection, more);
  let [isLoading, counts] = [false, null];

  function recount() {
    counts = revision();
    filters.count(state.images);
  }

  function draw() {
    fill(foot, !state.images.length && state.next === null && nothingFound(context, query));
    if (query.isSearch && state.next !== undefined) {
      const isAll = state.next === null && (query.copies || (query.cutoff && !query.hasExample));
      fill(summary, isAll ? counted(state.images.length, "result") : "Best matches first");
    }
    grid.show(state.images);
    if (counts === null && state.next !== undefined) recount(); // only now, so that the first screen never waits
  }

  async function more() {
    if (isLoading || state.next === null) return;
    isLoading = true;
    state.revision ??= revision();
    fill(foot, loading(query.isSearch ? "Searching…" : "Loading…"));
    try {
      const { images, next } = await query.page(api, state.next, signal);
      const known = new Set(state.images.map((image) => image.id));
      const unknown = images.filter((image) => !known.has(image.id));
      state.images = state.images.concat(
        unknown.map(({ id, paths, width, height, box }) => ({ id, paths, width, height, box })),
      );
      [state.next, isLoading] = [next, false];
      draw();
    } catch (error) {
      if (signal.aborted) return;
      if (counts === null) filters.element.querySelector(".counts").replaceChildren();
      const retry = () => {
        isLoading = false;
        more();
      };
      fill(foot, failed(error, retry));
    }
  }

  function removed(ids) {
    const gone = new Set(ids);
    state.images = state.images.filter((image) => !gone.has(image.id));
    selection.set(ids, false);
    draw();
    recount();
  }

  signal.addEventListener("abort", () => {
    visits.set(visit, Object.assign(state, { scroll: scrollY }));
    if (visits.size > MOST_VISITS) visits.delete(visits.keys().next().value);
  });
  if (!query.isSearch && !query.isFiltered) say(context.total);
  const left = () => grid.element.querySelector("[tabindex='0']")?.focus({ preventScroll: true });
  const exporter = button(
    "Export…",
    action(() => exportImages(context, query)),
    { class: "plain" },
  );
  return {
    title: query.text,
    element: [
      h("h1", { class: "unseen" }, "Images"),
      h(
        "div",
        { class: "query" },
        searchBar(context, query),
        h("div", { class: "row" }, chips(context, query), summary, exporter),
      ),
      h("div", { class: "results" }, grid.element, foot),
      filters.element,
      selection && selectionBar(context, selection, { tagged: recount, removed, left }),
    ],
    mounted() {
      draw();
      scrollTo(0, state.scroll);
    },
    images: () => state.images,
    reached: (place) => place > state.images.length - 10 && more(),
    returned(id) {
      grid.focus(state.images.findIndex((image) => image.id === id));
      if (counts !== null && counts !== revision()) recount();
    },
    removed,
  };
}
