// @ts-check
// The list of a report's trades, and the words on a chosen one.
import { button, create, element } from "./document.js";
import { amount, fixed, gainOrLoss, signedPercent, size, stamp, words } from "./format.js";
import { table } from "./table.js";

/**
 * @typedef {import("./unpack.js").Trade} Trade
 * @typedef {import("./table.js").Column<Trade>} Column
 */

/** @param {Trade} trade */
const sideOf = (trade) => (trade.side > 0 ? "buy" : "sell");

/**
 * @param {string} title
 * @param {"openPrice" | "closePrice" | "stop" | "target"} key
 * @returns {Column}
 */
const priceColumn = (title, key) => ({
  title,
  value: (trade) => trade[key] || null,
  text: (trade) => fixed(trade[key], trade.chart.digits),
});

/**
 * @param {Trade[]} trades in order of opening
 * @param {string} currency
 * @param {(trade: Trade) => void} choose
 */
export function listTrades(trades, currency, choose) {
  /** @type {Column[]} */
  const columns = [
    { title: "Opened", value: (trade) => trade.opened, text: (trade) => stamp(trade.opened) },
    {
      title: `Profit, ${currency}`,
      value: (trade) => trade.profit,
      text: (trade) => amount(trade.profit),
      tone: (trade) => gainOrLoss(trade.profit),
    },
    { title: "Series", value: (trade) => trade.chart.name },
    { title: "Side", value: sideOf },
    { title: "Lots", value: (trade) => trade.lots || null, text: (trade) => size(trade.lots) },
    priceColumn("Entry", "openPrice"),
    priceColumn("Exit", "closePrice"),
    priceColumn("Stop", "stop"),
    priceColumn("Target", "target"),
    { title: "Closed", value: (trade) => trade.closed, text: (trade) => stamp(trade.closed) },
    { title: "Reason", value: (trade) => words(trade.reason) || null },
  ];
  table(element("trades"), columns, trades, { sortBy: 0, pageRows: 10, choose });

  const worst = trades.reduce((a, b) => (b.profit < a.profit ? b : a));
  const best = trades.reduce((a, b) => (b.profit > a.profit ? b : a));
  /** @type {(word: string, trade: Trade) => HTMLButtonElement} */
  const shortcut = (word, trade) =>
    button(`${word}: ${amount(trade.profit)} on ${stamp(trade.closed).slice(0, 10)}`, () => choose(trade));
  element("extremes").append(shortcut("Worst", worst), shortcut("Best", best));
}

/** @type {Record<string, string>} */
const endings = {
  stop: ", by its stop",
  target: ", by its target",
  horizon: ", when its forecast's horizon had passed",
  end: ", when the bars ended",
  stop_out: ", when the margin ran out",
};

/**
 * @param {Trade} trade
 * @param {string} currency
 * @param {number} horizon that is traded
 */
export function describeTrade(trade, currency, horizon) {
  /** @param {number} value */
  const price = (value) => fixed(value, trade.chart.digits);
  const lots = trade.lots ? `${size(trade.lots)} lots of ` : "";
  const reason = trade.reason && (endings[trade.reason] ?? ` (${words(trade.reason)})`);
  const result = `${trade.profit < 0 ? "Lost" : "Won"} ${amount(Math.abs(trade.profit))} ${currency}. `;
  const course =
    `${trade.side > 0 ? "Bought" : "Sold"} ${lots}${trade.chart.name} at ${price(trade.openPrice)} on ` +
    `${stamp(trade.opened)}, and closed at ${price(trade.closePrice)} on ${stamp(trade.closed)}${reason}. ` +
    (trade.stop ? `The stop was ${price(trade.stop)}. ` : "") +
    (trade.target ? `The target was ${price(trade.target)}.` : "");
  const lines = [create("p", {}, create("b", { className: gainOrLoss(trade.profit) }, result), course)];
  if (trade.forecastFrom > 0) {
    const [lower, , mean, , upper] = trade.forecast;
    const forecast =
      `From a close of ${price(trade.forecastFrom)}, the forecast at horizon ${horizon} was ${price(mean)} ` +
      `(${signedPercent(mean / trade.forecastFrom - 1, 3)}), with a 95% band of ${price(lower)} to ${price(upper)}.`;
    lines.push(create("p", {}, forecast));
  }
  return lines;
}
