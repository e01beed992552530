// From the address to the images that it asks for.

import * as address from "./address.js";
import { encoded, Problem } from "./api.js";

// The address names filters as the API does.
export const LISTS = ["tags", "not_tags", "classes", "segments"];
export const SINGLES = ["folder", "taken_from", "taken_to"];
export const NO_EXAMPLE = { like: null, box: null, picture: null, copies: null };
const PAGE = 120;
const MOST_HITS = 7680;
const pictures = new Map();

/** The address of a search by a file. The file itself lasts only as long as the page. */
export function byPicture(file) {
  const token = Math.random().toString(36).slice(2, 10);
  pictures.set(token, file);
  return address.changed({ ...NO_EXAMPLE, view: null, word: null, text: null, picture: token });
}

export class Query {
  constructor(fields) {
    this.text = fields.get("text")?.trim() || undefined;
    this.like = fields.get("like");
    this.box = fields.get("box")?.split(",").map(Number);
    this.hasPicture = fields.has("picture");
    this.picture = pictures.get(fields.get("picture"));
    this.copies = fields.has("copies") || undefined;
    this.cutoff = !fields.has("nearest");
    this.filters = Object.fromEntries([
      ...LISTS.filter((name) => fields.has(name)).map((name) => [name, fields.getAll(name)]),
      ...SINGLES.filter((name) => fields.has(name)).map((name) => [name, fields.get(name)]),
    ]);
    this.hasExample = Boolean(this.like || this.hasPicture);
    this.isSearch = Boolean(this.text || this.hasExample);
    this.isFiltered = Object.keys(this.filters).length > 0;
  }

  /** The next images, and what to pass for those after them, or null at the end. Some may have come before. */
  async page(api, next, signal) {
    if (!this.isSearch) {
      const { images, cursor } = await api.get("images", { ...this.filters, cursor: next, limit: PAGE }, signal);
      return { images, next: cursor };
    }
    const limit = next ?? PAGE; // a search has no cursor, so each asks for more
    const { hits } = await this.#search(api, limit, signal);
    return { images: hits, next: hits.length === limit && limit < MOST_HITS ? 4 * limit : null };
  }

  #search(api, limit, signal) {
    const options = { ...this.filters, text: this.text, copies: this.copies, cutoff: this.cutoff, limit };
    if (!this.hasPicture) {
      return api.post("search", { ...options, image_id: this.like && { id: this.like }, box: this.box }, signal);
    }
    if (!this.picture) throw new Problem(0, "The picture of this search is not kept after a reload. Drop it again.");
    return api.post("search/image", encoded({ ...options, file: this.picture }, new FormData()), signal);
  }
}
