// Versions and jobs, with the buttons that change them.
import { call, get, path } from "../lib/api.js";
import { html, useState } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Card, Heading, Icon } from "../parts/basics.js";
import { Job } from "../parts/job.js";
import { KeyForm } from "../parts/key.js";
import { Empty, Failure, Loaded } from "../parts/states.js";
import { Versions } from "../parts/versions.js";

const EVERY_MS = 1000;
const HEADING = { title: "Models", about: "Each training makes a version. One of them answers requests." };

function Administration() {
  const state = useLoad(() => Promise.all([get("admin/models"), get("admin/jobs", { limit: 10 })]), [], EVERY_MS);
  const [error, setError] = useState(null);
  const isTraining = state.data?.[1].jobs.some((job) => job.kind === "train" && !job.finished_at);

  async function act(method, route) {
    setError(await call(method, route).then(() => null, (failure) => failure));
    state.reload();
  }
  function activate(version) {
    if (confirm(`Answer every request with version ${version}?`)) act("POST", path`admin/models/${version}/activate`);
  }
  return html`
    <${Heading} ...${HEADING}>
      <button class="primary" disabled=${isTraining} onClick=${() => act("POST", "admin/retrain")}>
        <${Icon} name="refresh-cw" />Retrain
      </button>
    <//>
    ${error && html`<${Failure} error=${error} />`}
    <${Loaded} from=${state}>
      ${([{ models, active, held }, { jobs }]) => html`
        <div class="stack">
          ${jobs.filter((job) => !job.finished_at).reverse().map((job) => html`
            <${Job} key=${job.id} job=${job} onCancel=${() => act("DELETE", path`admin/jobs/${job.id}`)} />`)}
          <${Card} title="Versions" aside="Measured on held-out events">
            ${held && html`
              <p class="padded">Rolled back: nothing retrains by itself until you retrain or activate the newest.</p>`}
            ${models.length
              ? html`<${Versions} models=${models} active=${active} onActivate=${activate} />`
              : html`<${Empty} icon="layers" title="Nothing is trained yet"><p>Import data, then retrain.</p><//>`}
          <//>
          ${jobs[0]?.finished_at && html`<${Job} key=${jobs[0].id} job=${jobs[0]} />`}
        </div>`}
    <//>`;
}

export function ModelsPage({ caller }) {
  if (caller.role === "admin") return html`<${Administration} />`;
  return html`
    <${Heading} ...${HEADING} />
    <div class="card">
      <${Empty} icon="lock" title="This page needs the admin key">
        <p>The API key cannot see or change models.</p>
        <${KeyForm} needsAdmin />
      <//>
    </div>`;
}
