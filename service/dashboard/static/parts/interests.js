// A user's strongest attribute values, each of which sets a filter.
import { get, path } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Card } from "./basics.js";
import { Loaded } from "./states.js";

export function Interests({ userId, filter, setFilter }) {
  const found = useLoad(() => get(path`users/${userId}/interests`), []);
  return html`
    <${Card} title="Interests" aside="Choose one to filter by it">
      <${Loaded} from=${found}>
        ${({ interests }) => html`
          <div class="padded chips">
            ${!interests.length && html`<p>None yet. They come from the attributes of liked items.</p>`}
            ${interests.map((interest) => html`
              <button class="chip" title="${counted(interest.items, "liked item")}"
                aria-pressed=${filter === interest.filter}
                onClick=${() => setFilter(filter === interest.filter ? "" : interest.filter)}>
                <small>${interest.attribute}</small><span>${interest.value}</span>
              </button>`)}
          </div>`}
      <//>
    <//>`;
}
