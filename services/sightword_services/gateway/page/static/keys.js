// Where the API key is kept: for this tab, or on this device until it signs out.

import * as address from "./address.js";

const NAME = "sightword.key";

export const get = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export function forget() {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}

export function keep(key, lasting) {
  forget();
  (lasting ? localStorage : sessionStorage).setItem(NAME, key);
}

/** Moves the key of a sign-in link out of the address. That key ends with its server, so other tabs may share it. */
export function takeFromLink() {
  const key = address.current().get("key");
  if (key === null) return false;
  history.replaceState(null, "", address.amended({ key: null }));
  keep(key, true);
  return true;
}
