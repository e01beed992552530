// Shows what the address names.
//
// A view is a function of a context, and gives `{element}`. It may also give `images()`, among which the viewer
// steps, `mounted()`, and `returned(id)` and `removed(ids)`, by which the viewer tells it what has happened.

import { add } from "./add.js";
import * as address from "./address.js";
import { root, under } from "./api.js";
import { browse } from "./browse.js";
import { fill, h } from "./dom.js";
import { acceptDrops } from "./dropping.js";
import { duplicates } from "./duplicates.js";
import * as keys from "./keys.js";
import { models } from "./models.js";
import { empty, failed, loading } from "./notices.js";
import { header } from "./shell.js";
import { signIn } from "./signin.js";
import { teach } from "./teach.js";
import { Viewer } from "./viewer.js";

const VIEWS = {
  browse: { title: "Images", show: browse },
  teach: { title: "Teach", show: teach, writes: true },
  duplicates: { title: "Duplicates", show: duplicates },
  models: { title: "Models", show: models },
  add: { title: "Add", show: add, writes: true, worksEmpty: true },
};
const LAST_COLLECTION = "sightword.collection";
const app = document.getElementById("app");
let shown = null; // the view: its address without the open image, its `visit`, and the way to `stop` it

function leave() {
  shown?.stop.abort();
  shown = null;
}

function showSignIn(wasRefused) {
  leave();
  keys.forget();
  fill(app, signIn(wasRefused, route)).querySelector("input").focus();
}

function usualCollection(collections, access) {
  const filled = collections.filter((each) => each.images).map((each) => each.name);
  const liked = [localStorage.getItem(LAST_COLLECTION), "default"].find((name) => filled.includes(name));
  return liked ?? filled[0] ?? collections[0]?.name ?? access.collections?.[0] ?? "default";
}

function noImages({ collection, mayWrite }) {
  const advice = mayWrite
    ? "Drop photos or a folder here. They are tagged as they arrive."
    : "This key cannot add any.";
  const link = mayWrite && h("a", { class: "button primary", href: address.fresh({ view: "add" }) }, "Add images");
  return {
    element: [h("h1", { class: "unseen" }, collection), empty(`There are no images in ${collection}`, advice, link)],
  };
}

async function mount(visit) {
  leave();
  const mine = (shown = { visit, stop: new AbortController(), place: address.changed() });
  const { signal } = mine.stop;
  if (!app.querySelector("header")) fill(app, h("main", {}, loading()));
  try {
    const [access, { collections }] = await Promise.all(
      ["access", "collections"].map((to) => root.get(to, null, signal)),
    );
    const collection = address.current().get("collection") ?? usualCollection(collections, access);
    history.replaceState({ ...history.state, visit }, "", address.amended({ collection }));
    localStorage.setItem(LAST_COLLECTION, collection);
    mine.place = address.changed();

    const api = under(`collections/${encodeURIComponent(collection)}/`);
    const names = collections.map((each) => each.name);
    const total = collections.find((each) => each.name === collection)?.images;
    const mayWrite = access.scope !== "read";
    const active = total ? (await api.get("models", null, signal)).models.filter((model) => model.active) : [];
    const has = (kind) => active.some((model) => model.kind === kind);
    const context = { api, collection, names, total, mayWrite, has, signal, visit, fields: address.current() };

    const views = Object.fromEntries(Object.entries(VIEWS).filter(([, view]) => mayWrite || !view.writes));
    const name = Object.keys(views).find((each) => each === context.fields.get("view")) ?? "browse";
    const view = total || views[name].worksEmpty ? views[name].show(context) : noImages(context);
    const focused = document.activeElement?.id;
    const main = h("main", { class: name, tabindex: -1 }, view.element);
    fill(app, header(views, name, context), main, acceptDrops(context, name));
    document.title = `${view.title ?? views[name].title} · ${collection} · Sightword`;
    scrollTo(0, 0);
    (document.getElementById(focused) ?? main).focus({ preventScroll: true });
    view.mounted?.();
    mine.viewer = new Viewer(context, view);
    mine.viewer.show(address.current().get("image"));
  } catch (error) {
    if (!signal.aborted) fill(app, h("main", {}, failed(error, address.refresh)));
  }
}

function route() {
  if (keys.takeFromLink()) leave();
  if (!keys.get()) return showSignIn(false);
  if (shown?.place !== address.changed()) return mount(history.state?.visit ?? Math.random());
  // A step with no state is a new one: the viewer has been opened over this view, and Back closes it.
  history.replaceState({ isOver: history.state?.isOver ?? !history.state, visit: shown.visit }, "");
  return shown.viewer?.show(address.current().get("image"));
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("refresh", () => mount(Math.random()));
addEventListener("refused", () => keys.get() && showSignIn(true));
route();
