// The table of trained versions.
import { dayAndTime, duration, NONE, number } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { Badge } from "./basics.js";
import { Facts } from "./facts.js";

const HEADLINES = { "auto_ndcg@10": "NDCG@10", rmse: "RMSE" };

function Version({ version, activeNumber, onActivate }) {
  const [isOpen, setOpen] = useState(false);
  const { metrics, timings, notes, active, pruned } = version;
  const verb = Number(version.version) < activeNumber ? "Roll back" : "Activate";
  return html`
    <tr>
      <th scope="row">
        <button class="disclosure" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
          v${version.version}
        </button>
      </th>
      <td class="wide-only">${dayAndTime(version.created_at)}</td>
      <td class="figure wide-only">${number(version.events)}</td>
      ${Object.keys(HEADLINES).map((name) => html`<td class="figure">${metrics[name]?.toFixed(4) ?? NONE}</td>`)}
      <td class="figure wide-only">${timings.total ? duration(timings.total) : NONE}</td>
      <td class="figure">
        ${active || pruned
          ? html`<${Badge} tone=${active ? "good" : ""}>${active ? "Active" : "Pruned"}<//>`
          : html`<button aria-label="${verb}: version ${version.version}" onClick=${onActivate}>${verb}</button>`}
      </td>
    </tr>
    ${isOpen && html`
      <tr class="details">
        <td colspan="7">
          ${notes.map((note) => html`<p>${note}</p>`)}
          <${Facts} facts=${[["trained", dayAndTime(version.created_at)], ...Object.entries(metrics)]} />
        </td>
      </tr>`}`;
}

export const Versions = ({ models, active, onActivate }) => html`
  <table>
    <thead>
      <tr>
        <th>Version</th>
        <th class="wide-only">Trained</th>
        <th class="figure wide-only">Events</th>
        ${Object.values(HEADLINES).map((name) => html`<th class="figure">${name}</th>`)}
        <th class="figure wide-only">Took</th>
        <th class="figure">Status</th>
      </tr>
    </thead>
    <tbody>
      ${models.map((version) => html`
        <${Version} key=${version.version} version=${version} activeNumber=${Number(active)}
          onActivate=${() => onActivate(version.version)} />`)}
    </tbody>
  </table>`;
