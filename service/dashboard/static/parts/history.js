// A user's events, a page at a time.
import { get, path } from "../lib/api.js";
import { counted, day, number } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Badge, Card, Rating } from "./basics.js";
import { ItemLink } from "./items.js";
import { Empty, Loaded } from "./states.js";

const PAGE = 10;

async function eventsWithTitles(userId, offset) {
  const { interactions } = await get(path`users/${userId}/interactions`, { limit: PAGE, offset });
  if (!interactions.length) return [];
  const { items } = await get("items", { ids: interactions.map((event) => event.item_id) });
  return interactions.map((event) => ({ ...items.find((item) => item.item_id === event.item_id), ...event }));
}

const Row = ({ event }) => html`
  <li>
    <div class="grow"><${ItemLink} item=${event} /></div>
    ${event.timestamp !== null && html`<span class="small">${day(1000 * event.timestamp)}</span>`}
    ${event.type && html`<${Badge}>${event.type}<//>`}
    ${event.rating !== null && html`<${Rating} text=${number(event.rating, 1)} about="Their rating" />`}
  </li>`;

export function History({ userId, total }) {
  const [offset, setOffset] = useState(0);
  const events = useLoad(() => eventsWithTitles(userId, offset), [offset]);
  return html`
    <${Card} title="History" aside=${total > 0 && counted(total, "event")}>
      <${Loaded} from=${events}>
        ${(page) => page.length
          ? html`<ul class="rows compact">${page.map((event) => html`<${Row} event=${event} />`)}</ul>`
          : html`<${Empty} title="No events"><p>Their first one will change their list at once.</p><//>`}
      <//>
      ${total > PAGE && html`
        <footer>
          <span class="small grow">${offset + 1} to ${Math.min(offset + PAGE, total)}</span>
          <button disabled=${!offset} onClick=${() => setOffset(offset - PAGE)}>Newer</button>
          <button disabled=${offset + PAGE >= total} onClick=${() => setOffset(offset + PAGE)}>Older</button>
        </footer>`}
    <//>`;
}
