// What is stored, and how the server is doing.
import { get } from "../lib/api.js";
import { counted, duration, NONE, number, percent } from "../lib/format.js";
import { html, useRef } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Card, Heading } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { Loaded, NoData } from "../parts/states.js";

const DATA_EVERY_MS = 20_000;
const TRAFFIC_EVERY_MS = 2000;
const MOST_POINTS = 150;

const Figure = ({ label, value, about }) => html`
  <div class="figure-tile" role="group" aria-label=${label}>
    <span>${label}</span><b>${value}</b><small>${about}</small>
  </div>`;

function Data({ events, users, items, triples, items_in_graph: covered, model_version, model_age_seconds: age }) {
  if (!events && !items) return html`<${NoData} />`;
  return html`
    <${Card} title="Data and model">
      <div class="figures thirds">
        <${Figure} label="Events" value=${number(events)} about="${number(events / (users || 1), 1)} for each user" />
        <${Figure} label="Users" value=${number(users)} about="with an event or a profile" />
        <${Figure} label="Items" value=${number(items)} about="in the catalogue or an event" />
        <${Figure} label="Triples" value=${number(triples)} about="besides attributes" />
        <${Figure} label="Graph coverage" value=${percent(covered, items)}
          about="${counted(covered, "item")} with facts" />
        <${Figure} label="Model age" value=${model_version ? duration(age) : NONE}
          about=${model_version ? `version ${model_version}` : "nothing is trained yet"} />
      </div>
    <//>`;
}

/** Adds `rates`, each from two readings of one server: a load balancer may pick another replica every time. */
function useTraffic() {
  const { current: seen } = useRef({ readings: new Map(), rates: [] });
  async function read() {
    const now = await get("overview/traffic");
    const before = seen.readings.get(now.server);
    seen.readings.set(now.server, now);
    if (before) {
      const rate = (now.requests - before.requests) / (now.measured_at - before.measured_at);
      seen.rates = [...seen.rates.slice(1 - MOST_POINTS), [Date.now() / 1000, Math.round(10 * rate) / 10]];
    }
    return { ...now, rates: seen.rates };
  }
  return useLoad(read, [], TRAFFIC_EVERY_MS);
}

function Traffic({ requests, server_errors, latency_ms: ms, cache_hits, cache_misses, lists, fallback_lists, rates }) {
  const lookups = cache_hits + cache_misses;
  return html`
    <div class="figures">
      <${Figure} label="Request rate" value=${rates.length ? `${number(rates.at(-1)[1], 1)}/s` : NONE}
        about="${number(requests)} in all, ${number(server_errors)} failed" />
      <${Figure} label="Median latency" value=${requests ? `${number(ms.p50, 1)} ms` : NONE}
        about=${requests ? `95% within ${number(ms.p95, 1)} ms` : "no requests yet"} />
      <${Figure} label="Cache hits" value=${percent(cache_hits, lookups)} about="of ${counted(lookups, "lookup")}" />
      <${Figure} label="Fallback share" value=${percent(fallback_lists, lists)}
        about="of ${counted(lists, "list")} used popularity" />
    </div>
    <div class="charts ruled"><${Chart} label="Requests a second" points=${rates} overTime /></div>`;
}

export function OverviewPage() {
  const data = useLoad(() => get("overview"), [], DATA_EVERY_MS);
  const traffic = useTraffic();
  return html`
    <${Heading} title="Overview" about="What is stored, and how the server is doing." />
    <div class="stack">
      <${Loaded} from=${data}>${(stored) => html`<${Data} ...${stored} />`}<//>
      <${Card} title="Traffic" aside="Since this server started">
        <${Loaded} from=${traffic}>${(reading) => html`<${Traffic} ...${reading} />`}<//>
      <//>
    </div>`;
}
