// @ts-check
// The page of one run. The address's fragment names the series and the trade that are chosen, so Back finds them again.
import { drawAccount, drawMonths, listFolds } from "./account.js";
import { drawCoverage, drawFit, drawPIT } from "./calibration.js";
import { button, create, data, element } from "./document.js";
import { zoomButtons } from "./gestures.js";
import { drawGraph } from "./graph.js";
import { loadPrices } from "./prices.js";
import { showRisk } from "./risk.js";
import { Timeline } from "./timeline.js";
import { describeTrade, listTrades } from "./trades.js";
import { trainingCharts } from "./training.js";
import { unpackTrades } from "./unpack.js";

/**
 * @typedef {import("./unpack.js").Chart} Chart
 * @typedef {import("./unpack.js").Trade} Trade
 * @typedef {object} Drawn
 * @property {Chart[] | null} charts
 * @property {number} trades
 * @property {number} traded_horizon
 * @property {boolean} fit
 * @property {number[][][] | null} pit
 * @property {import("./account.js").Fold[] | null} folds
 * @property {import("./training.js").Stage[] | null} training
 * @property {import("./risk.js").Risk | null} risk
 * @property {number[][] | null} graph
 * @property {string[]} nodes
 */

/** @type {Drawn & import("./account.js").Account} */
const drawn = data();
const charts = drawn.charts ?? [];
const trades = (await Promise.all(charts.map(unpackTrades))).flat().sort((a, b) => a.opened - b.opened);
const listsAll = trades.length === drawn.trades;
const choice = /** @type {HTMLSelectElement} */ (element("series"));

/** @type {Timeline | undefined} */
let timeline;
/** Counts the choices, so that one which is slow to load cannot draw over a later one. */
let choices = 0;

/**
 * @param {Chart} chart
 * @param {Trade} [trade]
 */
async function show(chart, trade) {
  const turn = ++choices;
  const own = trades.filter((each) => each.chart === chart);
  const prices = await loadPrices(chart, own, trade, drawn.traded_horizon);
  if (turn !== choices) return;
  timeline = prices.timeline;
  choice.selectedIndex = charts.indexOf(chart);
  for (const name of document.querySelectorAll(".chosen-series")) name.textContent = chart.name;
  showTrade(trade);
  if (element("equity")) drawAccount(timeline, drawn, listsAll ? trades : []);
  prices.draw();
  if (drawn.pit) {
    drawCoverage(timeline, chart);
    drawPIT(chart, drawn.pit[charts.indexOf(chart)]);
  }
  if (drawn.fit) drawFit(timeline, chart);
}

/** @param {Trade} [trade] */
function showTrade(trade) {
  element("trade").hidden = !trade;
  if (!trade) return;
  const steps = [-1, 1].map((step) => {
    const other = trades[trades.indexOf(trade) + step];
    return button(step < 0 ? "Trade before" : "Trade after", () => choose(other.chart, other), { disabled: !other });
  });
  const buttons = create("p", { className: "buttons" }, ...steps, button("All trades", () => choose(trade.chart)));
  element("trade").replaceChildren(...describeTrade(trade, drawn.currency, drawn.traded_horizon), buttons);
}

/**
 * @param {Chart} chart
 * @param {Trade} [trade]
 */
async function choose(chart, trade) {
  const place = new URLSearchParams({ series: chart.name });
  if (trade) place.set("trade", `${trades.indexOf(trade) + 1}`);
  // A page inside a notebook has no address of its own.
  if (window === parent) history.replaceState(null, "", `#${place}`);
  await show(chart, trade);
  if (trade) element("charts").scrollIntoView();
}

function showAddressed() {
  const place = new URLSearchParams(location.hash.slice(1));
  const trade = trades[Number(place.get("trade")) - 1];
  return show(trade?.chart ?? charts.find(({ name }) => name === place.get("series")) ?? charts[0], trade);
}

if (element("zoom")) zoomButtons(element("zoom"), () => timeline);
if (element("months")) drawMonths(drawn);
if (trades.length > 0) listTrades(trades, drawn.currency, (trade) => choose(trade.chart, trade));
if (element("unlisted")) element("unlisted").hidden = listsAll;
if (drawn.folds) listFolds(drawn.folds, drawn);
if (drawn.risk) showRisk(drawn.risk, drawn.currency);
if (drawn.graph) drawGraph(drawn.nodes, drawn.graph);
if (drawn.training) trainingCharts(element("training"), drawn.training);
if (charts.length > 0) {
  choice.addEventListener("change", () => choose(charts[choice.selectedIndex]));
  addEventListener("hashchange", showAddressed);
  await showAddressed();
} else if (element("equity")) {
  timeline = new Timeline(drawn.curve.times ?? [], 86400);
  drawAccount(timeline, drawn, listsAll ? trades : []);
}
