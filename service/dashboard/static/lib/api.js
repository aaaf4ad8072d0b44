// Calls to the API, with the key that this browser remembers.
const STORED_KEY = "kgrec.key";
const TIMEOUT_MS = 30_000;

export const storedKey = () => localStorage.getItem(STORED_KEY);

export function storeKey(key) {
  if (key) localStorage.setItem(STORED_KEY, key);
  else localStorage.removeItem(STORED_KEY);
  dispatchEvent(new Event("keychange"));
}

/** A template tag that escapes each id: path`items/${id}`. */
export const path = (pieces, ...ids) => String.raw(pieces, ...ids.map(encodeURIComponent));

/** Relative to the page, so that the server can sit under a prefix. An array repeats its parameter. */
export function urlOf(route, query = {}) {
  const url = new URL(route, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== "") url.searchParams.append(name, value);
  }
  return url;
}

export async function call(method, route, { query, body, key = storedKey() } = {}) {
  const reply = await fetch(urlOf(route, query), {
    method,
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The server did not answer.");
  });
  if (reply.ok) return reply.json();
  const { detail } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server answered ${reply.status}.`), { status: reply.status });
}

export const get = (route, query) => call("GET", route, { query });
export const post = (route, body) => call("POST", route, { body });

/** The key is left to the shell, so that the line is safe to share. */
export function curlLine(url) {
  return `curl -H "Authorization: Bearer $(kgrec keys api)" '${url.href.replaceAll("'", "%27")}'`;
}
