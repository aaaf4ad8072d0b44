// A job's progress and its curves.
import { dayAndTime, duration } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Badge, Card } from "./basics.js";
import { Chart } from "./chart.js";
import { Failure } from "./states.js";

const TONES = { queued: "warning", running: "accent", succeeded: "good", failed: "bad", cancelled: "" };

function Progress({ job }) {
  if (job.state === "queued") return html`<p>Waiting for a worker. If none runs, start <code>kgrec worker</code>.</p>`;
  const left = job.seconds_left ? `, ${duration(job.seconds_left)} left in this stage` : "";
  return html`
    <p class="spread"><b>${job.stage ?? "Starting"}</b><span>${Math.round(100 * job.progress)}%${left}</span></p>
    <progress value=${job.progress} aria-label="Progress of this stage" />`;
}

export function Job({ job, onCancel }) {
  const curves = Object.entries(job.curves);
  const aside = html`
    <${Badge} tone=${TONES[job.state]}>${job.state}<//>
    ${!job.finished_at && html`<button onClick=${onCancel}>Cancel</button>`}`;
  return html`
    <${Card} title=${`${job.kind === "train" ? "Training" : "Import"} job ${job.id}`} aside=${aside}>
      <div class="padded">
        ${job.finished_at
          ? html`<p>Ended ${dayAndTime(job.finished_at)}. Trigger: ${job.trigger}.</p>`
          : html`<${Progress} job=${job} />`}
      </div>
      ${job.error && html`<${Failure} error=${new Error(job.error)} />`}
      ${curves.length > 0 && html`
        <div class="charts">
          ${curves.map(([name, points]) => html`<${Chart} key=${name} label=${name} points=${points} />`)}
        </div>`}
    <//>`;
}
