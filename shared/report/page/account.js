// @ts-check
// A report's account: its equity, its drawdown, and its returns by month and by fold.
import { element } from "./document.js";
import { amount, fixed, gainOrLoss, percent, signedPercent, stamp } from "./format.js";
import { heatMap } from "./heatmap.js";
import { percentTick } from "./plot.js";
import { table } from "./table.js";
import { monthNames } from "./ticks.js";
import { positions, timePlot } from "./timeplot.js";

/**
 * @typedef {{times: number[] | null, balance: number[], equity: number[]}} Curve
 * @typedef {{curve: Curve, currency: string, deposit: number}} Account
 * @typedef {"from" | "until" | "forecasts" | "in_wide" | "directed" | "right" | "trades" | "wins" | "profit"} Count
 * @typedef {{checkpoint: string} & Record<Count, number>} Fold
 */

/**
 * @param {import("./timeline.js").Timeline} timeline
 * @param {Account} account
 */
export function drawAccount(timeline, { curve, currency, deposit }) {
  if (!curve.times) return;
  const along = positions(timeline, curve.times);
  timeline.include(along[0], along[along.length - 1]);
  let peak = deposit;
  const drawdowns = curve.equity.map((equity) => {
    peak = Math.max(peak, equity);
    return equity / peak - 1;
  });
  timePlot(element("equity"), timeline, {
    name: "Balance and equity",
    height: 190,
    columns: [along, curve.balance, curve.equity],
    lines: [
      { label: "balance", tint: "faint", format: amount, style: { width: 1 } },
      { label: `equity in ${currency}`, tint: "blue", format: amount },
    ],
  });
  timePlot(element("drawdown"), timeline, {
    name: "Drawdown",
    height: 120,
    columns: [along, drawdowns],
    lines: [{ label: "drawdown at the day's end", tint: "red", format: percent, style: { width: 1 } }],
    tick: percentTick,
    y: { range: (_, least) => [Math.min(1.1 * least, -0.01), 0] },
  });
}

/**
 * A statement at midnight ends the day before, so it counts to that day's month.
 * @param {Account} account
 */
export function drawMonths({ curve, deposit }) {
  /** @type {Map<number, (number | null)[]>} Each year has its months, and then itself. */
  const years = new Map();
  let before = deposit;
  curve.times?.forEach((time, i) => {
    const date = new Date(1000 * (time - 1));
    const returns = years.get(date.getUTCFullYear()) ?? Array(13).fill(null);
    const growth = before > 0 ? curve.equity[i] / before : 1;
    for (const place of [date.getUTCMonth(), 12]) returns[place] = (1 + (returns[place] ?? 0)) * growth - 1;
    years.set(date.getUTCFullYear(), returns);
    before = curve.equity[i];
  });
  heatMap(element("months"), {
    xLabel: "",
    yLabel: "",
    xs: monthNames,
    ys: [...years].map(([year, returns]) => `${year}: ${signedPercent(returns[12] ?? 0)}`),
    cells: [...years.values()].map((returns) => returns.slice(0, 12)),
    format: signedPercent,
  });
}

/**
 * @param {Fold[]} folds
 * @param {Account} account
 */
export function listFolds(folds, { curve, currency, deposit }) {
  /** @param {Fold} fold */
  const equityBefore = (fold) => curve.equity?.[curve.times?.findLastIndex((t) => t <= fold.from) ?? -1] ?? deposit;
  /** @type {(title: string, part: Count, whole: Count) => import("./table.js").Column<Fold>} */
  const share = (title, part, whole) => ({
    title,
    value: (fold) => (fold[whole] ? fold[part] / fold[whole] : null),
    text: (fold) => percent(fold[part] / fold[whole]),
  });
  /** @type {import("./table.js").Column<Fold>[]} */
  const columns = [
    { title: "From", value: (fold) => stamp(fold.from).slice(0, 10) },
    { title: "Until", value: (fold) => stamp(fold.until).slice(0, 10) },
    {
      title: "Return",
      value: (fold) => fold.profit / equityBefore(fold),
      text: (fold) => signedPercent(fold.profit / equityBefore(fold)),
      tone: (fold) => gainOrLoss(fold.profit),
    },
    { title: `Profit, ${currency}`, value: (fold) => fold.profit, text: (fold) => amount(fold.profit) },
    { title: "Trades", value: (fold) => fold.trades },
    share("Won", "wins", "trades"),
    { title: "Forecasts", value: (fold) => fold.forecasts, text: (fold) => fixed(fold.forecasts, 0) },
    share("Right direction", "right", "directed"),
    share("In the 95% band", "in_wide", "forecasts"),
    { title: "Checkpoint", value: (fold) => fold.checkpoint },
  ];
  table(element("folds"), columns, folds, { pageRows: 40 });
}
