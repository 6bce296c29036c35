// @ts-check
// How well one series' forecasts were calibrated, and what a Gaussian process settled on.
import { element } from "./document.js";
import { brief, percent } from "./format.js";
import { erase, percentTick, plot } from "./plot.js";
import { colour } from "./theme.js";
import { positions, timePlot } from "./timeplot.js";

/**
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {import("./unpack.js").Chart} Chart
 */

/**
 * Draws the chart's stretches, if it has enough of them.
 * @param {string} id
 * @param {Timeline} timeline
 * @param {Chart} chart
 * @param {Omit<import("./plot.js").Frame, "height">} frame whose columns lack the first
 */
function drawStretches(id, timeline, chart, frame) {
  const times = chart.stretches.map(({ time }) => time);
  if (times.length < 2) {
    erase(element(id));
    element(id).textContent = "There are too few forecasts to draw.";
    return;
  }
  timePlot(element(id), timeline, { ...frame, height: 240, columns: [positions(timeline, times), ...frame.columns] });
}

/**
 * @param {Timeline} timeline
 * @param {Chart} chart
 */
export function drawCoverage(timeline, chart) {
  const claim = { label: "", tint: "faint", style: { dash: [4, 4], width: 1 } };
  drawStretches("coverage", timeline, chart, {
    name: `Coverage of ${chart.name}`,
    columns: [
      ...[0, 1, 2, 3].map((i) => chart.stretches.map(({ coverage }) => coverage[i])),
      ...[0.6827, 0.9545].map((level) => chart.stretches.map(() => level)),
    ],
    lines: [
      { label: "68%", tint: "blue", format: percent },
      { label: "95%", tint: "green", format: percent },
      { label: "raw 68%", tint: "orange", format: percent, style: { width: 1 } },
      { label: "raw 95%", tint: "purple", format: percent, style: { width: 1 } },
      claim,
      claim,
    ],
    tick: percentTick,
    y: { range: (_, least) => [Math.min(least - 0.03, 0.6), 1] },
  });
}

/**
 * @param {Timeline} timeline
 * @param {Chart} chart
 */
export function drawFit(timeline, chart) {
  drawStretches("fit", timeline, chart, {
    name: `Hyperparameters of ${chart.name}`,
    columns: [0, 1, 2].map((i) => chart.stretches.map(({ fit }) => Math.log10(fit[i]))),
    lines: [
      ["length scale", "blue"],
      ["signal variance", "green"],
      ["noise variance", "orange"],
    ].map(([label, tint]) => ({ label, tint, format: (power) => brief(10 ** power) })),
    tick: (power) => `${+(10 ** power).toPrecision(2)}`,
  });
}

/**
 * @param {Chart} chart
 * @param {number[][]} histograms the calibrated one, and the raw one
 */
export function drawPIT(chart, histograms) {
  const shares = histograms.map((counts) => counts.map((count) => count / (counts.reduce((a, b) => a + b) || 1)));
  /** @type {(label: string, tint: string, align: -1 | 1) => import("./plot.js").Line} */
  const bars = (label, tint, align) => ({
    label,
    tint,
    format: percent,
    style: { fill: () => colour(tint), width: 0, paths: uPlot.paths.bars?.({ size: [0.4], align }) },
  });
  plot(element("pit"), {
    name: `PIT histogram of ${chart.name}`,
    height: 240,
    columns: [shares[0].map((_, i) => (i + 0.5) / 10), ...shares],
    lines: [bars("calibrated", "blue", -1), bars("raw", "orange", 1)],
    where: (middle) => `${brief(middle - 0.05)} to ${brief(middle + 0.05)}`,
    tick: percentTick,
    x: { range: [-0.01, 1.01] },
    y: { range: (_, __, most) => [0, Math.max(1.1 * most, 0.12)] },
  });
}
