// @ts-check
// The curves of a training.
import { create } from "./document.js";
import { fixed } from "./format.js";
import { erase, plot } from "./plot.js";

/**
 * @typedef {{step: number, training_loss: number, validation_loss: number, phase?: string}} Score
 * @typedef {{title: string, score: string, curve: Score[]}} Stage Its score names what was measured on held-out bars.
 */

const wholeSteps = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));

/**
 * @param {HTMLElement} into
 * @param {Stage} stage
 */
function drawCurve(into, { title, score, curve }) {
  const first = curve[0].step;
  const last = curve[curve.length - 1].step;
  const margin = 0.04 * (last - first) || 5;
  plot(into, {
    name: `Training: ${title}`,
    height: 200,
    columns: [
      curve.map((each) => each.step),
      curve.map((each) => each.validation_loss),
      curve.map((each) => each.training_loss || null),
    ],
    lines: [
      { label: score, tint: "blue", style: { width: 2, points: { show: true, size: 5 } } },
      { label: "training loss, on its own scale", tint: "faint", style: { scale: "training", width: 1 } },
    ],
    x: { range: [first - margin, last + margin] },
    xAxis: { incrs: wholeSteps },
    where: (step) => `step ${fixed(step, 0)}`,
  });
}

/**
 * Draws a chart for each phase of each stage, since each has a loss of its own. The element's data-scores counts them.
 * @param {HTMLElement} into
 * @param {Stage[]} stages
 */
export function trainingCharts(into, stages) {
  const phases = stages.flatMap(({ title, score, curve }) =>
    [...Map.groupBy(curve, ({ phase }) => phase)].map(([phase, scores]) => ({
      title: phase ? `${title}: ${phase}` : title,
      score,
      curve: scores,
    })),
  );
  into.querySelectorAll(".chart").forEach(erase);
  const places = phases.map(() => create("div"));
  into.replaceChildren(...phases.map(({ title }, i) => create("div", {}, create("h3", {}, title), places[i])));
  phases.forEach((phase, i) => drawCurve(places[i], phase));
  into.dataset.scores = `${stages.flatMap(({ curve }) => curve).length}`;
}
