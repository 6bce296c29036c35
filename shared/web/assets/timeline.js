// @ts-check
// The axis of time that a page's charts share. It counts bars, so the hours in which a market is closed take no room.
// Bar i fills the positions from i to i + 1.

/** @typedef {{position: number, time: number}} Tick */

const fewestInView = 8;

/** Has a "change" event when the view moves. */
export class Timeline extends EventTarget {
  /** The positions in view, and the bounds of the view. */
  from = 0;
  until = 1;
  first = 0;
  last = 1;
  /** The width of the vertical axes, which is the same for all so that the charts line up. */
  gutter = 0;
  /** @type {Tick[]} These mark the times of forecasts, beyond the last bar. */
  ahead = [];
  /** Says that no other time is known there, since the market may close. */
  endsUnknown = false;

  /**
   * @param {ArrayLike<number>} times when the bars opened, ascending
   * @param {number} barSeconds
   */
  constructor(times, barSeconds) {
    super();
    this.times = times;
    this.barSeconds = barSeconds;
    this.last = Math.max(times.length, 1);
    this.until = this.last;
  }

  /**
   * The last bar that had opened at a time, or -1.
   * @param {number} time
   */
  barAt(time) {
    let low = 0;
    let high = this.times.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.times[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  /** @param {number} time */
  position(time) {
    const bar = Math.max(this.barAt(time), 0);
    const into = (time - (this.times[bar] ?? time)) / this.barSeconds;
    return bar + (bar < this.times.length - 1 ? Math.min(into, 1) : into);
  }

  /** @param {number} position */
  time(position) {
    const bar = Math.max(Math.min(Math.floor(position), this.times.length - 1), 0);
    return Math.round((this.times[bar] ?? 0) + (position - bar) * this.barSeconds);
  }

  /**
   * Widens the bounds to hold some positions, and shows everything.
   * @param {number} first
   * @param {number} last
   */
  include(first, last) {
    this.first = Math.min(this.first, first);
    this.last = Math.max(this.last, last);
    this.showAll();
  }

  /**
   * @param {number} from
   * @param {number} until
   */
  show(from, until) {
    const width = Math.min(Math.max(until - from, fewestInView), this.last - this.first);
    const centred = (from + until - width) / 2;
    this.from = Math.max(Math.min(centred, this.last - width), this.first);
    this.until = this.from + width;
    this.dispatchEvent(new Event("change"));
  }

  showAll() {
    this.show(this.first, this.last);
  }

  /**
   * @param {number} factor by which the view gets narrower
   * @param {number} [about] the share of the view's width that stays in its place
   */
  zoom(factor, about = this.until >= this.last && this.from > this.first ? 1 : 0.5) {
    const width = this.until - this.from;
    const narrowed = Math.max(width / factor, fewestInView);
    const from = this.from + about * (width - narrowed);
    this.show(from, from + narrowed);
  }

  /** @param {number} share of the view's width */
  pan(share) {
    const distance = share * (this.until - this.from);
    this.show(this.from + distance, this.until + distance);
  }
}
