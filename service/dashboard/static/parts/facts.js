// The attributes and metadata of an item or a user.
import { textsOf } from "../lib/format.js";
import { html } from "../lib/html.js";

export const factsOf = ({ attributes, metadata }) => [...Object.entries(attributes), ...Object.entries(metadata)];

export const Facts = ({ facts }) => html`
  <dl class="facts">
    ${facts.map(([name, values]) => html`
      <dt>${name}</dt>
      <dd>${textsOf(values).map((text) => html`<span class="chip" dir="auto">${text}</span>`)}</dd>`)}
  </dl>`;
