// @ts-check
// The first page: what needs attention, and then every run, training, sweep and feed.
import "./theme.js";
import { get, repeat } from "./api.js";
import { badge, progressOf, runLink, seriesOf, showAttention, stageColumns, stateOf } from "./common.js";
import { element } from "./document.js";
import { amount, gainOrLoss, signedPercent } from "./format.js";
import { table } from "./table.js";

/**
 * @typedef {import("./common.js").Summary & {shown: string}} Run It is shown with that state.
 * @typedef {import("./table.js").Column<Run>} Column
 * @typedef {object} Overview
 * @property {import("./common.js").Trouble[]} attention
 * @property {import("./common.js").Summary[]} runs
 * @property {import("./common.js").Stage[]} feeds
 * @property {boolean} read_only
 */

/** @param {Run} run */
const returnOf = (run) => (run.equity === null ? null : run.equity / run.deposit - 1);

/** @type {Record<string, Column>} */
const column = {
  name: { title: "Name", value: (run) => run.name, text: (run) => runLink(run.name) },
  state: { title: "State", value: (run) => run.shown, text: (run) => badge(run.shown) },
  model: { title: "Model", value: (run) => run.model },
  series: { title: "Series", value: seriesOf },
};

/** @type {(title: string) => Column} */
const progress = (title) => ({ title, value: (run) => run.count, text: progressOf });

/** @type {Column[]} */
const runColumns = [
  column.name,
  column.state,
  {
    title: "Return",
    value: returnOf,
    text: (run) => signedPercent(returnOf(run) ?? 0, 2),
    tone: (run) => gainOrLoss(returnOf(run) ?? 0),
  },
  { title: "Equity", value: (run) => run.equity, text: (run) => `${amount(run.equity ?? 0)} ${run.currency}` },
  { title: "Open", value: (run) => (run.equity === null ? null : run.positions) },
  { title: "Kind", value: (run) => run.kind + (run.simulated ? ", simulated" : "") },
  column.model,
  column.series,
  progress("Bars"),
];

const showRuns = table(element("runs"), runColumns, [], {
  pageRows: 25,
  empty: "There are none. Start one with barcast trade or barcast replay.",
});
const showTrainings = table(element("trainings"), [column.name, column.state, progress("Steps"), column.model], []);
const showSweeps = table(element("sweeps"), [column.name, column.state, progress("Trials"), column.model], []);
const showFeeds = table(element("feeds"), [stageColumns[2], stageColumns[1], ...stageColumns.slice(3)], []);

repeat(700, async () => {
  /** @type {Overview} */
  const overview = await get("overview");
  const all = overview.runs.map((run) => ({ ...run, shown: stateOf(run, overview.attention) }));
  showAttention(overview.attention, "barcast", true);
  showRuns(all.filter(({ kind }) => kind !== "training" && kind !== "sweep"));
  showTrainings(all.filter(({ kind }) => kind === "training"));
  showSweeps(all.filter(({ kind }) => kind === "sweep"));
  showFeeds(overview.feeds);
  element("feeds-section").hidden = overview.feeds.length === 0;
  element("simulated").hidden = !all.some((run) => run.simulated);
  element("read-only").hidden = !overview.read_only;
  document.body.dataset.drawn = "true";
});
