// The page and its id live in the address's fragment, as in #/user?id=42.
import { storeKey } from "./api.js";

export const linkTo = (page, id) => `#/${page}` + (id === undefined ? "" : `?${new URLSearchParams({ id })}`);

/** Takes a key out of the address first, so that it stays out of bookmarks and screenshots. */
export function readAddress() {
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key !== null) {
    history.replaceState(null, "", location.pathname + location.search);
    storeKey(key);
  }
  const [page, query] = location.hash.slice(2).split("?");
  return { page, id: new URLSearchParams(query).get("id") };
}
