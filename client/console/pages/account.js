// @ts-check
// How a run's account stands: its money, its positions and orders, and the risk in use.
import { refresh } from "./common.js";
import { create, element, showFigures } from "./document.js";
import { amount, fixed, gainOrLoss, percent, seconds, signedPercent, size, stamp, words } from "./format.js";
import { table } from "./table.js";

/**
 * @typedef {{series: string, side: string, lots: number}} Deal
 * @typedef {Deal & {price: number, stop_loss: number, take_profit: number, profit: number}} Position
 * @typedef {Deal & {action: string, held?: string}} Order
 * @typedef {{limit: string, used: number, allowed: number}} LimitUse
 * @typedef {object} Account Where it is unknown, it has only that and the positions that were last known.
 * @property {string} [unknown]
 * @property {number} balance
 * @property {number} equity
 * @property {string} [last_bar]
 * @property {Position[]} [positions]
 * @property {number} [unlisted]
 * @property {Order[]} [orders]
 * @property {string[]} [halts]
 * @property {LimitUse[]} [risk]
 * @property {import("./signal.js").Signal[]} [signals]
 */

/** @type {Map<string, number>} The decimals in each series' prices. */
export const digits = new Map();

/**
 * @template {{series?: string}} Row
 * @param {string} title
 * @param {(row: Row) => number | undefined} price
 * @returns {import("./table.js").Column<Row>}
 */
export const priceColumn = (title, price) => ({
  title,
  value: (row) => price(row) || null,
  text: (row) => fixed(price(row) ?? 0, digits.get(row.series ?? "") ?? 5),
});

/** @type {import("./table.js").Column<{profit?: number}>} */
export const profitColumn = {
  title: "Profit",
  value: ({ profit = 0 }) => profit,
  text: ({ profit = 0 }) => amount(profit),
  tone: ({ profit = 0 }) => gainOrLoss(profit),
};

/** @type {import("./table.js").Column<Partial<Deal>>[]} */
export const [seriesColumn, ...dealColumns] = [
  { title: "Series", value: ({ series = "" }) => series },
  { title: "Side", value: ({ side = "" }) => side },
  { title: "Lots", value: ({ lots = 0 }) => lots, text: ({ lots = 0 }) => size(lots) },
];

/** @type {import("./table.js").Column<Position>[]} */
const positionColumns = [
  seriesColumn,
  profitColumn,
  ...dealColumns,
  priceColumn("Entry", (position) => position.price),
  priceColumn("Stop", (position) => position.stop_loss),
  priceColumn("Target", (position) => position.take_profit),
];
/** @type {import("./table.js").Column<Order>[]} */
const orderColumns = [
  seriesColumn,
  ...dealColumns,
  { title: "To", value: (order) => order.action },
  { title: "Waits for", value: (order) => (order.held ? words(order.held) : "its fill") },
];
const showPositions = table(element("positions"), positionColumns, [], { pageRows: 8 });
const showOrders = table(element("orders"), orderColumns, [], { pageRows: 8 });

/** @type {Record<string, string>} */
const limitNames = {
  max_total_risk: "Loss if every stop is met",
  max_leverage: "Gross leverage",
  margin: "Margin",
  max_daily_loss: "Loss today",
  max_drawdown: "Drawdown",
};

/** @param {LimitUse} use */
function gauge({ limit, used, allowed }) {
  const share = Math.min(used / allowed || 0, 1);
  /** @param {number} value */
  const text = (value) => (limit === "max_leverage" ? `${fixed(value, 1)}×` : percent(value));
  const filled = create("div", { className: share < 0.8 ? "" : "warn" });
  filled.style.width = percent(share);
  const name = create("span", {}, limitNames[limit] ?? words(limit));
  const label = create("div", { className: "use" }, name, create("span", {}, `${text(used)} of ${text(allowed)}`));
  return [label, create("div", { className: "gauge" }, filled)];
}

/**
 * @param {Account} account
 * @param {{deposit: number, currency: string}} run
 */
export function showAccount(account, { deposit, currency }) {
  const { positions = [], orders = [], risk = [], unlisted = 0, equity, balance, last_bar, unknown } = account;
  showPositions(positions);
  showOrders(orders);
  element("orders").hidden = Boolean(unknown);
  element("positions").hidden = Boolean(unknown) && positions.length === 0;
  const why = unknown ? "It is not known." : "Only a live run whose limits are on shows it.";
  const noRisk = create("p", { className: "small" }, why);
  refresh(element("risk"), ...(risk.length > 0 ? risk.flatMap(gauge) : [noRisk]));
  if (unknown) {
    showFigures(element("figures"), [["Not known. Any positions are the last that were", unknown, "loss"]]);
    return;
  }
  showFigures(element("figures"), [
    [`Equity, ${currency}`, amount(equity)],
    ["Return", signedPercent(equity / deposit - 1, 2), gainOrLoss(equity - deposit)],
    ["Balance", amount(balance)],
    ["Open profit", amount(equity - balance), gainOrLoss(equity - balance)],
    ["Positions", fixed(positions.length + unlisted, 0)],
    ...(last_bar ? [[`Last close, ${last_bar.slice(0, 10)}`, `${stamp(seconds(last_bar)).slice(11)} UTC`]] : []),
  ]);
}
