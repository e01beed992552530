// Calls to the public API. Routes are relative, so the page also works below a proxy's prefix.

import * as keys from "./keys.js";

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

let writes = 0;
/** Changes whenever this page may have changed the collection. */
export const revision = () => writes;
const ONLY_READS = /\/(search|search\/image|lookup|suggestions)$/;

export function encoded(fields, into = new URLSearchParams()) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) into.append(name, value);
  }
  return into;
}

async function request(method, route, { query, body, signal, headers } = {}) {
  const isJson = body && !(body instanceof FormData);
  const key = keys.get();
  let response;
  try {
    response = await fetch(`v1/${route}${query ? `?${encoded(query)}` : ""}`, {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      headers: { Authorization: `Bearer ${key}`, ...(isJson && { "Content-Type": "application/json" }), ...headers },
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Problem(0, "The server does not answer. Check that it is running, and try again.");
  }
  if (method !== "GET" && !ONLY_READS.test(route)) writes += 1;
  if (response.ok) return response;
  if (response.status === 401 && key === keys.get()) dispatchEvent(new Event("refused"));
  const { detail } = await response.json().catch(() => ({}));
  throw new Problem(response.status, detail ?? `The server answered ${response.status}. Try again in a moment.`);
}

/** The routes below a prefix. */
export function under(prefix) {
  const json = async (...call) => {
    const response = await request(...call);
    return response.status === 204 ? null : response.json();
  };
  return {
    prefix,
    get: (route, query, signal) => json("GET", prefix + route, { query, signal }),
    post: (route, body, signal, headers) => json("POST", prefix + route, { body, signal, headers }),
    delete: (route) => json("DELETE", prefix + route),
    blob: async (route, query, signal) => (await request("GET", prefix + route, { query, signal })).blob(),
  };
}

export const root = under("");

/** As a plain string, an id would first be tried as a ref and as a path. */
export const byId = (ids) => ids.map((id) => ({ id }));
