// Building elements. Strings only ever become text nodes, so no name or tag can become markup.

/** `on…` attributes are listeners. False and null leave an attribute or a child out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(new FormData(event.target, event.submitter), event);
  };
  return h("form", { ...attributes, onsubmit }, children);
}

export function field(label, attributes, hint) {
  return h("label", { class: "field" }, h("span", {}, label), h("input", attributes), hint && h("small", {}, hint));
}

export function choice(label, attributes) {
  return h("label", { class: "choice" }, h("input", { type: "radio", ...attributes }), h("span", {}, label));
}

/** A button that opens the file chooser. */
export function chooser(label, take, { input = {}, ...attributes } = {}) {
  const files = h("input", { type: "file", hidden: true, ...input });
  files.addEventListener("change", () => {
    if (files.files.length) take([...files.files]);
    files.value = "";
  });
  return [button(label, () => files.click(), attributes), files];
}

export function table(headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((text) => h("th", { scope: "col" }, text)),
    ),
  );
  const cell = (content, n) => h("td", { "data-heading": typeof headings[n] === "string" && headings[n] }, content);
  const body = h(
    "tbody",
    {},
    rows.map((cells) => h("tr", {}, cells.map(cell))),
  );
  return h("div", { class: "table", tabindex: 0 }, h("table", {}, head, body));
}
