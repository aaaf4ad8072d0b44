// What shows in place of content: loading, empty and failed.
import { html } from "../lib/html.js";
import { Card, Command, Icon } from "./basics.js";

export const Empty = ({ icon = "inbox", title, children }) => html`
  <div class="empty">
    <span class="emblem"><${Icon} name=${icon} /></span>
    <strong>${title}</strong>
    ${children}
  </div>`;

export const Failure = ({ error, retry }) => html`
  <div class="failure" role="alert">
    <${Icon} name="info" />
    <span>${error.message}</span>
    ${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
  </div>`;

/** Shows a result of `useLoad`. Its child is a function of the data. */
export function Loaded({ from, children }) {
  const { error, data, busy, reload } = from;
  if (error) return html`<${Failure} error=${error} retry=${![404, 422].includes(error.status) && reload} />`;
  if (data === undefined) {
    return html`<div class="skeleton" role="status" aria-label="Loading" aria-busy="true"><i /><i /><i /></div>`;
  }
  return html`<div class="loaded" aria-busy=${busy}>${children(data)}</div>`;
}

export const NoData = () => html`
  <${Card} title="There is no data yet">
    <ol class="steps">
      <li>
        <p>Import a log of who did what, and a catalogue if you have one. The log needs the
          columns <code>user_id</code> and <code>item_id</code>. CSV, Excel, JSON and Parquet all work.</p>
        <${Command} text="kgrec import interactions.csv items.csv" />
      </li>
      <li>
        <p>Train a model. A server with a worker does this by itself.</p>
        <${Command} text="kgrec train" />
      </li>
    </ol>
    <div class="padded ruled">
      <p>To look around first, run the MovieLens demo on a port of its own.</p>
      <${Command} text="kgrec demo --port 8001" />
    </div>
  <//>`;
