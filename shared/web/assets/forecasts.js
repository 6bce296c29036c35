// @ts-check
// Layers of the price chart that show forecasts: bands at the bars that they were for, and a fan from one bar.
import { percent, stamp } from "./format.js";
import { extent } from "./plot.js";
import { colour } from "./theme.js";

/**
 * @typedef {import("./candles.js").Values} Values
 * @typedef {import("./candles.js").Layer} Layer
 * @typedef {import("./candles.js").Canvas} Canvas
 * @typedef {{lower95: Values, lower68: Values, upper68: Values, upper95: Values}} Bands
 * @typedef {{horizon: number, time?: number, prices: number[]}} Target It has a price for each level.
 * @typedef {{bar: number, close: number, levels: number[], targets: Target[]}} Fan
 */

/**
 * @param {Canvas} canvas
 * @param {Values} lower
 * @param {Values} upper
 */
function paintBand({ ctx, x, y, first, end, stride }, lower, upper) {
  for (let i = first - (first % stride); i < end; i += stride) {
    const [low, high] = extent(lower, upper, i, Math.min(i + stride, lower.length));
    const left = Math.round(x(i));
    if (low !== undefined) ctx.fillRect(left, y(high), Math.round(x(i + stride)) - left, y(low) - y(high));
  }
}

/**
 * @param {Bands} bands
 * @returns {Layer}
 */
export const bandLayer = ({ lower95, lower68, upper68, upper95 }) => ({
  paint(canvas) {
    canvas.ctx.fillStyle = colour("band");
    paintBand(canvas, lower95, upper95);
    paintBand(canvas, lower68, upper68);
  },
  prices: (first, end) => extent(lower95, upper95, first, end),
  read: (bar, price) =>
    upper95[bar] > 0
      ? [{ label: "95% band", tint: "fan", value: `${price(lower95[bar])} to ${price(upper95[bar])}` }]
      : [],
});

/**
 * Levels pair off from the outside in, so the fan is darkest in the middle. A level left over is drawn as a line.
 * @param {Canvas} canvas
 * @param {Fan} fan
 */
function paintFan({ ctx, x, y, pixel }, { bar, close, levels, targets }) {
  const last = targets[targets.length - 1];
  /** @param {number} level */
  const points = (level) => [
    ...targets.map(({ horizon, prices }) => [x(bar + 0.5 + horizon), y(prices[level])]),
    [x(bar + 1.1 + last.horizon), y(last.prices[level])], // It goes on past the last candle, which would hide it.
  ];
  /** @param {number[][]} through */
  function trace(through) {
    ctx.beginPath();
    ctx.moveTo(x(bar + 0.5), y(close));
    for (const [along, up] of through) ctx.lineTo(along, up);
  }
  ctx.fillStyle = colour("fan");
  for (let low = 0, high = levels.length - 1; low < high; low++, high--) {
    trace([...points(low), ...points(high).reverse()]);
    ctx.fill();
  }
  if (levels.length % 2 === 0) return;
  ctx.strokeStyle = colour("blue");
  ctx.lineWidth = 1.5 * pixel;
  trace(points((levels.length - 1) / 2));
  ctx.stroke();
}

/**
 * @param {Fan} fan
 * @returns {Layer}
 */
export const fanLayer = (fan) => ({
  paint: (canvas) => paintFan(canvas, fan),
  prices: (first, end) => (first <= fan.bar && fan.bar < end ? fan.targets.flatMap(({ prices }) => prices) : []),
  read(bar, price) {
    const target = fan.targets.find(({ horizon }) => fan.bar + horizon >= bar);
    if (bar <= fan.bar || !target) return [];
    const when = target.time === undefined ? "" : `, at ${stamp(target.time)}`;
    return [
      { label: `close at horizon ${target.horizon}${when}`, tint: "blue" },
      ...fan.levels.map((level, i) => ({
        label: percent(level, 2).replace(/\.?0+%/, "%"),
        value: price(target.prices[i]),
      })),
    ];
  },
});

/**
 * Makes room on a timeline for a fan from its last bar, and marks the times that it forecasts.
 * @param {import("./timeline.js").Timeline} timeline
 * @param {Fan} fan
 */
export function makeRoom(timeline, { bar, targets }) {
  timeline.last = timeline.times.length + targets[targets.length - 1].horizon + 2;
  timeline.ahead = targets.flatMap(({ horizon, time }) =>
    time === undefined ? [] : [{ position: bar + 0.5 + horizon, time: time - timeline.barSeconds }],
  );
  timeline.endsUnknown = true;
}
