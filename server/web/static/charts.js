// Renders uPlot charts that follow the page's color scheme and their container's width.

import { createElement } from "./dom.js";
import { formatCompact, formatPercent } from "./format.js";

const createColorGetter = (name) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const palette = ["hot", "cool", "series-3", "series-4", "series-5"];

const createAxis = (options) => ({
  stroke: createColorGetter("muted"),
  grid: { stroke: createColorGetter("line"), width: 1 },
  ticks: { show: false },
  ...options,
});
const integerTickSteps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 50000];

function renderChart(description, options, data, signal) {
  const element = createElement("div.chart", { role: "img", "aria-label": description });
  let plot;
  const observer = new ResizeObserver(
    ([
      {
        contentRect: { width },
      },
    ]) => {
      if (width === 0 || width === plot?.width) return;
      // Drawing changes the element's height, which a ResizeObserver callback must not do, so it is deferred.
      requestAnimationFrame(() => {
        if (plot) plot.setSize({ width, height: options.height });
        else plot = new uPlot({ width, cursor: { drag: { x: false }, y: false }, ...options }, data, element);
      });
    },
  );
  observer.observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot?.redraw(false), { signal });
  signal.addEventListener("abort", () => observer.disconnect());
  return element;
}

/**
 * Renders a line chart of row shares, with the revision numbers `revisions` on the x axis.
 * Each element of `lines` is {label, shares, dashed}. Aborting `signal` removes the
 * listeners.
 */
export function renderShareChart(revisions, lines, signal) {
  return renderChart(
    "Share of the rows in each revision",
    {
      height: 220,
      scales: { x: { time: false }, y: { range: (_, __, maximum) => [0, Math.min(1, (maximum || 0.01) * 1.1)] } },
      axes: [
        createAxis({ incrs: integerTickSteps, grid: { show: false } }),
        createAxis({ size: 56, values: (_, shares) => shares.map(formatPercent) }),
      ],
      series: [
        { label: "Revision" },
        ...lines.map(({ label, dashed }, i) => ({
          label,
          width: 2,
          dash: dashed ? [6, 4] : undefined,
          stroke: createColorGetter(dashed ? "muted" : palette[i]),
          points: { fill: createColorGetter("card") },
          value: (_, share) => (share === null ? "–" : formatPercent(share)),
        })),
      ],
    },
    [revisions, ...lines.map(({ shares }) => shares)],
    signal,
  );
}

/**
 * Renders a bar chart of `values`, with a y axis scaled to `maximum`. `labels` has the chart's
 * `description`, and the names of its `x` and `y` axes. `colorName` names the CSS color variable.
 * Aborting `signal` removes the listeners.
 */
export function renderBarChart(values, maximum, labels, colorName, signal) {
  return renderChart(
    labels.description,
    {
      height: 190,
      scales: { x: { time: false, range: [-1, values.length] }, y: { range: [0, maximum * 1.05] } },
      axes: [
        createAxis({ incrs: integerTickSteps, grid: { show: false }, size: 30 }),
        createAxis({ size: 50, values: (_, ticks) => ticks.map(formatCompact) }),
      ],
      series: [
        { label: labels.x },
        {
          label: labels.y,
          stroke: createColorGetter(colorName),
          fill: createColorGetter(colorName),
          width: 1,
          points: { show: false },
          paths: uPlot.paths.bars({ size: [0.9, 40, 2] }),
          value: (_, n) => (n === null ? "–" : n.toLocaleString("en")),
        },
      ],
    },
    [values.map((_, index) => index), values],
    signal,
  );
}
