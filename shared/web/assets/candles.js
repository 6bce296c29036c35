// @ts-check
// The chart of prices. Layers add what is drawn behind the candles and over them.
import { decimalsOf, fixed, stamp } from "./format.js";
import { clip, extent } from "./plot.js";
import { colour } from "./theme.js";
import { timePlot } from "./timeplot.js";

/**
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {import("./plot.js").Reading} Reading
 * @typedef {ArrayLike<number>} Values One for each bar of the timeline, and NaN where there is none.
 * @typedef {{open: Values, high: Values, low: Values, close: Values}} Candles
 * @typedef {object} Canvas What a layer paints on. Its lengths are in the canvas's own pixels.
 * @property {CanvasRenderingContext2D} ctx
 * @property {{left: number, top: number, width: number, height: number}} box
 * @property {number} pixel the length of a pixel of the page
 * @property {(position: number) => number} x
 * @property {(price: number) => number} y
 * @property {(price: number) => string} price
 * @property {Timeline} timeline
 * @property {number} first the first bar in view
 * @property {number} end the bar after the last in view
 * @property {number} stride how many bars share a column, since they are narrower than a pixel
 * @typedef {object} Layer
 * @property {(canvas: Canvas) => void} paint
 * @property {(first: number, end: number) => number[]} [prices] those that must fit while these bars are in view
 * @property {(bar: number, price: (price: number) => string) => Reading[]} [read]
 */

/**
 * @param {Canvas} canvas
 * @param {Candles} candles
 */
function paintCandles({ ctx, x, y, pixel, first, end, stride }, { open, high, low, close }) {
  const room = x(stride) - x(0);
  const wick = Math.max(Math.round(pixel), 1);
  const flank = Math.min(Math.floor((0.72 * room - wick) / 2), Math.round(9 * pixel));
  for (let i = first - (first % stride); i < end; i += stride) {
    const next = Math.min(i + stride, close.length);
    const [lowest, highest] = extent(low, high, i, next);
    const left = Math.round(x((i + next) / 2) - wick / 2);
    ctx.fillStyle = colour(close[next - 1] >= open[i] ? "up" : "down");
    if (room < 2.5 * pixel) {
      // Candles this narrow would only be a blur of two colours, so the ranges join into one line.
      const before = close[Math.max(i - 1, 0)];
      const top = y(Math.max(highest, before));
      ctx.fillStyle = colour("price");
      ctx.fillRect(left, top, Math.ceil(room), Math.max(y(Math.min(lowest, before)) - top, wick));
      continue;
    }
    ctx.fillRect(left, y(highest), wick, Math.max(y(lowest) - y(highest), wick));
    const top = Math.round(y(Math.max(open[i], close[next - 1])));
    const bottom = Math.round(y(Math.min(open[i], close[next - 1])));
    ctx.fillRect(left - Math.max(flank, 0), top, wick + 2 * Math.max(flank, 0), Math.max(bottom - top, wick));
  }
}

/**
 * @param {Candles} candles
 * @returns {Layer}
 */
export const candleLayer = (candles) => ({
  paint: (canvas) => paintCandles(canvas, candles),
  prices: (first, end) => extent(candles.low, candles.high, first, end),
  read: (bar, price) =>
    /** @type {const} */ (["open", "high", "low", "close"])
      .filter((name) => candles[name][bar] > 0)
      .map((name) => ({ label: name, value: price(candles[name][bar]) })),
});

/**
 * @param {HTMLElement} into
 * @param {Timeline} timeline
 * @param {{name: string, digits: number, height: number, layers: () => Layer[]}} chart
 *   Its layers are painted in order, and asked for again at each change of the timeline.
 */
export function priceChart(into, timeline, { name, digits, height, layers }) {
  /** @param {number} value */
  const price = (value) => fixed(value, digits);
  const isEmpty = () => timeline.times.length === 0;
  const firstInView = () => Math.max(Math.floor(timeline.from), 0);
  const endOfView = () => Math.max(Math.min(Math.ceil(timeline.until), timeline.times.length), 0);

  /** @returns {[number, number]} */
  function range() {
    const prices = layers().flatMap((layer) => layer.prices?.(firstInView(), endOfView()) ?? []);
    const [low = 0, high = 1] = extent(prices, prices, 0, prices.length);
    const margin = Math.max(0.07 * (high - low), 2 * 10 ** -digits);
    return [low - margin, high + margin];
  }

  /** @param {import("uplot")} u */
  function paint(u) {
    /** @type {Canvas} */
    const canvas = {
      ctx: u.ctx,
      box: u.bbox,
      pixel: uPlot.pxRatio,
      x: (position) => u.valToPos(position, "x", true),
      y: (value) => u.valToPos(value, "y", true),
      price,
      timeline,
      first: firstInView(),
      end: endOfView(),
      stride: Math.max(Math.ceil((timeline.until - timeline.from) / u.bbox.width), 1),
    };
    clip(u);
    for (const layer of layers()) {
      u.ctx.save();
      layer.paint(canvas);
      u.ctx.restore();
    }
  }

  /** @param {number | null} pointed */
  function read(pointed) {
    if (isEmpty()) return [{ label: `There is no bar of ${name} to show yet.` }];
    const bar = Math.max(pointed === null ? endOfView() - 1 : Math.floor(pointed), 0);
    const readings = layers().toReversed().flatMap((layer) => layer.read?.(bar, price) ?? []);
    const opened = timeline.times[bar];
    return [{ label: name, value: opened === undefined ? "" : stamp(opened) }, ...readings];
  }

  timePlot(into, timeline, {
    name: `Prices of ${name}`,
    height,
    columns: [
      [0, 1],
      [0, 0],
    ],
    lines: [{ label: "", tint: "ink", style: { paths: () => null } }],
    y: { range },
    tick: (value, step) => (value < 0 || isEmpty() ? "" : fixed(value, decimalsOf(step))),
    paint,
    read,
  });
}
