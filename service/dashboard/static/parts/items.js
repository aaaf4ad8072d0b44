// Lists of items.
import { linkTo } from "../lib/address.js";
import { nameOf } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Badge } from "./basics.js";
import { Empty } from "./states.js";

const SOURCES = {
  personalized: ["accent", "Personalised"],
  popular: ["", "Popular items"],
  trending: ["", "Trending items"],
};

export const ItemLink = ({ item }) =>
  html`<a class="title" dir="auto" href=${linkTo("item", item.item_id)}>${nameOf(item)}</a>`;

/** Says what answered a list. */
export function Source({ list }) {
  const [tone, text] = SOURCES[list?.source] ?? [];
  return html`
    ${list?.stale && html`<${Badge} tone="warning">May be out of date<//>`}
    ${text && html`<${Badge} tone=${tone}>${text}<//>`}`;
}

function Reason({ reason: { text, entity } }) {
  if (!entity || !text.endsWith(entity)) return html`<p class="reason">${text}</p>`;
  return html`<p class="reason">${text.slice(0, -entity.length)}<mark>${entity}</mark></p>`;
}

/** `trailing` gives what ends an item's row. */
export function RankedList({ items, trailing, chosenId }) {
  if (!items.length) return html`<${Empty} title="No items are left"><p>None that is available fits.</p><//>`;
  return html`
    <ol class="rows">
      ${items.map((item, position) => html`
        <li key=${item.item_id} class=${item.item_id === chosenId ? "chosen" : null}>
          <span class="rank">${position + 1}</span>
          <div class="grow">
            <${ItemLink} item=${item} />
            ${item.reasons?.length > 0 && html`<${Reason} reason=${item.reasons[0]} />`}
          </div>
          ${trailing?.(item)}
        </li>`)}
    </ol>`;
}
