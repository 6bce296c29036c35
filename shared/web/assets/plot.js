// @ts-check
// The frame of every chart: uPlot's axes and lines, under a legend that reads the values at the pointer.
import { create } from "./document.js";
import { brief, decimalsOf, fixed, none } from "./format.js";
import { colour, isPrinting, theme } from "./theme.js";

/**
 * @typedef {import("uplot")} Plot
 * @typedef {ArrayLike<number | null>[]} Columns The first is along the chart, and each other is a line's.
 * @typedef {{label: string, tint: string, format?: (value: number) => string, style?: import("uplot").Series}} Line
 *   A line with no label is left out of the legend.
 * @typedef {{label: string, value?: string, tint?: string}} Reading
 * @typedef {object} Frame
 * @property {string} name says what the chart shows, to someone who cannot see it
 * @property {number} height
 * @property {Columns} columns
 * @property {Line[]} lines
 * @property {(value: number, step: number) => string} [tick] labels the vertical axis
 * @property {(x: number) => string} [where] names a place along the chart
 * @property {(x: number | null) => Reading[]} [read] replaces the legend of the lines
 * @property {import("uplot").Scale} [x]
 * @property {import("uplot").Scale} [y]
 * @property {import("uplot").Axis} [xAxis]
 * @property {(needed: number) => number} [gutter] may widen the vertical axis
 * @property {(u: Plot) => void} [paint] draws more, in the canvas's own pixels
 */

/** The width in pixels that fits a sheet of paper. */
const paperWidth = 700;
export const font = (pixels = 12) => `${pixels}px system-ui, sans-serif`;

/** @type {Map<Element, Plot>} */
const plots = new Map();

/** @param {Element} into */
const widthOf = (into) => (isPrinting() ? Math.min(into.clientWidth, paperWidth) : into.clientWidth);

/** @param {Element} into */
function fit(into) {
  const u = plots.get(into);
  if (u && into.clientWidth > 0) u.setSize({ width: widthOf(into), height: u.height });
}

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (plots.get(target)?.width !== widthOf(target)) requestAnimationFrame(() => fit(target));
  }
});
theme.addEventListener("change", () => plots.forEach((_, into) => fit(into)));

/** @type {(value: number, step: number) => string} */
export const plainTick = (value, step) => fixed(value, decimalsOf(step));
/** @type {(value: number, step: number) => string} */
export const percentTick = (value, step) => `${plainTick(100 * value, 100 * step)}%`;

/**
 * @param {Frame} frame
 * @returns {import("uplot").Axis[]}
 */
function axes({ tick = plainTick, gutter = (needed) => needed, xAxis }) {
  const grid = { stroke: () => colour("grid"), width: 1 };
  const common = { stroke: () => colour("faint"), font: font(), grid, ticks: { show: false }, gap: 6 };
  /** @type {import("uplot").Axis} */
  const vertical = {
    side: 1,
    space: 36,
    values: (_, ticks, __, ___, step) => ticks.map((value) => (value == null ? "" : tick(value, step))),
    size(u, labels) {
      u.ctx.save();
      u.ctx.font = font();
      const widest = Math.max(0, ...(labels ?? []).map((label) => u.ctx.measureText(label).width));
      u.ctx.restore();
      return gutter(Math.ceil(widest) + 14);
    },
  };
  return [
    { ...common, size: 26, ...xAxis },
    { ...common, ...vertical },
  ];
}

/**
 * A line's last value at or before an index.
 * @param {ArrayLike<number | null | undefined>} values
 * @param {number} index
 */
function latest(values, index) {
  while (index > 0 && values[index] == null) index--;
  return values[index];
}

/**
 * @param {Frame} frame
 * @param {Plot} u
 * @returns {Reading[]}
 */
function readLines({ lines, where = brief }, u) {
  const last = Math.max(u.data[0].findLastIndex((x) => x <= (u.scales.x.max ?? Infinity)), 0);
  const readings = lines.map(({ label, tint, format = brief }, line) => {
    const value = latest(u.data[line + 1], u.cursor.idx ?? last);
    return { label, tint, value: value == null ? none : format(value) };
  });
  return [{ label: where(u.data[0][u.cursor.idx ?? last]) }, ...readings.filter(({ label }) => label)];
}

/** @param {Reading} reading */
function legendItem({ label, value, tint }) {
  const item = create("span", {}, label);
  if (value) item.append(" ", create("b", {}, value));
  if (tint) {
    const swatch = create("i");
    swatch.style.background = `var(--${tint})`;
    item.prepend(swatch);
  }
  return item;
}

/**
 * Takes away an element's chart.
 * @param {Element} into
 */
export function erase(into) {
  plots.get(into)?.destroy();
  plots.delete(into);
  resizes.unobserve(into);
  into.replaceChildren();
}

/**
 * Draws into an element, in place of what was there.
 * @param {HTMLElement} into
 * @param {Frame} frame
 */
export function plot(into, frame) {
  erase(into);
  const legend = into.appendChild(create("div", { className: "legend" }));
  into.classList.add("chart");
  into.role = "group";
  into.ariaLabel = frame.name;

  /** @param {Plot} u */
  function showLegend(u) {
    const left = u.cursor.left ?? -1;
    // A legend keeps the lines that it has taken, or the chart would jump to and fro under the pointer.
    if (left >= 0) legend.style.minHeight = `${legend.offsetHeight}px`;
    const pointed = left < 0 ? null : u.posToVal(left, "x");
    if (!frame.read && u.data[0].length === 0) return;
    legend.replaceChildren(...(frame.read?.(pointed) ?? readLines(frame, u)).map(legendItem));
  }

  /** @param {Plot} u */
  function paint(u) {
    u.ctx.save();
    frame.paint?.(u);
    u.ctx.restore();
    showLegend(u);
  }

  const lines = frame.lines.map(({ tint, style }) => ({
    stroke: () => colour(tint),
    width: 1.5,
    points: { show: false },
    ...style,
  }));
  const drawn = new uPlot(
    {
      width: widthOf(into),
      height: frame.height,
      padding: [8, 0, 0, 8],
      legend: { show: false },
      // gestures.js takes the place of uPlot's own zoom.
      cursor: { y: false, points: { show: false }, bind: { mousedown: () => null, dblclick: () => null } },
      scales: { x: { time: false, ...frame.x }, y: { ...frame.y } },
      series: [{}, ...lines],
      axes: axes(frame),
      hooks: { draw: [paint], setCursor: [showLegend] },
    },
    /** @type {import("uplot").AlignedData} */ (frame.columns),
    into,
  );
  plots.set(into, drawn);
  resizes.observe(into);
  return drawn;
}

/**
 * Keeps what is painted next inside the axes.
 * @param {Plot} u
 */
export function clip({ ctx, bbox }) {
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
}

/**
 * The least and the greatest of some values. It is empty where all are NaN.
 * @param {ArrayLike<number>} lows
 * @param {ArrayLike<number>} highs
 * @param {number} first
 * @param {number} end
 */
export function extent(lows, highs, first, end) {
  let low = Infinity;
  let high = -Infinity;
  for (let i = first; i < end; i++) {
    if (lows[i] < low) low = lows[i];
    if (highs[i] > high) high = highs[i];
  }
  return low <= high ? [low, high] : [];
}
