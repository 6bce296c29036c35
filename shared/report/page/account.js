// @ts-check
// A report's account: its equity, its drawdown, and its returns by month and by fold.
import { element } from "./document.js";
import { amount, fixed, gainOrLoss, percent, signedPercent, stamp } from "./format.js";
import { heatMap } from "./heatmap.js";
import { percentTick } from "./plot.js";
import { table } from "./table.js";
import { colour } from "./theme.js";
import { monthNames } from "./ticks.js";
import { positions, stepped, steppedRange, timePlot } from "./timeplot.js";

/**
 * @typedef {{times: number[] | null, balance: number[], equity: number[]}} Curve
 * @typedef {{curve: Curve, currency: string, deposit: number}} Account
 * @typedef {"from" | "until" | "forecasts" | "in_wide" | "directed" | "right" | "trades" | "wins" | "profit"} Count
 * @typedef {{checkpoint: string} & Record<Count, number>} Fold
 */

/**
 * The balance after each time at which a trade closed.
 * @param {import("./unpack.js").Trade[]} trades
 * @param {number} deposit
 * @returns {[number[], number[]]}
 */
function balanceAfter(trades, deposit) {
  const balances = new Map([[trades[0].opened - 1, deposit]]);
  let balance = deposit;
  for (const { closed, profit } of trades.toSorted((a, b) => a.closed - b.closed)) {
    balance += profit;
    balances.set(closed, balance);
  }
  return [[...balances.keys()], [...balances.values()]];
}

/**
 * @param {import("./timeline.js").Timeline} timeline
 * @param {Account} account
 * @param {import("./unpack.js").Trade[]} trades in order of opening. They are all of them, or none.
 */
export function drawAccount(timeline, { curve, currency, deposit }, trades) {
  const days = curve.times ?? [];
  const equity = curve.equity ?? [];
  /** @type {[number[], number[]]} */
  const balance = trades.length > 0 ? balanceAfter(trades, deposit) : [days, curve.balance ?? []];
  const [times, ...lines] = /** @type {number[][]} */ (uPlot.join([balance, [days, equity]]));
  const along = positions(timeline, times);
  timeline.include(along[0] ?? 0, along.at(-1) ?? 0);
  timePlot(element("equity"), timeline, {
    name: "Balance and equity",
    height: 190,
    columns: [along, ...lines],
    lines: [
      { label: `balance in ${currency}`, tint: "blue", format: amount, style: stepped() },
      { label: "equity at the day's end", tint: "faint", format: amount, style: { ...stepped(), width: 1 } },
    ],
    y: { range: (u) => steppedRange(u, timeline) },
  });

  if (days.length === 0) return; // A live run has no statement before its first day ends.
  let peak = deposit;
  const drawdowns = equity.map((value) => {
    peak = Math.max(peak, value);
    return value / peak - 1;
  });
  const style = { ...stepped(), width: 1, fill: () => colour("loss-area") };
  timePlot(element("drawdown"), timeline, {
    name: "Drawdown",
    height: 130,
    columns: [positions(timeline, days), drawdowns],
    lines: [{ label: "drawdown at the day's end", tint: "red", format: percent, style }],
    tick: percentTick,
    y: { range: (u) => [Math.min(steppedRange(u, timeline)[0], -0.01), 0] },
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
    { title: "Trades", value: (fold) => fold.trades, text: (fold) => fixed(fold.trades, 0) },
    share("Won", "wins", "trades"),
    { title: "Forecasts", value: (fold) => fold.forecasts, text: (fold) => fixed(fold.forecasts, 0) },
    share("Right direction", "right", "directed"),
    share("In the 95% band", "in_wide", "forecasts"),
    { title: "Checkpoint", value: (fold) => fold.checkpoint },
  ];
  table(element("folds"), columns, folds, { pageRows: 40 });
}
