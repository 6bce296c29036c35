// @ts-check
// How the forecasts of risk turned out: values at risk, expected shortfalls, and the chances of a touch.
import { element } from "./document.js";
import { amount, brief, fixed, percent } from "./format.js";
import { percentTick, plot } from "./plot.js";
import { table } from "./table.js";

/**
 * @typedef {"confidence" | "forecasts" | "breaches" | "share" | "tested" | "kupiec_p" | "christoffersen_p"} Figure
 * @typedef {Record<Figure, number> & {shortfall_ratio?: number}} Backtest
 * @typedef {{value_at_risk: number, expected_shortfall: number}} Loss
 * @typedef {object} Position
 * @property {string} symbol
 * @property {string} timeframe
 * @property {number} horizon
 * @property {Backtest[]} long
 * @property {Backtest[]} short
 * @property {Backtest} touch_above
 * @property {Backtest} touch_below
 * @typedef {{horizon: number, forecasts: number, chances: number[], observed: number[]}} Touch
 * @typedef {{horizon: number, levels: (Backtest & {mean: Loss})[]}} Account
 * @typedef {{positions: Position[] | null, touch: Touch[] | null, account?: Account}} Risk
 * @typedef {Backtest & {of: string, what: string, horizon: number, mean?: Loss}} Row
 * @typedef {import("./table.js").Column<Row>} Column
 */

/** @type {(title: string, figure: "kupiec_p" | "christoffersen_p") => Column} */
const test = (title, figure) => ({
  title,
  value: (row) => (row.tested > 0 ? row[figure] : null),
  text: (row) => (row[figure] < 0.001 ? "under 0.001" : fixed(row[figure], 3)),
  tone: (row) => (row[figure] < 0.01 ? "loss" : ""),
});

/** @type {Column[]} */
const columns = [
  { title: "Of", value: (row) => row.of },
  { title: "Forecast", value: (row) => row.what },
  { title: "Horizon", value: (row) => row.horizon },
  { title: "Claimed", value: (row) => 1 - row.confidence, text: (row) => `${brief(100 * (1 - row.confidence))}%` },
  { title: "Breached", value: (row) => row.share, text: (row) => percent(row.share, 2) },
  { title: "Checks", value: (row) => row.forecasts, text: (row) => fixed(row.forecasts, 0) },
  test("Kupiec's p", "kupiec_p"),
  test("Christoffersen's p", "christoffersen_p"),
  {
    title: "Loss over shortfall",
    value: (row) => row.shortfall_ratio ?? null,
    text: (row) => fixed(row.shortfall_ratio ?? 0, 2),
  },
];

/**
 * @param {Position} position
 * @returns {Row[]}
 */
function rowsOf({ symbol, timeframe, horizon, long, short, touch_above, touch_below }) {
  /** @type {(what: string, tests: Backtest[]) => Row[]} */
  const rows = (what, tests) => tests.map((each) => ({ ...each, of: `${symbol}:${timeframe}`, what, horizon }));
  return [
    ...rows("long value at risk", long),
    ...rows("short value at risk", short),
    ...rows("touch above", [touch_above]),
    ...rows("touch below", [touch_below]),
  ];
}

/** @param {Touch[]} touches */
function drawTouches(touches) {
  const { chances } = touches[0];
  plot(element("touches"), {
    name: "How often prices were touched, by their forecast chance",
    height: 260,
    columns: [chances, chances, ...touches.map(({ observed }) => observed)],
    lines: [
      { label: "", tint: "faint", style: { dash: [4, 4], width: 1 } },
      ...touches.map(({ horizon }, i) => ({
        label: `touched within ${horizon}`,
        tint: ["blue", "orange"][i],
        format: percent,
        style: { points: { show: true, size: 5 } },
      })),
    ],
    where: (chance) => `forecast ${percent(chance, 0)}`,
    tick: percentTick,
    x: { range: [-0.04, 1.04] },
    y: { range: [0, 1] },
    xAxis: { values: (_, ticks) => ticks.map((chance) => percent(chance, 0)) },
  });
}

/**
 * @param {Risk} risk
 * @param {string} currency
 */
export function showRisk({ positions, touch, account }, currency) {
  const own = (account?.levels ?? []).map((level) => ({
    ...level,
    of: "the account",
    what: `value at risk, ${amount(level.mean.value_at_risk)} ${currency} on average`,
    horizon: account?.horizon ?? 0,
  }));
  const rows = [...own, ...(positions ?? []).flatMap(rowsOf)].filter(({ forecasts }) => forecasts > 0);
  table(element("backtests"), columns, rows, { pageRows: 8 });
  const touches = (touch ?? []).filter(({ forecasts }) => forecasts > 0);
  if (touches.length > 0) drawTouches(touches);
}
