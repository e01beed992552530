// The address holds all that is shown. It is in the fragment, which reaches no server and no log.

export const current = () => new URLSearchParams(location.hash.slice(1));

/** The current address with some fields changed, and no image open. Null and empty values remove their fields. */
export function changed(fields = {}, from = current()) {
  for (const [name, values] of Object.entries({ image: null, ...fields })) {
    from.delete(name);
    for (const value of [values].flat()) if (value) from.append(name, value);
  }
  return `#${from}`;
}

/** As `changed`, and an open image stays open. */
export const amended = (fields) => changed({ image: current().get("image"), ...fields });

/** An address in the same collection that keeps nothing else. */
export function fresh(fields = {}) {
  return changed({ collection: current().get("collection"), ...fields }, new URLSearchParams());
}

export function go(address) {
  if (address === location.hash) refresh();
  else location.hash = address;
}

/** As `go`, without a step for Back. */
export function replace(address) {
  history.replaceState(history.state, "", address);
  dispatchEvent(new Event("hashchange"));
}

export function refresh() {
  dispatchEvent(new Event("refresh"));
}
