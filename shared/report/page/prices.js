// @ts-check
// A report's chart of one series, with its trades and perhaps one of them chosen.
import { candleLayer, priceChart } from "./candles.js";
import { create, element } from "./document.js";
import { barsOf, levelLayer, tradeLayer } from "./fills.js";
import { bandLayer, fanLayer } from "./forecasts.js";
import { fixed } from "./format.js";
import { extent } from "./plot.js";
import { colour } from "./theme.js";
import { Timeline } from "./timeline.js";
import { unpackCandles, unpackComingBars } from "./unpack.js";

/**
 * @typedef {import("./unpack.js").Chart} Chart
 * @typedef {import("./unpack.js").Trade} Trade
 * @typedef {import("./candles.js").Layer} Layer
 */

/**
 * A network's forecasts of whole bars, as hollow candles. They are drawn only where they have room.
 * @param {import("./candles.js").Candles} coming
 * @returns {Layer}
 */
const comingLayer = ({ open, high, low, close }) => ({
  paint({ ctx, x, y, pixel, first, end }) {
    if (x(1) - x(0) < 4 * pixel) return;
    ctx.strokeStyle = colour("purple");
    ctx.lineWidth = pixel;
    ctx.beginPath();
    for (let i = first; i < end; i++) {
      ctx.rect(x(i + 0.05), y(open[i]), x(0.9) - x(0), y(close[i]) - y(open[i]));
      ctx.moveTo(x(i + 0.75), y(high[i]));
      ctx.lineTo(x(i + 0.75), y(Math.max(open[i], close[i])));
      ctx.moveTo(x(i + 0.75), y(low[i]));
      ctx.lineTo(x(i + 0.75), y(Math.min(open[i], close[i])));
    }
    ctx.stroke();
  },
  prices: (first, end) => (end - first < 300 ? extent(low, high, first, end) : []),
  read: (bar, price) => (close[bar] > 0 ? [{ label: "forecast close", tint: "purple", value: price(close[bar]) }] : []),
});

/**
 * A line through the closes, for a run that kept nothing else.
 * @param {Float64Array} close
 * @returns {Layer}
 */
const closeLayer = (close) => ({
  paint({ ctx, x, y, pixel, first, end }) {
    ctx.strokeStyle = colour("price");
    ctx.lineWidth = pixel;
    ctx.beginPath();
    for (let i = first; i < end; i++) ctx.lineTo(x(i + 0.5), y(close[i]));
    ctx.stroke();
  },
  prices: (first, end) => extent(close, close, first, end),
  read: (bar, price) => (close[bar] > 0 ? [{ label: "close", value: price(close[bar]) }] : []),
});

/**
 * The layers of a chosen trade, behind the candles and over them.
 * @param {Timeline} timeline
 * @param {Trade} trade
 * @param {number} horizon that of its forecast, in candles
 */
function chosenLayers(timeline, trade, horizon) {
  const [entry] = barsOf(timeline, trade);
  const fan = fanLayer({
    bar: entry - 1,
    close: trade.forecastFrom,
    levels: [0.023, 0.159, 0.5, 0.841, 0.977],
    targets: [{ horizon, prices: trade.forecast }],
  });
  const levels = levelLayer([
    { label: "target", price: trade.target, tint: "green", from: entry },
    { label: "entry", price: trade.openPrice, tint: "ink", from: entry },
    { label: "exit", price: trade.closePrice, tint: trade.profit >= 0 ? "blue" : "orange", from: entry },
    { label: "stop", price: trade.stop, tint: "red", from: entry },
  ]);
  return { behind: trade.forecastFrom > 0 ? [fan] : [], over: [levels, tradeLayer([trade], undefined, 7)] };
}

/** @type {(marked: number, inView: number) => void} */
function tellMarked(marked, inView) {
  const text = ` Of the ${fixed(inView, 0)} trades in view, ${marked} are marked. Zoom in for all.`;
  element("thinned").dataset.trades = marked < inView ? text : "";
}

/**
 * The candles to show: the single bars around a chosen trade where the chart has them, and else all its own.
 * @param {Chart} chart
 * @param {Trade} [chosen]
 */
async function candlesFor(chart, chosen) {
  if (chosen && chart.details) {
    const details = await unpackCandles(chart.details, chart.digits);
    const holds = (/** @type {number} */ time) =>
      details.times.some((opened) => opened <= time && time <= opened + chart.bar_seconds);
    const note = "These are the single bars around the largest trades. The bars between those are left out.";
    if (holds(chosen.opened) && holds(chosen.closed)) return { candles: details, every: 1, note };
  }
  const note = chart.every > 1 ? `Each candle stands for ${chart.every} bars.` : "";
  return { candles: await unpackCandles(chart.candles, chart.digits), every: chart.every, note };
}

/**
 * Reads a series, and gives its timeline with the function that draws it.
 * @param {Chart} chart
 * @param {Trade[]} trades
 * @param {Trade | undefined} chosen
 * @param {number} horizon that is traded
 */
export async function loadPrices(chart, trades, chosen, horizon) {
  const { candles, every, note } = await candlesFor(chart, chosen);
  const timeline = new Timeline(candles.times, every * chart.bar_seconds);
  const coming = chart.coming_bars ? [comingLayer(await unpackComingBars(chart, timeline))] : [];
  const showsComing = /** @type {HTMLInputElement} */ (element("coming"));
  const prices = Number.isNaN(candles.open[0]) ? closeLayer(candles.close) : candleLayer(candles);
  const others = tradeLayer(trades, tellMarked);
  const own = chosen && chosenLayers(timeline, chosen, horizon / every);

  const layers = () => [
    ...(own?.behind ?? [bandLayer(candles)]),
    ...(showsComing.checked ? coming : []),
    prices,
    ...(own?.over ?? [others]),
  ];

  function draw() {
    element("thinned").textContent = note;
    element("thinned").dataset.trades = "";
    element("coming-choice").hidden = coming.length === 0;
    element("coming-note").hidden = coming.length === 0;
    showsComing.onchange = () => timeline.pan(0);
    priceChart(element("price"), timeline, { name: chart.name, digits: chart.digits, height: 380, layers });
    if (!chosen) return;
    const [entry, exit] = barsOf(timeline, chosen);
    if (exit < 0 || entry >= timeline.times.length) {
      element("trade").append(create("p", { className: "warning" }, "The bars that were given do not cover it."));
      return;
    }
    const margin = Math.max(element("price").clientWidth / 80, (exit - entry) / 2, 8);
    timeline.show(entry - margin, Math.max(exit, entry + horizon / every) + 1.5 * margin);
  }

  return { timeline, draw };
}
