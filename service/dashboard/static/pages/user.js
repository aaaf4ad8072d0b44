// One stored user: what they did, what they get, and why.
import { linkTo } from "../lib/address.js";
import { curlLine, get, path, post, urlOf } from "../lib/api.js";
import { counted, nameOf, textsOf } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLoad, useSettled } from "../lib/loading.js";
import { Card, Command, EntryForm, Heading, IconButton, Rating, SearchBox, Select } from "../parts/basics.js";
import { factsOf } from "../parts/facts.js";
import { History } from "../parts/history.js";
import { Interests } from "../parts/interests.js";
import { RankedList, Source } from "../parts/items.js";
import { Paths } from "../parts/paths.js";
import { Empty, Loaded } from "../parts/states.js";

const MODELS = {
  auto: "Best",
  again: "Again",
  trending: "Trending",
  kdgat: "ML-KDGATMoco",
  "kg-lstm-usercf": "KG-LSTM-UserCF",
  popular: "Popular",
};
const DIVERSITY = { "": "None", 0.3: "Some", 0.7: "Much" };
const NO_RATING_MODEL = 409;

async function listWithRatings(userId, route, query) {
  const list = await get(route, query);
  const pairs = list.items.map(({ item_id }) => ({ item_id }));
  if (!pairs.length) return list;
  const { predictions } = await post("ratings/predict", { user_id: userId, pairs }).catch((error) => {
    if (error.status !== NO_RATING_MODEL) throw error;
    return { predictions: [] };
  });
  return { ...list, items: list.items.map((item, position) => ({ ...item, prediction: predictions[position] })) };
}

const Predicted = ({ rating, interval: [low, high] }) => html`
  <${Rating} text=${rating.toFixed(1)} about="Predicted rating, likely ${low.toFixed(1)} to ${high.toFixed(1)}" />`;

function Profile({ userId, total }) {
  const [filter, setFilter] = useState("");
  const [model, setModel] = useState("auto");
  const [diversity, setDiversity] = useState("");
  const [chosenId, choose] = useState(null);
  const route = path`users/${userId}/recommendations`;
  const query = { k: 10, explain: true, model, diversity, filter: useSettled(filter.trim(), 300) };
  const list = useLoad(() => listWithRatings(userId, route, query), [query]);
  const chosen = list.data?.items.find((item) => item.item_id === chosenId) ?? list.data?.items[0];

  function showPaths(item) {
    choose(item.item_id);
    document.querySelector("[aria-label='Paths in the graph']").scrollIntoView({ block: "nearest" });
  }
  const trailing = (item) => html`
    ${item.prediction && html`<${Predicted} ...${item.prediction} />`}
    <${IconButton} icon="waypoints" label="Show the paths to ${nameOf(item)}" aria-pressed=${item === chosen}
      onClick=${() => showPaths(item)} />`;
  const aside = html`
    ${chosen?.prediction && html`<span class="wide-only">Stars are predicted ratings</span>`}
    <${Source} list=${list.data} />`;
  return html`
    <div class="columns even">
      <${Card} title="Recommendations" aside=${aside}>
        <div class="padded filters">
          <label class="field">Filter
            <input value=${filter} placeholder="genres = Comedy and year >= 1990" spellcheck=${false}
              autocapitalize="off" onInput=${(event) => setFilter(event.target.value)} />
          </label>
          <${Select} label="Model" value=${model} options=${MODELS} onChoose=${setModel} />
          <${Select} label="Diversity" value=${diversity} options=${DIVERSITY} onChoose=${setDiversity} />
        </div>
        <${Loaded} from=${list}>
          ${({ items }) => html`<${RankedList} items=${items} trailing=${trailing} chosenId=${chosen?.item_id} />`}
        <//>
        <footer><${Command} text=${curlLine(urlOf(route, query))} /></footer>
      <//>
      <div class="stack">
        ${chosen && html`<${Paths} userId=${userId} item=${chosen} />`}
        <${Interests} userId=${userId} filter=${filter} setFilter=${setFilter} />
        <${History} userId=${userId} total=${total} />
      </div>
    </div>`;
}

const Lookup = () => html`
  <${EntryForm} onEnter=${(id) => location.assign(linkTo("user", id))}>
    <${SearchBox} label="User id" name="entry" required />
    <button>Look up</button>
  <//>`;

function KnownUser({ id }) {
  const { data: user, error } = useLoad(() => get(path`users/${id}`), []);
  const described = ([name, values]) => `${name}: ${textsOf(values).join(", ")}`;
  const about = user
    ? [counted(user.events, "event"), ...factsOf(user).map(described)].join(" · ")
    : error?.status === 404 ? "Nobody has this id, so this is what a new visitor gets." : "\u00a0";
  return html`
    <${Heading} title=${user?.title || `User ${id}`} about=${about}><${Lookup} /><//>
    <${Profile} userId=${id} total=${user?.events} />`;
}

export function UserPage({ id, caller }) {
  if (id) return html`<${KnownUser} id=${id} />`;
  return html`
    <${Heading} title="User" about="What someone did, what they are recommended, and why." />
    <div class="card">
      <${Empty} icon="user" title="Look up a user">
        <${Lookup} />
        <div class="chips">
          ${caller.example_user_ids.map((example) => html`
            <a class="chip" href=${linkTo("user", example)}><small>user</small><span>${example}</span></a>`)}
        </div>
        ${caller.role !== "admin" && html`<p class="small">With the admin key, some ids are suggested here.</p>`}
      <//>
    </div>`;
}
