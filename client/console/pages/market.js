// @ts-check
// The live chart of one series: candles as they close, the fan ahead of them, and what the account does there.
import { Rows, get, repeat } from "./api.js";
import { candleLayer, priceChart } from "./candles.js";
import { element } from "./document.js";
import { levelLayer, tradeLayer } from "./fills.js";
import { bandLayer, fanLayer, makeRoom } from "./forecasts.js";
import { seconds } from "./format.js";
import { Timeline } from "./timeline.js";

/**
 * @typedef {{name: string, digits: number, bar_seconds: number}} Series
 * @typedef {{time: string, open: number, high: number, low: number, close: number, bands?: number[]}} Bar
 * @typedef {{bar_time: string, horizon: number, target_time: string, quantiles: Record<string, number>}} Prediction
 * @typedef {import("./candles.js").Layer} Layer
 */

/** How long the console may keep a request for bars, in seconds, while it waits for one to close. */
const wait = 10;
/** Those of a forecast's quantiles. */
const levels = [0.025, 0.16, 0.5, 0.84, 0.975];

export class Market {
  /** @type {Rows<Bar>} */
  bars = new Rows(1500);
  /** @type {Prediction[]} The latest forecast, at each horizon. It comes a moment after its bar. */
  predictions = [];
  /** @type {import("./forecasts.js").Fan | undefined} */
  fan;
  /** @type {{forecasts: Layer[], fan: Layer[], candles: Layer[], account: Layer[]}} In the order of painting. */
  layers = { forecasts: [], fan: [], candles: [], account: [] };
  stopped = new AbortController();
  ended = new AbortController();

  /**
   * @param {string} path of the run in the API
   * @param {Series} series
   * @param {number[]} horizons
   */
  constructor(path, series, horizons) {
    this.path = path;
    this.series = series;
    this.horizons = horizons;
    this.timeline = new Timeline([], series.bar_seconds);
    const layers = () => Object.values(this.layers).flat();
    priceChart(element("price"), this.timeline, { name: series.name, digits: series.digits, height: 400, layers });
    repeat(50, () => this.followBars(), AbortSignal.any([this.stopped.signal, this.ended.signal]));
    repeat(100, () => this.followForecast(), this.stopped.signal);
  }

  stop() {
    this.stopped.abort();
  }

  /** When the last bar closed, if there is one. */
  lastClose() {
    const last = this.bars.all.at(-1);
    return last && seconds(last.time) + this.series.bar_seconds;
  }

  async followBars() {
    const { bars, series, stopped } = this;
    const query = { series: series.name, from: bars.next, most: bars.most, wait };
    const answer = await get(`${this.path}/bars`, query, stopped.signal);
    if (bars.take(answer, answer.bars)) this.drawBars();
    else if (bars.ended) this.ended.abort();
  }

  /** A forecast's times go by the market's hours. Those take longer to find, so no bar waits for its forecast. */
  async followForecast() {
    const last = this.bars.all.at(-1);
    if (!last?.bands || last.time <= (this.predictions[0]?.bar_time ?? "")) return;
    this.predictions = await get(`${this.path}/forecast`, { series: this.series.name }, this.stopped.signal);
    this.placeFan();
    this.timeline.pan(0);
  }

  /** A view that reaches the last bar moves on with the new ones. Any other stays on its own bars. */
  drawBars() {
    const { timeline, bars, horizons } = this;
    const isFirst = timeline.times.length === 0;
    const follows = timeline.until >= timeline.times.length;
    const reach = horizons[horizons.length - 1];
    const width = isFirst ? Math.max(element("price").clientWidth / 9, 3 * reach) : timeline.until - timeline.from;
    const firstInView = timeline.time(timeline.from);

    timeline.times = bars.all.map((bar) => seconds(bar.time));
    timeline.last = bars.all.length + reach + 2;
    timeline.ahead = [];
    /** @param {"open" | "high" | "low" | "close"} name */
    const prices = (name) => bars.all.map((bar) => bar[name]);
    /** @param {number} end */
    const band = (end) => bars.all.map((_, i) => bars.all[i - horizons[0]]?.bands?.[end] ?? NaN);
    this.layers.candles = [
      candleLayer({ open: prices("open"), high: prices("high"), low: prices("low"), close: prices("close") }),
    ];
    this.layers.forecasts = [bandLayer({ lower95: band(0), lower68: band(1), upper68: band(2), upper95: band(3) })];
    this.placeFan();

    const from = follows ? timeline.last - width : timeline.position(firstInView);
    timeline.show(from, from + width);
    element("price").dataset.lastBar = bars.all.at(-1)?.time ?? "";
  }

  placeFan() {
    this.fan = this.latestFan();
    this.layers.fan = this.fan ? [fanLayer(this.fan)] : [];
    // The fan of the bar before stays until the next has come. Its prices would make the legend jump meanwhile.
    if (this.fan && this.fan.bar < this.bars.all.length - 1) delete this.layers.fan[0].read;
    if (this.fan) makeRoom(this.timeline, this.fan);
    element("price").dataset.fanFrom = this.fan ? this.bars.all[this.fan.bar].time : "";
  }

  /** There is none if the last bar has no forecast. */
  latestFan() {
    const { bars, predictions, series } = this;
    const bar = bars.all.findLastIndex(({ time }) => time === predictions[0]?.bar_time);
    if (bar < 0 || !bars.all.at(-1)?.bands) return undefined;
    const targets = predictions.map(({ horizon, target_time, quantiles }) => ({
      horizon,
      time: seconds(target_time) + series.bar_seconds,
      prices: levels.map((level) => quantiles[level]),
    }));
    return { bar, close: bars.all[bar].close, levels, targets };
  }

  /**
   * @param {import("./account.js").Position[]} positions
   * @param {import("./ledger.js").Entry[]} entries
   */
  showAccount(positions, entries) {
    const own = entries.filter(({ series }) => series === this.series.name);
    const held = positions.find(({ series }) => series === this.series.name);
    /** @type {import("./fills.js").Trade[]} */
    const trades = own
      .filter(({ kind }) => kind === "close")
      .map(({ side, open_time = "", open_price = 0, time, price, profit = 0, reason }) => ({
        side: side === "buy" ? 1 : -1,
        opened: seconds(open_time),
        openPrice: open_price,
        closed: seconds(time),
        closePrice: price,
        profit,
        reason,
      }));
    const opening = own.findLast(({ kind }) => kind === "open");
    if (held && opening) {
      trades.push({ side: held.side === "buy" ? 1 : -1, opened: seconds(opening.time), openPrice: opening.price ?? 0 });
    }
    const lines = held && [
      { label: "target", price: held.take_profit, tint: "green" },
      { label: held.side === "buy" ? "bought at" : "sold at", price: held.price, tint: "ink" },
      { label: "stop", price: held.stop_loss, tint: "red" },
    ];
    this.layers.account = [tradeLayer(trades), levelLayer(lines ?? [])];
    this.timeline.pan(0);
  }
}
