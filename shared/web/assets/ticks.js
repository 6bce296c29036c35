// @ts-check
// Where a timeline's axis has its labels, and what they say.

/** @typedef {import("./timeline.js").Timeline} Timeline */

const hour = 3600;
const day = 24 * hour;
const month = 30 * day;
const steps = [
  ...[1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 900, 1800],
  ...[1, 2, 3, 4, 6, 12].map((hours) => hours * hour),
  ...[1, 2, 7, 14].map((days) => days * day),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 600].map((months) => months * month),
];
export const monthNames = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** The pixels that a label takes, with the space after it. */
const labelWidth = 76;

/**
 * The first round time after another.
 * @param {number} time
 * @param {number} step
 */
function nextRound(time, step) {
  if (step < month) return (Math.floor(time / step) + 1) * step;
  const date = new Date(1000 * time);
  const months = step / month;
  const count = (Math.floor((12 * date.getUTCFullYear() + date.getUTCMonth()) / months) + 1) * months;
  return Date.UTC(Math.floor(count / 12), count % 12) / 1000;
}

/**
 * @param {number} time
 * @param {number} step
 * @param {number} before the time of the label before
 */
function label(time, step, before) {
  const date = new Date(1000 * time);
  const monthName = monthNames[date.getUTCMonth()];
  if (step >= 12 * month) return `${date.getUTCFullYear()}`;
  if (step >= month) return `${monthName} ${date.getUTCFullYear()}`;
  if (step >= day || Math.floor(time / day) !== Math.floor(before / day)) return `${date.getUTCDate()} ${monthName}`;
  return date.toISOString().slice(11, step < 60 ? 19 : 16);
}

/**
 * The labels in view, by their positions. A round time at which the market was closed gives way to the next bar.
 * @param {Timeline} timeline
 * @param {number} pixels
 */
export function timeTicks(timeline, pixels) {
  const { from, until, times, barSeconds } = timeline;
  const spacing = (labelWidth * (until - from)) / Math.max(pixels, labelWidth);
  // Over weeks, the closed hours are spread evenly and count towards a step. Over less, one gap would take them all.
  const elapsed = timeline.time(until) - timeline.time(from);
  const perBar = elapsed > 14 * day ? elapsed / (until - from) : barSeconds;
  const step = steps.find((each) => each >= Math.max(spacing, 1) * perBar) ?? steps[steps.length - 1];
  const end = Math.min(until, timeline.endsUnknown || times.length === 0 ? times.length : Infinity);
  /** @type {import("./timeline.js").Tick[]} */
  const candidates = [];
  for (let round = nextRound(timeline.time(from), step); ; ) {
    const bar = Math.ceil(timeline.position(round));
    if (bar >= end) break;
    candidates.push({ position: bar + 0.5, time: timeline.time(bar) });
    round = nextRound(Math.max(round, timeline.time(bar)), step);
  }
  /** @type {Map<number, string>} */
  const labels = new Map();
  let previous = { position: from - 0.55 * spacing, time: timeline.time(from) };
  for (const tick of [...candidates, ...timeline.ahead]) {
    if (tick.position - previous.position < 0.85 * spacing || tick.position > until - 0.1 * spacing) continue;
    labels.set(tick.position, label(tick.time, step, previous.time));
    previous = tick;
  }
  return labels;
}
