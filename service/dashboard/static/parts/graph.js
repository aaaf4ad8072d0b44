// Draws a subgraph. dagre places it; the nodes are ordinary links, so that keyboards and screen readers work.
import { linkTo } from "../lib/address.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../lib/html.js";
import { Graph, layout } from "../vendor/dagre.js";

const NODE_HEIGHT = 44;
const GAP = { least: 18, share: 0.1 };

function place({ nodes, edges }, direction, width) {
  const hops = new Map(nodes.map((node) => [node.key, node.hops]));
  const columns = new Set(hops.values()).size;
  const ranksep = Math.max(GAP.least, width * GAP.share * Math.min(1, width / 800));
  const nodeWidth = Math.min(230, (width - ranksep * (columns - 1)) / columns);
  const graph = new Graph().setGraph({ rankdir: direction, nodesep: 8, ranksep }).setDefaultEdgeLabel(() => ({}));
  for (const node of nodes) graph.setNode(node.key, { ...node, width: nodeWidth, height: NODE_HEIGHT });
  for (const { head, relation, tail } of edges) {
    const [near, far] = hops.get(head) <= hops.get(tail) ? [head, tail] : [tail, head];
    if (hops.get(near) < hops.get(far)) graph.setEdge(near, far);
    if (hops.get(near) === 0) graph.node(far).relation ??= relation;
  }
  layout(graph);
  return graph;
}

function curve(...ends) {
  const [left, right] = ends.sort((a, b) => a.x - b.x);
  const [from, to] = [left.x + left.width / 2, right.x - right.width / 2];
  return `M${from},${left.y} C${(from + to) / 2},${left.y} ${(from + to) / 2},${right.y} ${to},${right.y}`;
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
  const [width, setWidth] = useState(0);
  const [pointed, setPointed] = useState(null);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(Math.floor(contentRect.width)));
    observer.observe(holder.current);
    return () => observer.disconnect();
  }, []);
  const graph = useMemo(() => width > 0 && place(subgraph, direction, width), [subgraph, width]);
  return html`
    <div class="graph" ref=${holder}>
      ${graph && html`
        <div style=${{ width: `${graph.graph().width}px`, height: `${graph.graph().height}px` }}>
          <svg aria-hidden="true">
            ${graph.edges().map(({ v, w }) => html`
              <path d=${curve(graph.node(v), graph.node(w))} class=${[v, w].includes(pointed) ? "lit" : ""} />`)}
          </svg>
          ${graph.nodes().map((key) => html`<${Node} key=${key} node=${graph.node(key)} onPoint=${setPointed} />`)}
        </div>`}
    </div>`;
}
