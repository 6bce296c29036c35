// @ts-check
// A cloud of points.
import { clip, extent, plot } from "./plot.js";
import { colour } from "./theme.js";

/**
 * @typedef {object} Cloud
 * @property {string} xLabel
 * @property {string} yLabel
 * @property {number[]} x
 * @property {number[]} y
 * @property {number} [marked] is the index of a point that stands out
 * @property {string} [markedLabel]
 * @property {boolean} [diagonal] draws the line on which x equals y
 */

/**
 * @param {number[]} values
 * @returns {[number, number]}
 */
function padded(values) {
  const [low = 0, high = 1] = extent(values, values, 0, values.length);
  const margin = 0.04 * (high - low) || 1;
  return [low - margin, high + margin];
}

/**
 * @param {HTMLElement} into
 * @param {Cloud} cloud
 */
export function scatter(into, { xLabel, yLabel, x, y, marked = -1, markedLabel = "the winner", diagonal }) {
  const across = padded(x);
  const up = padded(y);

  /** @param {import("uplot")} u */
  function paint(u) {
    const { ctx } = u;
    /** @type {(i: number, radius: number) => void} */
    const dot = (i, radius) => {
      ctx.beginPath();
      ctx.arc(u.valToPos(x[i], "x", true), u.valToPos(y[i], "y", true), radius * uPlot.pxRatio, 0, 2 * Math.PI);
      ctx.fill();
    };
    clip(u);
    if (diagonal) {
      ctx.strokeStyle = colour("faint");
      ctx.lineWidth = uPlot.pxRatio;
      ctx.beginPath();
      for (const end of across) ctx.lineTo(u.valToPos(end, "x", true), u.valToPos(end, "y", true));
      ctx.stroke();
    }
    ctx.fillStyle = colour("blue");
    ctx.globalAlpha = x.length > 300 ? 0.4 : 0.8;
    x.forEach((_, i) => dot(i, x.length > 2000 ? 1.2 : 2.5));
    ctx.fillStyle = colour("orange");
    ctx.globalAlpha = 1;
    if (marked >= 0) dot(marked, 6);
  }

  const key = marked >= 0 ? [{ label: markedLabel, tint: "orange" }] : [];
  plot(into, {
    name: `${yLabel} against ${xLabel}`,
    height: 320,
    columns: [across, up],
    lines: [{ label: "", tint: "blue", style: { paths: () => null } }],
    x: { range: across },
    y: { range: up },
    paint,
    read: () => [{ label: "across:", value: xLabel }, { label: "up:", value: yLabel }, ...key],
  });
}
