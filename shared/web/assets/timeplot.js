// @ts-check
// Charts along a timeline. All that share one zoom together.
import { stamp } from "./format.js";
import { addGestures } from "./gestures.js";
import { extent, plot } from "./plot.js";
import { timeTicks } from "./ticks.js";

/**
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {import("./plot.js").Frame} Frame
 */

/**
 * Draws a frame whose first column is positions on a timeline. The element's data-view has the times in view.
 * @param {HTMLElement} into
 * @param {Timeline} timeline
 * @param {Frame} frame
 */
export function timePlot(into, timeline, frame) {
  let labels = new Map();
  const u = plot(into, {
    where: (position) => stamp(timeline.time(position)),
    ...frame,
    x: { range: () => [timeline.from, timeline.until] },
    xAxis: {
      splits(u) {
        labels = timeTicks(timeline, u.bbox.width / uPlot.pxRatio);
        return [...labels.keys()];
      },
      values: (_, positions) => positions.map((position) => labels.get(position)),
    },
    gutter(needed) {
      if (needed > timeline.gutter) {
        timeline.gutter = needed;
        requestAnimationFrame(() => timeline.dispatchEvent(new Event("change")));
      }
      return timeline.gutter;
    },
  });

  function follow() {
    if (!u.root.isConnected) {
      timeline.removeEventListener("change", follow);
      return;
    }
    u.setScale("x", { min: timeline.from, max: timeline.until });
    u.setSize({ width: u.width, height: u.height }); // This lays the axes out again.
    into.dataset.view = [timeline.from, timeline.until].map((end) => stamp(timeline.time(end))).join(" to ");
  }

  timeline.addEventListener("change", follow);
  addGestures(into, u, timeline);
  follow();
  return u;
}

/** The style of a line whose value holds until its next point. */
export const stepped = () => ({ spanGaps: true, paths: uPlot.paths.stepped?.({ align: 1 }) });

/**
 * The range of stepped lines, which is that of their points in view and of the values that they come into view with.
 * The view is the timeline's, since uPlot asks for this while its own is still the one before.
 * @param {import("uplot")} u
 * @param {Timeline} timeline
 * @returns {[number, number]}
 */
export function steppedRange(u, { from, until }) {
  const [along, ...lines] = u.data;
  const values = [];
  for (const line of lines) {
    let entering = NaN;
    for (let i = 0; i < along.length && along[i] <= until; i++) {
      if (along[i] <= from) entering = line[i] ?? entering;
      else values.push(line[i] ?? NaN);
    }
    values.push(entering);
  }
  const [low = 0, high = 0] = extent(values, values, 0, values.length);
  const margin = 0.08 * (high - low) || 0.001 * Math.abs(high) || 0.01;
  return [low - margin, high + margin];
}

/**
 * @param {Timeline} timeline
 * @param {number[]} times
 */
export const positions = (timeline, times) => times.map((time) => timeline.position(time));
