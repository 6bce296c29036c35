// @ts-check
// The page of several runs. They come in order of rank.
import { create, data, element } from "./document.js";
import { fixed, gainOrLoss, percent, signedPercent } from "./format.js";
import { zoomButtons } from "./gestures.js";
import { percentTick } from "./plot.js";
import { table } from "./table.js";
import { Timeline } from "./timeline.js";
import { positions, timePlot } from "./timeplot.js";

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {string} link
 * @property {number} return
 * @property {number} drawdown
 * @property {number} trades
 * @property {string} verdict
 * @property {string} skill
 * @property {number | null} ratio
 * @property {number} deposit
 * @property {import("./account.js").Curve} curve
 */

/** @type {Run[]} */
const runs = data();

/** @type {import("./table.js").Column<Run>[]} */
const columns = [
  {
    title: "Run",
    value: (run) => runs.indexOf(run),
    text: (run) =>
      create("span", {}, `${runs.indexOf(run) + 1}. `, run.link ? create("a", { href: run.link }, run.name) : run.name),
  },
  {
    title: "Return",
    value: (run) => run.return,
    text: (run) => signedPercent(run.return),
    tone: (run) => gainOrLoss(run.return),
  },
  { title: "Verdict", value: (run) => run.verdict },
  { title: "Drawdown", value: (run) => run.drawdown, text: (run) => percent(run.drawdown) },
  { title: "Trades", value: (run) => run.trades, text: (run) => fixed(run.trades, 0) },
  { title: "Skill", value: (run) => run.skill },
  { title: "CRPS ratio", value: (run) => run.ratio, text: (run) => fixed(run.ratio ?? 0, 4) },
];
table(element("ranking"), columns, runs, { sortBy: 0, pageRows: 100 });

/** The best runs have these colours. The rest are grey, and are left out of the legend. */
const tints = ["blue", "orange", "green", "purple", "red", "teal", "ink"];
const curves = runs.map(({ curve, deposit }) => [
  curve.times ?? [],
  (curve.equity ?? []).map((equity) => equity / deposit - 1),
]);
const [times, ...returns] = /** @type {number[][]} */ (uPlot.join(/** @type {[number[], number[]][]} */ (curves)));
// Markets end their days at different hours, so the axis counts the days on which any account has a statement.
const days = [...new Set(times.map((time) => 86400 * Math.floor((time - 1) / 86400)))];
const timeline = new Timeline(days, 86400);
zoomButtons(element("zoom"), () => timeline);
timePlot(element("equity"), timeline, {
  name: "The return of each run",
  height: 340,
  columns: [positions(timeline, times), ...returns],
  lines: runs.map(({ name }, rank) => ({
    label: rank < tints.length ? name : "",
    tint: tints[rank] ?? "rule",
    format: signedPercent,
    style: { spanGaps: true },
  })),
  tick: percentTick,
});
