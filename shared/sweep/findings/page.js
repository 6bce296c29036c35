// @ts-check
// The page of a sweep: its ranks, its heat maps and its table.
import { create, data, element } from "./document.js";
import { amount, brief, fixed, gainOrLoss, percent } from "./format.js";
import { heatMap } from "./heatmap.js";
import { scatter } from "./scatter.js";
import { table } from "./table.js";

/** @typedef {string[]} Trial is a row of sweep.csv. */

/** @type {{table: string[][], keys: string[], rank: string, competing: number}} */
const sweep = data();
const [heading, ...trials] = sweep.table;
const spans = ["selection", "later"];

/** An axis with more values than this is cut into as many bins. */
const mostBins = 12;

/**
 * @typedef {object} Figure
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {number} [centre]
 * @property {boolean} [lowerIsBetter]
 */

/** @type {Record<string, Figure>} */
const figures = {
  sharpe: { title: "Sharpe", format: (value) => fixed(value, 2) },
  profit: { title: "Profit", format: amount },
  score: { title: "Score", format: (value) => fixed(value, 4), centre: 1, lowerIsBetter: true },
  max_drawdown: { title: "Drawdown", format: percent, lowerIsBetter: true },
  trades: { title: "Trades", format: (value) => fixed(value, 0) },
};

/**
 * Gives the reader of a column of numbers.
 * @param {string} name
 */
function numbers(name) {
  const column = heading.lastIndexOf(name);
  return (/** @type {Trial} */ trial) => (trial[column] ? Number(trial[column]) : null);
}

/** @param {number} key is a setting's place among those that were swept */
const isNumeric = (key) => trials.every((trial) => Number.isFinite(Number(trial[key + 1])));

/** @param {number[]} values */
function median(values) {
  const sorted = Float64Array.from(values).sort();
  const middle = (sorted.length - 1) / 2;
  return values.length ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : null;
}

function drawRanks() {
  const [selection, later] = spans.map((span) => numbers(`${span}_rank`));
  const shown = trials.filter((trial) => (selection(trial) ?? Infinity) <= sweep.competing);
  element("ranks-section").hidden = shown.length < 2;
  if (shown.length < 2) return;
  const x = shown.map((trial) => selection(trial) ?? 0);
  const y = shown.map((trial) => later(trial) ?? 0);
  const labels = { xLabel: "rank in selection", yLabel: "rank afterwards" };
  scatter(element("ranks"), { ...labels, x, y, marked: x.indexOf(1), diagonal: true });
}

/**
 * Sorts the trials into the rows or the columns of a heat map. A key of -1 puts them all in one.
 * @param {number} key
 * @returns {{labels: string[], binOf: (trial: Trial) => number}}
 */
function bins(key) {
  if (key < 0) return { labels: [""], binOf: () => 0 };
  const values = [...new Set(trials.map((trial) => trial[key + 1]))];
  const numeric = isNumeric(key);
  if (numeric) values.sort((a, b) => Number(a) - Number(b));
  const perBin = numeric && values.length > 2 * mostBins ? Math.ceil(values.length / mostBins) : 1;
  const labels = [];
  for (let first = 0; first < values.length; first += perBin) {
    const last = Math.min(first + perBin, values.length) - 1;
    labels.push(last === first ? values[first] : `${brief(+values[first])} to ${brief(+values[last])}`);
  }
  const places = new Map(values.map((value, i) => [value, Math.floor(i / perBin)]));
  return { labels, binOf: (trial) => places.get(trial[key + 1]) ?? 0 };
}

/** @param {string} id */
const choice = (id) => /** @type {HTMLSelectElement} */ (element(id));

function drawHeatMaps() {
  const name = choice("figure").value;
  const [across, down] = ["across", "down"].map((id) => Number(choice(id).value));
  const xs = bins(across);
  const ys = bins(down === across ? -1 : down);
  for (const span of spans) {
    const read = numbers(`${span}_${name}`);
    const groups = ys.labels.map(() => xs.labels.map(() => /** @type {number[]} */ ([])));
    for (const trial of trials) {
      const value = read(trial);
      if (value != null) groups[ys.binOf(trial)][xs.binOf(trial)].push(value);
    }
    heatMap(element(`heat-${span}`), {
      ...figures[name],
      xLabel: sweep.keys[across],
      yLabel: down === across ? "" : sweep.keys[down],
      xs: xs.labels,
      ys: ys.labels,
      cells: groups.map((row) => row.map(median)),
    });
  }
}

/**
 * @param {string} id
 * @param {[string, string][]} options each a value and its label
 * @param {string} chosen
 */
function offer(id, options, chosen) {
  choice(id).append(...options.map(([value, label]) => create("option", { value }, label)));
  choice(id).value = chosen;
  choice(id).onchange = drawHeatMaps;
}

function offerChoices() {
  const known = Object.keys(figures).filter((name) => heading.includes(`later_${name}`));
  offer("figure", known.map((name) => [name, figures[name].title]), sweep.rank);
  /** @type {[string, string][]} */
  const keys = sweep.keys.map((key, i) => [`${i}`, key]);
  // A list of many names reads better downwards.
  const isLong = keys.length > 1 && bins(0).labels.length > bins(1).labels.length;
  offer("across", keys, isLong ? "1" : "0");
  offer("down", keys, isLong || keys.length === 1 ? "0" : "1");
  element("down-label").hidden = keys.length === 1;
}

/**
 * @param {string} title
 * @param {string} name is that of the column of sweep.csv
 * @param {(value: number) => string} [format]
 * @returns {import("./table.js").Column<Trial>}
 */
function figureColumn(title, name, format = String) {
  const value = numbers(name);
  const isSigned = /profit|sharpe/.test(name);
  const tone = (/** @type {Trial} */ trial) => (isSigned ? gainOrLoss(value(trial) ?? 0) : "");
  return { title, value, text: (trial) => format(value(trial) ?? 0), tone };
}

function drawTable() {
  const columns = [figureColumn("Rank", "selection_rank"), figureColumn("Trial", "trial")];
  sweep.keys.forEach((title, key) => {
    const numeric = isNumeric(key);
    const text = (/** @type {Trial} */ trial) => trial[key + 1];
    columns.push({ title, value: (trial) => (numeric ? Number(text(trial)) : text(trial)), text });
  });
  columns.push(figureColumn("Net profit", "net_profit", amount));
  const shown = ["score", "sharpe", "profit", "trades"].filter((name) => heading.includes(`later_${name}`));
  for (const name of shown) {
    columns.push(figureColumn(figures[name].title, `selection_${name}`, figures[name].format));
  }
  columns.push(figureColumn("Later rank", "later_rank"));
  for (const name of shown) {
    const title = name === "sharpe" ? "Later Sharpe" : `Later ${name}`;
    columns.push(figureColumn(title, `later_${name}`, figures[name].format));
  }
  const remark = (/** @type {Trial} */ trial) => trial.at(-1) || trial.at(-2) || null;
  if (trials.some(remark)) columns.push({ title: "Note", value: remark });
  table(element("trials"), columns, trials, { sortBy: 0, pageRows: 20 });
}

drawRanks();
offerChoices();
drawHeatMaps();
drawTable();
