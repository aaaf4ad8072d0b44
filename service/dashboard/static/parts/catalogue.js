// Searching for items.
import { get } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLoad, useSettled } from "../lib/loading.js";
import { Badge, Card, SearchBox } from "./basics.js";
import { ItemLink } from "./items.js";
import { Empty, Loaded, NoData } from "./states.js";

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
