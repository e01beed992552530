// Telling a person what is going on: empty, loading and failed states, passing messages, and questions.

import { button, fill, form, h } from "./dom.js";

export function empty(title, advice, ...actions) {
  const row = actions.flat().some(Boolean) && h("div", { class: "row" }, actions);
  return h("div", { class: "state" }, h("h2", {}, title), h("p", {}, advice), row);
}

export function loading(text = "Loading…") {
  return h("div", { class: "state loading", role: "status" }, h("span", { class: "spinner" }), text);
}

export function failed(error, retry) {
  const state = empty("That did not work", error.message, button("Try again", retry));
  state.setAttribute("role", "alert");
  return state;
}

export const isAbort = (error) => error.name === "AbortError";

/** Fills `element` with what `load` gives, or with its error and a way to try again. */
export async function present(element, load, waiting = loading()) {
  if (waiting) fill(element, waiting);
  try {
    fill(element, await load());
  } catch (error) {
    if (!isAbort(error))
      fill(
        element,
        failed(error, () => present(element, load)),
      );
  }
}

export function tell(text, isError = false) {
  document.querySelector(".toast")?.remove();
  const toast = h("p", { class: `toast ${isError ? "bad" : ""}`, role: isError ? "alert" : "status" });
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.querySelector("main")).append(toast);
  requestAnimationFrame(() => fill(toast, text)); // screen readers announce a change, and not an arrival
  setTimeout(() => toast.remove(), isError ? 12000 : 4000);
}

/** A listener that runs `work` once at a time, and tells of its failure. */
export function action(work) {
  let isBusy = false;
  return async (...given) => {
    if (isBusy) return;
    const control = given.at(-1)?.submitter ?? given.at(-1)?.currentTarget;
    isBusy = true;
    control?.setAttribute("aria-busy", "true");
    try {
      await work(...given);
    } catch (error) {
      if (!isAbort(error)) tell(error.message, true);
    } finally {
      isBusy = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

/** Resolves to the dialog's fields, or to null if it is dismissed. */
export function ask(title, body, verb, kind = "primary") {
  return new Promise((resolve) => {
    let answer = null;
    const accept = (fields) => {
      answer = fields;
      dialog.close();
    };
    const onclose = () => {
      dialog.remove();
      resolve(answer);
    };
    const buttons = [button("Cancel", () => dialog.close()), h("button", { class: kind }, verb)];
    const content = form({}, accept, h("h2", {}, title), body, h("div", { class: "row end" }, buttons));
    const dialog = h("dialog", { class: "question", "aria-label": title, onclose }, content);
    document.body.appendChild(dialog).showModal();
  });
}
