// The bar around every view: where to go, which collection, and signing out.

import * as address from "./address.js";
import { button, h } from "./dom.js";
import { icon } from "./icons.js";
import * as keys from "./keys.js";

export function header(views, shown, { collection, names, mayWrite }) {
  const link = ([name, { title }]) => {
    const href = address.fresh({ view: name === "browse" ? null : name });
    return h("a", { href, "aria-current": name === shown && "page" }, icon(name), title);
  };
  const onchange = ({ target }) => address.go(address.fresh({ collection: target.value }));
  const signOut = () => {
    keys.forget();
    location.replace(location.pathname); // a new document, so that no picture stays in memory
  };
  return h(
    "header",
    { class: "bar" },
    h("a", { class: "brand", href: address.fresh() }, h("img", { src: "page/icon.svg", alt: "" }), "Sightword"),
    h("nav", { "aria-label": "Views" }, Object.entries(views).map(link)),
    !mayWrite && h("span", { class: "badge" }, "Read-only"),
    h(
      "select",
      { "aria-label": "Collection", onchange },
      [...new Set([...names, collection])].map((name) => h("option", { selected: name === collection }, name)),
    ),
    button("Sign out", signOut, { class: "plain" }),
  );
}
