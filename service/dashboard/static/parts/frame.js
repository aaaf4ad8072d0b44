// What surrounds the pages: the navigation.
import { linkTo } from "../lib/address.js";
import { storedKey, storeKey } from "../lib/api.js";
import { html } from "../lib/html.js";
import { switchTheme } from "../lib/theme.js";
import { Brand, Icon } from "./basics.js";

export const Frame = ({ pages, current, role, children }) => html`
  <div class="frame">
    <header class="sidebar">
      <${Brand} />
      <nav aria-label="Pages">
        ${pages.map((page) => html`
          <a href=${linkTo(page.name)} aria-current=${page === current ? "page" : null}>
            <${Icon} name=${page.icon} />${page.title}
          </a>`)}
      </nav>
      <div class="tools">
        <a href="docs"><${Icon} name="book-open" /><span>API reference</span></a>
        <button type="button" onClick=${switchTheme}><${Icon} name="sun-moon" /><span>Switch theme</span></button>
        ${storedKey() && html`
          <button type="button" onClick=${() => storeKey(null)}>
            <${Icon} name="key-round" /><span>Forget ${role === "admin" ? "admin" : "API"} key</span>
          </button>`}
      </div>
    </header>
    <main tabindex="-1">${children}</main>
  </div>`;
