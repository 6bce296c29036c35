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
 * @typedef {import("./forecasts.js").Target} Target
 * @typedef {import("./candles.js").Layer} Layer
 */

/** How long the console may keep a request for bars, in seconds, while it waits for one to close. */
const wait = 10;
/** Those of a fan's prices. */
const levels = [0.025, 0.16, 0.5, 0.84, 0.975];

export class Market {
  /** @type {Rows<Bar>} */
  bars = new Rows(1500);
  /** @type {Target[]} The forecast from the last bar. */
  fan = [];
  /** Says that the times of a fan are being asked for. */
  asking = false;
  /** @type {{forecasts: Layer[], fan: Layer[], candles: Layer[], account: Layer[]}} In the order of painting. */
  layers = { forecasts: [], fan: [], candles: [], account: [] };
  stopped = new AbortController();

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
    repeat(50, () => this.follow(), this.stopped.signal);
  }

  stop() {
    this.stopped.abort();
  }

  /** When the last bar closed, if there is one. */
  lastClose() {
    const last = this.bars.all.at(-1);
    return last && seconds(last.time) + this.series.bar_seconds;
  }

  async follow() {
    const { bars, series, stopped } = this;
    const query = { series: series.name, from: bars.next, most: bars.most, wait };
    const answer = await get(`${this.path}/bars`, query, stopped.signal);
    if (bars.take(answer, answer.bars)) {
      this.fan = answer.fan;
      this.drawBars();
      if (this.fan.length > 0 && !this.asking) this.timeFan();
    } else if (bars.ended) {
      this.stop();
    }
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

  /** Asks when the bars ahead will close, by the market's hours. That is slower, so no bar waits for it. */
  async timeFan() {
    this.asking = true;
    /** @type {{bar_time: string, horizon: number, target_time: string}[]} A failure leaves the fan without times. */
    const forecasts = await get(`${this.path}/forecast`, { series: this.series.name }).catch(() => []);
    this.asking = false;
    if (forecasts[0]?.bar_time !== this.bars.all.at(-1)?.time) return;
    const opens = new Map(forecasts.map(({ horizon, target_time }) => [horizon, seconds(target_time)]));
    for (const target of this.fan) {
      const time = opens.get(target.horizon);
      if (time !== undefined) target.time = time + this.series.bar_seconds;
    }
    this.placeFan();
    this.timeline.pan(0);
  }

  placeFan() {
    const { fan: targets, bars } = this;
    const bar = bars.all.length - 1;
    this.layers.fan = targets.length > 0 ? [fanLayer({ bar, close: bars.all[bar].close, levels, targets })] : [];
    if (targets.length > 0) makeRoom(this.timeline, targets);
    const timed = targets.filter(({ time }) => time !== undefined);
    element("price").dataset.fan = `${timed.length} of ${targets.length} timed`;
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
