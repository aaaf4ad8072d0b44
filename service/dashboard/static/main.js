// Finds out who is calling, and shows the page that the address names.
import { readAddress } from "./lib/address.js";
import { get } from "./lib/api.js";
import { html, useEffect, useState } from "./lib/html.js";
import { useLoad } from "./lib/loading.js";
import { applyTheme } from "./lib/theme.js";
import { ItemPage } from "./pages/item.js";
import { ModelsPage } from "./pages/models.js";
import { OverviewPage } from "./pages/overview.js";
import { TryPage } from "./pages/try.js";
import { UserPage } from "./pages/user.js";
import { Frame } from "./parts/frame.js";
import { Welcome } from "./parts/key.js";
import { Loaded } from "./parts/states.js";
import { render } from "./vendor/preact.js";

const PAGES = [
  { name: "try", title: "Try it", icon: "sparkles", Page: TryPage },
  { name: "user", title: "User", icon: "user", Page: UserPage },
  { name: "item", title: "Item", icon: "box", Page: ItemPage },
  { name: "models", title: "Models", icon: "layers", Page: ModelsPage },
  { name: "overview", title: "Overview", icon: "gauge", Page: OverviewPage },
];

function App() {
  const [address, setAddress] = useState(readAddress);
  const caller = useLoad(() => get("caller"), []);
  const current = PAGES.find(({ name }) => name === address.page) ?? PAGES[0];
  useEffect(() => {
    addEventListener("keychange", caller.reload);
    addEventListener("hashchange", () => {
      setAddress(readAddress());
      document.querySelector("main")?.focus();
      scrollTo(0, 0);
    });
  }, []);
  useEffect(() => {
    document.title = `${current.title} · kgrec`;
  }, [current]);

  if (caller.error?.status === 401) return html`<${Welcome} />`;
  return html`
    <${Frame} pages=${PAGES} current=${current} role=${caller.data?.role}>
      <${Loaded} from=${caller}>
        ${(known) => html`<${current.Page} key=${address.id} id=${address.id} caller=${known} />`}
      <//>
    <//>`;
}

applyTheme();
render(html`<${App} />`, document.body);
