// Charts, on uPlot's axes.

import { colour } from "./colours.js";
import { clamp, h } from "./dom.js";
import { distinctFigures } from "./words.js";

const FONT = '12px system-ui, "Segoe UI", "Liberation Sans", sans-serif';
const MIN_COST = 1e-9;
const MAX_COST = 1e12;

/** A logarithmic axis has ticks without a label, which are null. */
function tickLabels(_, ticks) {
  const labels = distinctFigures(ticks.filter((tick) => tick !== null));
  return ticks.map((tick) => (tick === null ? "" : labels.shift()));
}

const roomForLabel = (_, __, low, high) =>
  Math.max(64, 16 + 8 * distinctFigures([high - (high - low) / 7, high])[0].length);

function axis(label, vertical, grid) {
  const line = { stroke: () => colour("line"), width: 1 };
  const widest = (values) => Math.max(2, ...(values ?? []).map((text) => text.length));
  return {
    label,
    font: FONT,
    labelFont: FONT,
    labelSize: 18,
    gap: 3,
    space: vertical ? 24 : roomForLabel,
    size: vertical ? (_, values) => 12 + 7 * widest(values) : 24,
    stroke: () => colour("muted"),
    grid: { ...line, show: grid },
    ticks: { ...line, size: 4 },
    values: tickLabels,
  };
}

/** `height` is a function of the width. The chart follows its element's size, and the theme. */
function mount(label, height, options, data) {
  const element = h("div.chart", { role: "img", "aria-label": label });
  const plain = {
    width: 300,
    height: height(300),
    legend: { show: false },
    cursor: { show: false },
    padding: [8, 24, 0, 0],
  };
  const chart = new uPlot({ ...plain, ...options }, data, element);
  const fit = () => {
    const width = element.clientWidth;
    if (width && width !== chart.width) chart.setSize({ width, height: height(width) });
  };
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(element);
  addEventListener("theme", () => chart.redraw(false, true));
  return { element, chart };
}

/**
 * Costs, or scores of at most 1, over epochs. Each of `lines` is [colour, dashes].
 * `show` takes the epochs, and then each line's values.
 */
export function curves(label, lines, { logarithmic = false, height = 220, tick } = {}) {
  // uPlot's search for logarithmic ticks never ends unless the range starts at a round number.
  const rounded = (_, low, high) =>
    low === null ? [0.1, 1] : uPlot.rangeLog(Math.min(low, high / 3), high, 10, high > 10 * low);
  const upToOne = (_, low) => (low === null ? [0, 1] : [uPlot.rangeNum(Math.min(low, 0.9), 1, 0.1, true)[0], 1]);
  const options = {
    scales: {
      x: { time: false, range: (chart) => [0, chart.data[0].at(-1) || 1] },
      y: logarithmic ? { distr: 3, range: rounded } : { range: upToOne },
    },
    axes: [axis("epoch", false, true), axis(undefined, true, true)],
    series: [
      {},
      ...lines.map(([name, dash]) => ({
        stroke: () => colour(name),
        width: 2,
        dash,
        spanGaps: true,
        points: { show: false },
      })),
    ],
  };
  if (logarithmic) {
    const onlyLabelled = (chart, ...rest) => chart.axes[1].filter(chart, ...rest);
    options.axes[1].grid.filter = onlyLabelled;
    options.axes[1].ticks.filter = onlyLabelled;
  }
  if (tick) options.axes[1].values = (_, ticks) => ticks.map(tick);
  const { element, chart } = mount(label, () => height, options, [[], ...lines.map(() => [])]);
  const drawable = (values) =>
    logarithmic ? values.map((value) => (value == null ? null : clamp(value, MIN_COST, MAX_COST))) : values;
  return { element, show: (epochs, ...values) => chart.setData([epochs, ...values.map(drawable)]) };
}

/**
 * Axes around a drawing. `draw(context, at, box)` works in CSS pixels, where `at(x, y)` places a point.
 * `onpick(x, y)` gets clicks, in the axes' own units.
 */
export function planeChart(label, draw, { onpick, aspect = 1, tallest = 520 } = {}) {
  let extent = [-1, 1, -1, 1];
  const paint = (chart) => {
    const { ctx, bbox } = chart;
    const box = [bbox.left, bbox.top, bbox.width, bbox.height].map((each) => each / uPlot.pxRatio);
    ctx.save();
    ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
    ctx.beginPath();
    ctx.rect(...box);
    ctx.clip();
    draw(ctx, (x, y) => [box[0] + chart.valToPos(x, "x"), box[1] + chart.valToPos(y, "y")], box);
    ctx.restore();
  };
  const options = {
    scales: { x: { time: false, range: () => extent.slice(0, 2) }, y: { range: () => extent.slice(2) } },
    axes: [axis(" ", false, true), axis(" ", true, true)],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [paint] },
  };
  const { element, chart } = mount(label, (width) => Math.min(tallest, Math.round(width * aspect) - 12), options, [
    [0, 1],
    [0, 1],
  ]);
  chart.over.addEventListener("click", (event) =>
    onpick?.(chart.posToVal(event.offsetX, "x"), chart.posToVal(event.offsetY, "y")),
  );
  const frame = (newExtent, names) => {
    extent = newExtent;
    names.forEach((name, index) => (chart.axes[index].label = name));
    chart.setData([extent.slice(0, 2), extent.slice(2)]);
  };
  return { element, frame, redraw: () => chart.redraw(false) };
}
