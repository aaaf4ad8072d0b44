// The small pieces that every page is made of.
import { html, useState } from "../lib/html.js";
import ICONS from "../vendor/lucide.js";

export const Icon = ({ name }) => html`
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    ${ICONS[name].map(([shape, attributes]) => html`<${shape} ...${attributes} />`)}
  </svg>`;

export const Brand = () => html`<span class="brand"><img src="dashboard/logo.svg" alt="" />kgrec</span>`;

export const Heading = ({ title, about, children }) => html`
  <header class="heading">
    <div><h1>${title}</h1><p>${about}</p></div>
    ${children}
  </header>`;

export const Card = ({ title, aside, children }) => html`
  <section class="card" aria-label=${title}>
    <header><h2>${title}</h2>${aside && html`<div class="aside">${aside}</div>`}</header>
    ${children}
  </section>`;

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Rating = ({ text, about }) =>
  html`<span class="rating" title=${about}><${Icon} name="star" />${text}</span>`;

export const IconButton = ({ icon, label, ...rest }) => html`
  <button type="button" class="icon-button" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;

export const SearchBox = ({ label, ...rest }) => html`
  <label class="search">
    <${Icon} name="search" />
    <input type="search" aria-label=${label} placeholder=${label} maxlength="256" autocomplete="off" ...${rest} />
  </label>`;

export const Select = ({ label, value, options, onChoose }) => html`
  <label class="field">${label}
    <select value=${value} onChange=${(event) => onChoose(event.target.value)}>
      ${Object.entries(options).map(([option, text]) => html`<option value=${option}>${text}</option>`)}
    </select>
  </label>`;

/** A form whose only field is named `entry`. */
export function EntryForm({ onEnter, children }) {
  function submit(event) {
    event.preventDefault();
    onEnter(event.target.elements.entry.value);
  }
  return html`<form class="inline" onSubmit=${submit}>${children}</form>`;
}

export function Command({ text }) {
  const [copied, setCopied] = useState(null);
  async function copy(event) {
    // Browsers give no clipboard to a page on plain HTTP, so the line is also selected for copying by hand.
    getSelection().selectAllChildren(event.currentTarget.previousElementSibling);
    if (!isSecureContext) return;
    await navigator.clipboard.writeText(text);
    setCopied(text);
  }
  const isCopied = copied === text;
  return html`
    <div class="command">
      <code>${text}</code>
      <${IconButton} icon=${isCopied ? "check" : "copy"} label=${isCopied ? "Copied" : "Copy"} onClick=${copy} />
    </div>`;
}
