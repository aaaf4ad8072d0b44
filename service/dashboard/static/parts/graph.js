// Draws a subgraph. dagre places it; the nodes are ordinary links, so that keyboards and screen readers work.
import { linkTo } from "../lib/address.js";
import { html, useMemo, useRef, useState } from "../lib/html.js";
import { useWidth } from "../lib/width.js";
import { Graph, layout } from "../vendor/dagre.js";

const NODE_HEIGHT = 44;
const WIDEST_NODE = 230;
const GAP = { least: 18, share: 0.1 };

/** The column of each node. An item that is joined both directly and through a fact goes beyond that fact. */
function columnsOf({ nodes, edges }) {
  const columns = new Map(nodes.map((node) => [node.key, node.hops]));
  const items = new Set(nodes.filter((node) => node.kind === "item").map((node) => node.key));
  for (const { head, tail } of edges) {
    const [item, other] = items.has(head) ? [head, tail] : [tail, head];
    if (!items.has(other) && columns.get(item) === 1) columns.set(item, 2);
  }
  return columns;
}

function place(subgraph, direction, width) {
  const columns = columnsOf(subgraph);
  const count = new Set(columns.values()).size;
  const ranksep = Math.max(GAP.least, width * GAP.share * Math.min(1, width / 800));
  const nodeWidth = Math.min(WIDEST_NODE, (width - ranksep * (count - 1)) / count);
  const graph = new Graph().setGraph({ rankdir: direction, nodesep: 8, edgesep: 6, ranksep });
  for (const node of subgraph.nodes) graph.setNode(node.key, { ...node, width: nodeWidth, height: NODE_HEIGHT });
  for (const { head, relation, tail } of subgraph.edges) {
    const [near, far] = [head, tail].sort((a, b) => columns.get(a) - columns.get(b));
    if (columns.get(near) < columns.get(far)) graph.setEdge(near, far, {});
    if (columns.get(near) === 0) graph.node(far).relation ??= near === head ? relation : `${relation} (inverse)`;
  }
  layout(graph);
  return graph;
}

/** An edge that skips a column runs level through the gap that dagre left for it. */
function curve(graph, edge) {
  const { points } = graph.edge(edge);
  const gaps = points.length > 3 ? [points[points.length >> 1]] : [];
  const stops = [graph.node(edge.v), ...gaps, graph.node(edge.w)].sort((a, b) => a.x - b.x);
  const half = stops[0].width / 2;
  const bends = stops.slice(1).map((next, index) => {
    const last = stops[index];
    const middle = (last.x + next.x) / 2;
    return `H${last.x + half} C${middle},${last.y} ${middle},${next.y} ${next.x - half},${next.y}`;
  });
  return `M${stops[0].x + half},${stops[0].y} ${bends.join(" ")}`;
}

function Node({ node, onPoint }) {
  const { x, y, width, height, relation } = node;
  const isItem = node.kind === "item";
  const caption = relation?.split(/[./#]/).at(-1).replaceAll("_", " ");
  return html`
    <${isItem ? "a" : "div"}
      class="node ${node.kind} ${node.hops ? "" : "centre"}"
      href=${isItem ? linkTo("item", node.id) : null}
      title=${relation ? `${relation}: ${node.label}` : node.label}
      style=${{ left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` }}
      onPointerEnter=${() => onPoint(node.key)} onPointerLeave=${() => onPoint(null)}
      onFocus=${() => onPoint(node.key)} onBlur=${() => onPoint(null)}>
      ${caption && html`<small>${caption}</small>`}<span dir="auto">${node.label}</span>
    <//>`;
}

/** `direction` is LR for edges that fan out from the item, and RL for paths that lead to it. */
export function GraphDrawing({ subgraph, direction }) {
  const holder = useRef();
  const width = useWidth(holder);
  const [pointed, setPointed] = useState(null);
  const graph = useMemo(() => width > 0 && place(subgraph, direction, width), [subgraph, width]);
  return html`
    <div class="graph" ref=${holder}>
      ${graph && html`
        <div style=${{ width: `${graph.graph().width}px`, height: `${graph.graph().height}px` }}>
          <svg aria-hidden="true">
            ${graph.edges().map((edge) => html`
              <path d=${curve(graph, edge)} class=${[edge.v, edge.w].includes(pointed) ? "lit" : ""} />`)}
          </svg>
          ${graph.nodes().map((key) => html`<${Node} key=${key} node=${graph.node(key)} onPoint=${setPointed} />`)}
        </div>`}
    </div>`;
}
