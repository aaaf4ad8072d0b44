// Asks for a key.
import { call, storeKey } from "../lib/api.js";
import { html, useState } from "../lib/html.js";
import { Brand, Command, EntryForm } from "./basics.js";
import { Failure } from "./states.js";

const KEY = /^[ -~]+$/; // what a header can hold

export function KeyForm({ needsAdmin = false }) {
  const [error, setError] = useState(null);
  const label = needsAdmin ? "Admin key" : "Key";
  async function enter(key) {
    try {
      if (!KEY.test(key)) throw new Error("That key is wrong.");
      const { role } = await call("GET", "caller", { key });
      if (needsAdmin && role !== "admin") throw new Error("That is not the admin key.");
      storeKey(key);
    } catch (failure) {
      setError(failure.status === 401 ? new Error("That key is wrong.") : failure);
    }
  }
  return html`
    <div class="key-form">
      <${Command} text="kgrec keys admin" />
      <${EntryForm} onEnter=${(key) => enter(key.trim())}>
        <input name="entry" type="password" aria-label=${label} placeholder=${label}
          autocomplete="current-password" required autofocus />
        <button class="primary">Continue</button>
      <//>
      ${error && html`<${Failure} error=${error} />`}
    </div>`;
}

export const Welcome = () => html`
  <main class="welcome">
    <div class="card">
      <${Brand} />
      <h1>Enter a key</h1>
      <p>Run this where kgrec is installed, and paste what it prints. This browser will remember it.</p>
      <${KeyForm} />
      <p class="small">The API key works too, for every page but Models.</p>
    </div>
  </main>`;
