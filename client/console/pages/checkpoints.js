// @ts-check
// The checkpoints that a run uses or could, and the curve of a training.
import { commandButton } from "./commands.js";
import { refresh } from "./common.js";
import { create, element } from "./document.js";
import { seconds, stamp } from "./format.js";
import { table } from "./table.js";
import { trainingCharts } from "./training.js";

/**
 * @typedef {import("./training.js").Score} Score
 * @typedef {{id: string, seen_until: string, best: Score, curve: Score[] | null, in_use: number}} Candidate
 * @typedef {{checkpoints: Candidate[], promotable: boolean, promoted: string[]}} Candidates
 * @typedef {Candidate & {promote?: HTMLElement}} Row
 */

/** @type {import("./table.js").Column<Row>[]} */
const columns = [
  { title: "Checkpoint", value: (row) => row.id },
  {
    title: "Use",
    value: (row) => (row.in_use > 0 ? "in use" : "stored"),
    text: (row) => {
      const used = row.in_use > 0 ? create("span", { className: "badge good" }, `in use on ${row.in_use}`) : "";
      return create("span", {}, used, " ", row.promote ?? "");
    },
  },
  { title: "Has seen bars until", value: (row) => stamp(seconds(row.seen_until)) },
  { title: "Best step", value: (row) => row.best.step },
  { title: "Validation loss", value: (row) => row.best.validation_loss },
];
const list = table(element("checkpoints"), columns, [], { pageRows: 8 });

/** What was last drawn, so that a curve is drawn again only when it has grown. */
let drawn = "";

/**
 * @param {string} title
 * @param {string} stage
 * @param {Score[]} curve
 */
export function showTraining(title, stage, curve) {
  const key = JSON.stringify([title, stage, curve]);
  if (key === drawn) return;
  drawn = key;
  element("training-section").hidden = curve.length === 0;
  element("training-title").textContent = title;
  const network = { title: "Network", score: "validation loss", curve };
  const agent = { title: `Agent, ${stage}`, score: "minus the Sharpe ratio of a bar", curve };
  trainingCharts(element("training"), [stage === "encoder" ? network : agent]);
}

/**
 * @param {import("./commands.js").Target} run
 * @param {Candidates} candidates
 * @param {{series_count: number, read_only: boolean}} view
 */
export function showCheckpoints(run, { checkpoints, promotable, promoted }, { series_count, read_only }) {
  const changes = promotable && !read_only;
  element("checkpoints-section").hidden = checkpoints.length === 0;
  /** @param {Candidate} candidate */
  const promote = ({ id, in_use }) =>
    changes && in_use < series_count ? commandButton(run, { action: "promote", checkpoint: id }) : undefined;
  list(checkpoints.map((candidate) => ({ ...candidate, promote: promote(candidate) })));

  // Where only some series have a promotion, they are rolled back one at a time.
  const only = promoted.length < series_count ? { series: promoted[0] } : {};
  const undo = changes && promoted.length > 0 ? [commandButton(run, { action: "roll_back", ...only })] : [];
  refresh(element("roll-back"), ...undo);
  const [used] = checkpoints;
  if (used) showTraining(`Training of ${used.id}`, "encoder", used.curve ?? []);
}
