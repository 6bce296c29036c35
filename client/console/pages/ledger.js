// @ts-check
// What a run's latest entries show: its trades, and the course of its money.
import { dealColumns, priceColumn, profitColumn, seriesColumn } from "./account.js";
import { element } from "./document.js";
import { amount, seconds, stamp, words } from "./format.js";
import { table } from "./table.js";
import { Timeline } from "./timeline.js";
import { positions, stepped, steppedRange, timePlot } from "./timeplot.js";

/**
 * @typedef {object} Entry
 * @property {string} time
 * @property {string} kind
 * @property {string} [series]
 * @property {string} [reason]
 * @property {string} [side]
 * @property {number} [lots]
 * @property {number} [price]
 * @property {string} [open_time]
 * @property {number} [open_price]
 * @property {number} [profit]
 * @property {number} [balance]
 * @property {number} [equity]
 */

/** @type {import("./table.js").Column<Entry>[]} */
const columns = [
  { title: "Closed", value: (entry) => seconds(entry.time), text: (entry) => stamp(seconds(entry.time)) },
  profitColumn,
  seriesColumn,
  ...dealColumns,
  priceColumn("Entry", (entry) => entry.open_price),
  priceColumn("Exit", (entry) => entry.price),
  { title: "Reason", value: (entry) => words(entry.reason ?? "") },
];
const listTrades = table(element("trades"), columns, [], { pageRows: 6, empty: "No position has been closed." });

/** @param {Entry[]} entries */
export const showTrades = (entries) => listTrades(entries.filter(({ kind }) => kind === "close").reverse());

/** @type {Map<number, number>} The ledger states the equity once a day. This has it at each bar that the page saw. */
const seenEquity = new Map();
const mostSeen = 5000;

/** @type {import("uplot").Series.Points} A line of one point would not show. */
const lastPoint = { show: true, size: 6, filter: (u, line) => [u.data[line].length - 1] };

/** @type {{timeline: Timeline, plot: import("uplot")} | undefined} */
let drawn;

/**
 * @param {Entry[]} entries
 * @param {import("./account.js").Account} account
 * @param {number | undefined} now when the last bar closed
 */
function course(entries, account, now) {
  /** @type {Map<number, number>} */
  const balance = new Map();
  /** @type {Map<number, number>} */
  const equity = new Map();
  const first = entries.find(({ kind }) => kind === "close");
  if (first?.open_time) balance.set(seconds(first.open_time) - 1, (first.balance ?? 0) - (first.profit ?? 0));
  for (const entry of entries) {
    if (entry.balance) balance.set(seconds(entry.time), entry.balance);
    if (entry.equity) equity.set(seconds(entry.time), entry.equity);
  }
  if (now && !account.unknown) {
    seenEquity.set(now, account.equity);
    if (seenEquity.size > mostSeen) seenEquity.delete(Math.min(...seenEquity.keys()));
    balance.set(now, account.balance);
  }
  seenEquity.forEach((value, time) => equity.set(time, value));
  const times = [...new Set([...balance.keys(), ...equity.keys()])].sort((a, b) => a - b);
  return { times, lines: [balance, equity].map((line) => times.map((time) => line.get(time) ?? null)) };
}

/**
 * @param {Entry[]} entries
 * @param {import("./account.js").Account} account
 * @param {import("./market.js").Market} market
 */
export function showEquity(entries, account, market) {
  const now = account.last_bar ? seconds(account.last_bar) : market.lastClose();
  const { times, lines } = course(entries, account, now);
  if (times.length === 0) return;
  const { bar_seconds: length } = market.series;
  const timeline = drawn?.timeline ?? new Timeline([times[0] - (times[0] % length)], length);
  const showsAll = timeline.from <= timeline.first && timeline.until >= timeline.last;
  const along = positions(timeline, times);
  drawn ??= {
    timeline,
    plot: timePlot(element("equity"), timeline, {
      name: "Balance and equity",
      height: 190,
      columns: [along, ...lines],
      lines: [
        { label: "balance", tint: "faint", style: stepped() },
        { label: "equity", tint: "blue", style: { spanGaps: true, width: 2, points: lastPoint } },
      ].map((line) => ({ ...line, format: amount })),
      y: { range: (u) => steppedRange(u, timeline) },
    }),
  };
  drawn.plot.setData([along, ...lines], false);
  timeline.first = along[0];
  timeline.last = Math.max(along[along.length - 1], along[0] + 1);
  if (showsAll) timeline.showAll();
  else timeline.pan(0);
}
