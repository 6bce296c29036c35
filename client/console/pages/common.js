// @ts-check
// What both of the console's pages show: states, troubles and stages.
import { create, element } from "./document.js";
import { fixed, percent, words } from "./format.js";

/**
 * @typedef {{kind: string, run: string, subject: string, text: string}} Trouble
 * @typedef {{name: string, series: string, state: string, count: number, error: string}} Stage
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} kind
 * @property {string} state
 * @property {string} model
 * @property {string} first_series
 * @property {number} series_count
 * @property {number} count
 * @property {number} total
 * @property {number} [failed]
 * @property {number | null} equity
 * @property {number} deposit
 * @property {string} currency
 * @property {number} positions
 * @property {boolean} simulated
 */

/** @type {Record<string, string>} The tone of each state and of each kind of trouble that has one. */
const tones = {
  running: "good",
  mismatch: "bad",
  halt: "bad",
  failed: "bad",
  dead_feed: "bad",
  stopped: "bad",
  unknown: "bad",
  drift: "warn",
  retrying: "warn",
  warning: "warn",
};

/** @param {string} state */
export const badge = (state) =>
  create("span", { className: `badge ${tones[state] ?? ""}` }, state === "halt" ? "halted" : words(state));

/** @param {string} name */
export const runLink = (name) => create("a", { href: `/runs/${encodeURIComponent(name)}` }, name);

/**
 * A run that is at work shows its most urgent trouble, if it has any.
 * @param {Summary} run
 * @param {Trouble[]} attention
 */
export const stateOf = (run, attention) => attention.find((trouble) => trouble.run === run.name)?.kind ?? run.state;

/** @param {Summary} run */
export const seriesOf = (run) => run.first_series + (run.series_count > 1 ? ` and ${run.series_count - 1} more` : "");

/** @param {Summary} run */
export function progressOf({ count, total, state, failed }) {
  const whole = total === 0 || state === "done" ? "" : ` of ${fixed(total, 0)} (${percent(count / total, 0)})`;
  return fixed(count, 0) + whole + (failed ? `, ${fixed(failed, 0)} failed` : "");
}

/**
 * Replaces an element's children, unless they are the same. So a refresh takes away no selection, focus or click.
 * @param {HTMLElement} into
 * @param {...Node} children
 */
export function refresh(into, ...children) {
  const shown = into.childNodes;
  const same = children.length === shown.length && children.every((child, i) => child.isEqualNode(shown[i]));
  if (!same) into.replaceChildren(...children);
}

/**
 * Shows the troubles, and counts them in the page's title.
 * @param {Trouble[]} attention
 * @param {string} title
 * @param {boolean} linked says whether each names its run
 */
export function showAttention(attention, title, linked) {
  const box = element("attention");
  document.title = attention.length > 0 ? `(${attention.length}) ${title}` : title;
  box.className = `card ${attention.length > 0 ? tones[attention[0].kind] : "good"}`;
  if (attention.length === 0) {
    refresh(box, create("h2", {}, "Nothing needs attention"));
    return;
  }
  const items = attention.map(({ kind, run, text }) =>
    create("li", {}, badge(kind), linked && run ? runLink(run) : "", text),
  );
  refresh(box, create("h2", {}, `Needs attention: ${attention.length}`), create("ul", {}, ...items));
}

/** @type {import("./table.js").Column<Stage>[]} */
export const stageColumns = [
  { title: "Stage", value: (stage) => stage.name },
  { title: "State", value: (stage) => stage.state, text: (stage) => badge(stage.state) },
  { title: "Series", value: (stage) => stage.series },
  { title: "Count", value: (stage) => stage.count, text: (stage) => fixed(stage.count, 0) },
  { title: "Error", value: (stage) => stage.error, tone: (stage) => (stage.error ? "wraps" : "") },
];
