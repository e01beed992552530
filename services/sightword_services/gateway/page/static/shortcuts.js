// Single keys that act, except while a person types.

const TYPING = "input:not([type=checkbox]), select, textarea";

/** A `keydown` listener. Letters are in lower case. An action that returns false leaves the key to the browser. */
export function shortcuts(actions) {
  return (event) => {
    if (event.defaultPrevented || event.altKey || event.target.matches?.(TYPING)) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const action = actions[event.ctrlKey || event.metaKey ? `Control+${key}` : key];
    if (action && action(event) !== false) event.preventDefault();
  };
}

/** For a whole view, while no dialog covers it. */
export function onPage(actions, signal) {
  const listener = shortcuts(actions);
  addEventListener("keydown", (event) => document.querySelector("dialog[open]") || listener(event), { signal });
}
