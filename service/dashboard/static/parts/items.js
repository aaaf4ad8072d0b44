// Lists of items, and searching for them.
import { linkTo } from "../lib/address.js";
import { get } from "../lib/api.js";
import { counted, nameOf } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLoad, useSettled } from "../lib/loading.js";
import { Badge, Card, SearchBox } from "./basics.js";
import { Empty, Loaded, NoData } from "./states.js";

const SOURCES = { personalized: ["accent", "Personalised"], popular: ["", "Popular items"] };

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

/** Shows its children only if there is a catalogue to search. */
export function IfAnyItems({ children }) {
  const found = useLoad(() => get("items", { limit: 1 }), []);
  return html`<${Loaded} from=${found}>${({ total }) => (total ? children : html`<${NoData} />`)}<//>`;
}

export function Catalogue({ limit, trailing }) {
  const [text, setText] = useState("");
  const q = useSettled(text.trim());
  const found = useLoad(() => get("items", { q, limit }), [q]);
  return html`
    <${Card} title="Catalogue" aside=${found.data && counted(found.data.total, "item")}>
      <div class="padded">
        <${SearchBox} label="Search by title or id" onInput=${(event) => setText(event.target.value)} />
      </div>
      <${Loaded} from=${found}>
        ${({ items }) => !items.length
          ? html`<${Empty} icon="search" title="Nothing matches"><p>Try fewer words, or an item's id.</p><//>`
          : html`
            <ul class="rows compact">
              ${items.map((item) => html`
                <li key=${item.item_id}>
                  <div class="grow"><${ItemLink} item=${item} /></div>
                  ${!item.available && html`<${Badge}>Unavailable<//>`}
                  ${trailing(item)}
                </li>`)}
            </ul>`}
      <//>
    <//>`;
}
