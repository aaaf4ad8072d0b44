// A history made up on the spot. It travels in each request, and the server stores none of it.
import { post } from "../lib/api.js";
import { nameOf } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Card, Heading, Icon, IconButton } from "../parts/basics.js";
import { Catalogue, IfAnyItems } from "../parts/catalogue.js";
import { RankedList, Source } from "../parts/items.js";
import { Loaded } from "../parts/states.js";

const VERDICTS = { like: { icon: "thumbs-up", verb: "Like" }, dislike: { icon: "thumbs-down", verb: "Dislike" } };

let kept = []; // outlives a visit to another page, but not a reload

const Picks = ({ picks, setPicks }) => html`
  <${Card} title="Your picks" aside=${picks.length > 0 && html`<button onClick=${() => setPicks([])}>Clear</button>`}>
    <div class="padded chips">
      ${!picks.length && html`<p>Like an item or two, and the list becomes yours.</p>`}
      ${picks.map((pick) => html`
        <button key=${pick.item_id} class="chip ${pick.type}" aria-label="Remove ${nameOf(pick)}"
          onClick=${() => setPicks(picks.filter((other) => other !== pick))}>
          <${Icon} name=${VERDICTS[pick.type].icon} /><span>${nameOf(pick)}</span><${Icon} name="x" />
        </button>`)}
    </div>
  <//>`;

function Playground() {
  const [picks, setPicks] = useState(kept);
  kept = picks;
  const history = picks.map(({ item_id, type }) => ({ item_id, type }));
  const list = useLoad(() => post("recommendations", { history, explain: true }), [history]);

  function verdictButtons(item) {
    const others = picks.filter((pick) => pick.item_id !== item.item_id);
    const given = picks.find((pick) => pick.item_id === item.item_id)?.type;
    return html`
      <span class="verdicts">
        ${Object.entries(VERDICTS).map(([type, { icon, verb }]) => html`
          <${IconButton} icon=${icon} label="${verb} ${nameOf(item)}" data-verdict=${type}
            aria-pressed=${given === type}
            onClick=${() => setPicks(given === type ? others : [...others, { ...item, type }])} />`)}
      </span>`;
  }
  return html`
    <div class="columns">
      <div class="stack picker">
        <${Catalogue} limit=${8} trailing=${verdictButtons} />
        <${Picks} picks=${picks} setPicks=${setPicks} />
      </div>
      <${Card} title="Recommendations" aside=${html`<span role="status"><${Source} list=${list.data} /></span>`}>
        ${list.data?.model_version === null && html`
          <p class="padded">No model is trained yet, so everyone gets popular items.</p>`}
        <${Loaded} from=${list}>${({ items }) => html`<${RankedList} items=${items} trailing=${verdictButtons} />`}<//>
      <//>
    </div>`;
}

export const TryPage = () => html`
  <${Heading} title="Try it" about="Like and dislike a few items, and watch the list change. Nothing is stored." />
  <${IfAnyItems}><${Playground} /><//>`;
