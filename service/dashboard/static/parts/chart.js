// A line chart of one series, drawn by uPlot.
import { number } from "../lib/format.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { useWidth } from "../lib/width.js";

const HEIGHT = 150;
const LEAST_SECONDS = 60;
// These read well on both themes, so a change of theme needs no redrawing.
const LINE = "#7268f0";
const AXIS = { stroke: "#7d8293", font: "11px Inter, sans-serif", ticks: { show: false } };
const GRID = { stroke: "#7d829326", width: 1 };
const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString("en-GB");

/** `points` are [x, y], with x in Unix seconds if `overTime`, and otherwise in steps. */
export function Chart({ label, points, overTime = false }) {
  const holder = useRef();
  const plot = useRef();
  const width = useWidth(holder);
  const [pointed, setPointed] = useState(null);
  const labelOfX = overTime ? clock : (step) => number(step);
  useLayoutEffect(() => {
    const fromZero = { range: (_, least, most) => [0, Math.max(1, 1.1 * most)] };
    const recent = { range: (_, first, last) => [Math.min(first, last - LEAST_SECONDS), last] };
    const options = {
      width: holder.current.clientWidth,
      height: HEIGHT,
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: overTime ? { x: recent, y: fromZero } : { x: { time: false } },
      axes: [
        { ...AXIS, size: 26, space: 80, grid: { show: false }, ...(overTime && { values: (_, x) => x.map(clock) }) },
        { ...AXIS, size: 44, grid: GRID },
      ],
      series: [{}, { stroke: LINE, fill: `${LINE}1c`, width: 2, points: { show: ({ data }) => data[0].length < 2 } }],
      hooks: { setCursor: [({ cursor }) => setPointed(cursor.idx)] },
    };
    plot.current = new uPlot(options, [[], []], holder.current);
    return () => plot.current.destroy();
  }, []);
  useLayoutEffect(() => {
    if (width) plot.current.setSize({ width, height: HEIGHT });
  }, [width]);
  useEffect(() => {
    plot.current.setData([points.map(([x]) => x), points.map(([, y]) => y)]);
  }, [points]);

  const [x, y] = points[pointed] ?? points.at(-1) ?? [];
  return html`
    <figure class="chart">
      <figcaption>
        <span>${label}</span>
        ${x !== undefined && html`<span><b>${number(y, 4)}</b> at ${overTime ? "" : "step "}${labelOfX(x)}</span>`}
      </figcaption>
      <div ref=${holder} />
    </figure>`;
}
