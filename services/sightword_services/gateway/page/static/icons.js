// Line icons on a 24-unit square.

const PATHS = {
  add: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  box: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  browse: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  duplicates: "M9 9h11v11H9zM5 15H4V4h11v1",
  left: "M15 5l-7 7 7 7",
  minus: "M6 12h12",
  models: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5",
  no: "M6 6l12 12M18 6L6 18",
  picture: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
  right: "M9 5l7 7-7 7",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0zM15.5 15.5L21 21",
  teach: "M3 6h12l6 6-6 6H3zM7 12l2 2 4-4",
  yes: "M5 12.5l4.5 4.5L19 7",
};
const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

/** The attributes of a control that shows only an icon. */
export function named(label, more = "") {
  return { class: `icon ${more}`, "aria-label": label, title: label };
}
