// The graph paths from a user's history to one item of their list.
import { post } from "../lib/api.js";
import { nameOf } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Card } from "./basics.js";
import { GraphDrawing } from "./graph.js";
import { Empty, Loaded } from "./states.js";

export function Paths({ userId, item }) {
  const paths = useLoad(() => post("paths", { user_id: userId, item_id: item.item_id }), [userId, item.item_id]);
  return html`
    <${Card} title="Paths in the graph" aside=${`From the history to ${nameOf(item)}`}>
      <${Loaded} from=${paths}>
        ${(subgraph) => subgraph.edges.length
          ? html`<${GraphDrawing} subgraph=${subgraph} direction="RL" />`
          : html`
            <${Empty} icon="waypoints" title="No shared facts">
              <p>No attribute or triple joins this item to what they liked.</p>
            <//>`}
      <//>
    <//>`;
}
