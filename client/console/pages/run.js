// @ts-check
// The page of a run, a training or a sweep. The address's fragment names the series that is chosen.
import "./theme.js";
import { digits, showAccount } from "./account.js";
import { Failure, Rows, get, repeat } from "./api.js";
import { showCheckpoints, showTraining } from "./checkpoints.js";
import { commands, offerCommands, showLog } from "./commands.js";
import { badge, progressOf, refresh, seriesOf, showAttention, stageColumns, stateOf } from "./common.js";
import { create, element, showFigures } from "./document.js";
import { zoomButtons } from "./gestures.js";
import { showEquity, showTrades } from "./ledger.js";
import { Market } from "./market.js";
import { showSignal } from "./signal.js";
import { table } from "./table.js";

/**
 * @typedef {import("./common.js").Summary & More} View
 * @typedef {object} More
 * @property {import("./market.js").Series[]} series
 * @property {string} fingerprint
 * @property {number[]} horizons
 * @property {number} traded_horizon
 * @property {boolean} has_account
 * @property {boolean} takes_commands
 * @property {boolean} read_only
 * @property {import("./common.js").Trouble[]} attention
 * @property {import("./common.js").Stage[]} stages
 * @property {{stage: string, device: string, curve?: import("./training.js").Score[]} | null} training
 * @property {string} retraining
 */

const name = decodeURIComponent(location.pathname.slice("/runs/".length));
const run = { name, path: `runs/${encodeURIComponent(name)}` };
const choice = /** @type {HTMLSelectElement} */ (element("series"));
const showStages = table(element("stages"), stageColumns, [], { pageRows: 7 });

/** @type {View} */
let view;
/** @type {Market | undefined} */
let market;
/** @type {Rows<import("./ledger.js").Entry>} */
const ledger = new Rows(5000);
/** The account as it was last drawn. */
let drawn = "";
/** A run that takes the name of a deleted one shares nothing with it, so the page then starts again. */
let wasDeleted = false;

function chooseSeries() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("series");
  const series = view.series.find((each) => each.name === wanted) ?? view.series[0];
  choice.selectedIndex = view.series.indexOf(series);
  market?.stop();
  market = new Market(run.path, series, view.horizons);
  drawn = "";
}

async function followAccount() {
  /** @type {[import("./account.js").Account, Parameters<typeof ledger.take>[0] & {entries: typeof ledger.all}]} */
  const [account, answer] = await Promise.all([
    get(`${run.path}/account`),
    get(`${run.path}/ledger`, { from: ledger.next, most: ledger.most }),
  ]);
  if (ledger.take(answer, answer.entries)) showTrades(ledger.all);
  if (!market) return;
  const { name: chosen } = market.series;
  const signal = account.signals?.find(({ series }) => series === chosen);
  showSignal(signal, market, view);
  const state = JSON.stringify([account, ledger.next, market.lastClose()]);
  if (state === drawn) return;
  drawn = state;
  showAccount(account, view);
  showEquity(ledger.all, account, market);
  market.showAccount(account.positions ?? [], ledger.all);
}

/** These come from the store, which may bill each request, so they are read seldom. */
async function readStored() {
  showLog(await get(`${run.path}/commands`));
  if (view.has_account) showCheckpoints(run, await get(`${run.path}/checkpoints`), view);
}

function openAccount() {
  element("account").hidden = false;
  element("report").setAttribute("href", `/${run.path}/report`);
  for (const series of view.series) digits.set(series.name, series.digits);
  choice.replaceChildren(...view.series.map((series) => create("option", {}, series.name)));
  choice.onchange = () => {
    history.replaceState(null, "", `#${new URLSearchParams({ series: view.series[choice.selectedIndex].name })}`);
    chooseSeries();
  };
  addEventListener("hashchange", chooseSeries);
  zoomButtons(element("zoom"), () => market?.timeline);
  chooseSeries();
  repeat(400, followAccount);
}

function offered() {
  if (view.read_only) return [];
  const has = (/** @type {string[]} */ ...kinds) => view.attention.some(({ kind }) => kinds.includes(kind));
  const retry = has("failed") ? ["retry"] : [];
  if (!view.takes_commands) return retry;
  return [...retry, ...(has("halt", "mismatch") ? ["resume"] : []), "halt", "close_all"];
}

function showView() {
  showAttention(view.attention, `${name} · barcast`, false);
  element("attention").hidden = view.attention.length === 0;
  element("simulated").hidden = !view.simulated;
  element("read-only").hidden = !view.read_only;
  element("retraining").textContent = view.retraining && `Retraining: ${view.retraining}.`;
  const about = new Text(` ${view.kind}: ${view.model} on ${seriesOf(view)}`);
  refresh(element("about"), badge(stateOf(view, view.attention)), about);
  offerCommands(run, offered());
  showStages(view.stages.toSorted((a, b) => Number(b.error !== "") - Number(a.error !== "")));
  if (view.has_account) return;
  const { training } = view;
  const device = training ? [["Device", training.device]] : [];
  showFigures(element("figures"), [[view.kind === "sweep" ? "Trials" : "Steps", progressOf(view)], ...device]);
  if (training) showTraining("Training", training.stage, training.curve ?? []);
}

element("name").textContent = name;
repeat(700, async () => {
  const isFirst = view === undefined;
  const earlier = view;
  view = await get(run.path).catch((/** @type {Failure} */ failure) => {
    wasDeleted ||= !isFirst && failure.status === 404;
    throw failure;
  });
  // A hidden page, or one that asks a moment late, never sees that the run was gone.
  if (wasDeleted || (!isFirst && view.fingerprint !== earlier.fingerprint)) location.reload();
  showView();
  if (view.has_account && !market) openAccount();
  if (!isFirst) return;
  repeat(15_000, readStored);
  // If this fails, so will the next of the repeated reads, which says so.
  commands.addEventListener("done", () => readStored().catch(() => {}));
  document.body.dataset.drawn = "true";
});
