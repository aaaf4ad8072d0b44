// One item: its facts, its place in the graph, and the items near it.
import { linkTo } from "../lib/address.js";
import { get, path } from "../lib/api.js";
import { counted, nameOf } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Badge, Card, Heading, Icon } from "../parts/basics.js";
import { Catalogue, IfAnyItems } from "../parts/catalogue.js";
import { Facts, factsOf } from "../parts/facts.js";
import { GraphDrawing } from "../parts/graph.js";
import { RankedList } from "../parts/items.js";
import { Empty, Loaded } from "../parts/states.js";

const SIMILAR = {
  title: "Similar items",
  kind: "alike",
  source: "similar",
  none: "These come from a trained model, for an item with events or attributes.",
};
const TOGETHER = {
  title: "Bought with it",
  kind: "together",
  source: "together",
  none: "These come from events that share an order_id, as of the last training.",
};

/** The API fills a short list with other items, which would mislead under these titles. */
function Related({ id, title, kind, source, none }) {
  const list = useLoad(() => get(path`items/${id}/similar`, { kind, k: 6, explain: true }), []);
  const isOwn = (item) => kind === "alike" || item.reasons[0].text.startsWith("Ordered together");
  return html`
    <${Card} title=${title}>
      <${Loaded} from=${list}>
        ${(reply) => reply.source === source
          ? html`<${RankedList} items=${reply.items.filter(isOwn)} />`
          : html`<${Empty} title="None known"><p>${none}</p><//>`}
      <//>
    <//>`;
}

function Neighbourhood({ id }) {
  const found = useLoad(() => get(path`items/${id}/neighbourhood`), []);
  return html`
    <${Card} title="Neighbourhood" aside="Its rarest shared facts">
      <${Loaded} from=${found}>
        ${(subgraph) => subgraph.edges.length
          ? html`<${GraphDrawing} subgraph=${subgraph} direction="LR" />`
          : html`<${Empty} icon="waypoints" title="Not in the graph"><p>Give it attributes or triples.</p><//>`}
      <//>
    <//>`;
}

function Details({ item }) {
  const { item_id: id, group_id: group } = item;
  const facts = factsOf(item);
  const about = [`Item ${id}`, counted(item.events, "event"), group && `group ${group}`].filter(Boolean).join(" · ");
  const stock = item.available ? html`<${Badge} tone="good">Available<//>` : html`<${Badge}>Unavailable<//>`;
  return html`
    <${Heading} title=${nameOf(item)} about=${about}>
      <a class="button" href=${linkTo("item")}><${Icon} name="search" />Find another</a>
    <//>
    <div class="columns">
      <div class="stack">
        <${Card} title="Facts" aside=${stock}>
          ${facts.length
            ? html`<div class="padded"><${Facts} facts=${facts} /></div>`
            : html`<${Empty} title="No attributes"><p>Import a catalogue to describe it.</p><//>`}
        <//>
        <${Related} id=${id} ...${SIMILAR} />
      </div>
      <div class="stack">
        <${Neighbourhood} id=${id} />
        <${Related} id=${id} ...${TOGETHER} />
      </div>
    </div>`;
}

function KnownItem({ id }) {
  const found = useLoad(() => get(path`items/${id}`), []);
  return html`<${Loaded} from=${found}>${(item) => html`<${Details} item=${item} />`}<//>`;
}

export function ItemPage({ id }) {
  if (id) return html`<${KnownItem} id=${id} />`;
  return html`
    <${Heading} title="Item" about="An item's facts, its place in the graph, and the items near it." />
    <${IfAnyItems}>
      <${Catalogue} limit=${15} trailing=${(item) => html`<span class="small id">${item.item_id}</span>`} />
    <//>`;
}
