// @ts-check
// The curve of one stage of a training.
import { fixed } from "./format.js";
import { plot } from "./plot.js";

/** @typedef {{step: number, training_loss: number, validation_loss: number}} Score */

/**
 * @param {HTMLElement} into
 * @param {Score[]} curve
 * @param {string} score names what was measured on the bars that were held out
 * @param {number} [steps] is how far the curve may grow
 */
export function trainingChart(into, curve, score, steps = 0) {
  const last = Math.max(steps, curve.at(-1)?.step ?? 0, 1);
  plot(into, {
    name: "The curve of a training",
    height: 200,
    columns: [
      curve.map((each) => each.step),
      curve.map((each) => each.validation_loss),
      curve.map((each) => (each.step ? each.training_loss : null)),
    ],
    lines: [
      { label: score, tint: "blue", style: { width: 2, points: { show: true, size: 5 } } },
      { label: "training loss, on its own scale", tint: "faint", style: { scale: "training", width: 1 } },
    ],
    x: { range: [-0.02 * last, 1.02 * last] },
    where: (step) => `step ${fixed(step, 0)}`,
  });
  into.dataset.scores = `${curve.length}`;
}
