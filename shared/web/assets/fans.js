// @ts-check
// The page of `barcast forecast --html`: each series' last bars, with its fan ahead of them.
import { candleLayer, priceChart } from "./candles.js";
import { create, data, element } from "./document.js";
import { fanLayer, makeRoom } from "./forecasts.js";
import { brief, fixed, stamp } from "./format.js";
import { zoomButtons } from "./gestures.js";
import { table } from "./table.js";
import { Timeline } from "./timeline.js";

/**
 * @typedef {Required<import("./forecasts.js").Target>} Target
 * @typedef {object} Drawn
 * @property {string} name
 * @property {number} digits
 * @property {number} bar_seconds
 * @property {import("./candles.js").Candles & {time: number[]}} candles
 * @property {number[]} levels
 * @property {Target[]} targets
 */

/** @param {Drawn} series */
function drawFan({ name, digits, bar_seconds, candles, levels, targets }) {
  const chart = create("div");
  const rows = create("div");
  const buttons = create("div", { className: "buttons" });
  const heading = create("div", { className: "bar" }, create("h2", {}, name), buttons);
  element("fans").append(create("section", {}, heading, chart, rows));

  const timeline = new Timeline(candles.time, bar_seconds);
  const bar = candles.time.length - 1;
  const fan = { bar, close: candles.close[bar], levels, targets };
  const layers = [fanLayer(fan), candleLayer(candles)];
  makeRoom(timeline, fan);
  timeline.show(bar - Math.max(chart.clientWidth / 12, 2 * (timeline.last - bar)), timeline.last);
  priceChart(chart, timeline, { name, digits, height: 380, layers: () => layers });
  zoomButtons(buttons, () => timeline);

  /** @type {import("./table.js").Column<Target>[]} */
  const columns = [
    { title: "Bars ahead", value: (target) => target.horizon },
    { title: "Closes at", value: (target) => stamp(target.time) },
  ];
  levels.forEach((level, i) => {
    const title = `${brief(100 * level)}%`;
    columns.push({ title, value: (target) => target.prices[i], text: (target) => fixed(target.prices[i], digits) });
  });
  table(rows, columns, targets, { pageRows: 24 });
}

/** @type {Drawn[]} */ (data()).forEach(drawFan);
