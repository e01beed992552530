// The form that takes a key.

import { choice, field, form, h } from "./dom.js";
import * as keys from "./keys.js";

export function signIn(wasRefused, enter) {
  const submit = (fields) => {
    keys.keep(fields.get("key").trim(), fields.has("lasting"));
    enter();
  };
  const key = { name: "key", type: "password", required: true, pattern: "\\s*[!-~][ -~]*" };
  const refusal = "That key is unknown or revoked. A link works only until the server that printed it stops.";
  return h(
    "main",
    { class: "signin" },
    form(
      { class: "card" },
      submit,
      h("h1", { class: "brand" }, h("img", { src: "page/icon.svg", alt: "" }), "Sightword"),
      wasRefused && h("p", { class: "note bad", role: "alert" }, refusal),
      field("API key", { ...key, autocomplete: "off" }),
      choice("Stay signed in on this device", { type: "checkbox", name: "lasting" }),
      h("button", { class: "primary" }, "Sign in"),
      h(
        "p",
        { class: "quiet" },
        "Open the link that ",
        h("code", {}, "sightword serve"),
        " printed, or make a key with ",
        h("code", {}, "sightword keys create --scope write"),
        ".",
      ),
    ),
  );
}
