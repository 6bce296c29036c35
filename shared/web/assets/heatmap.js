// @ts-check
// A table of numbers that are also told by their colour.
import { create } from "./document.js";
import { brief } from "./format.js";

/**
 * @typedef {object} Grid
 * @property {string} xLabel
 * @property {string} yLabel
 * @property {string[]} xs
 * @property {string[]} ys
 * @property {(number | null)[][]} cells has a row for each of the ys
 * @property {(value: number) => string} [format]
 * @property {number} [centre] is the value that is neither good nor bad
 * @property {boolean} [lowerIsBetter]
 * @property {string} [tint] is the colour of what is good
 */

/**
 * @param {HTMLElement} into
 * @param {Grid} grid
 */
export function heatMap(into, grid) {
  const { xLabel, yLabel, xs, ys, cells, format = brief, centre = 0, lowerIsBetter, tint = "up" } = grid;
  const furthest = cells.flat().reduce((/** @type {number} */ most, value) => {
    return Math.max(most, Math.abs((value ?? centre) - centre));
  }, 0);

  /** @param {number | null} value */
  function cell(value) {
    if (value == null) return create("td");
    const made = create("td", {}, format(value));
    const good = lowerIsBetter ? value < centre : value > centre;
    const strength = (45 * Math.abs(value - centre)) / (furthest || 1);
    made.style.background = `color-mix(in srgb, var(--${good ? tint : "down"}) ${strength}%, transparent)`;
    return made;
  }

  const corner = create("th", { className: "small" }, [yLabel, xLabel].filter(Boolean).join(" \\ "));
  const head = create("tr", {}, corner, ...xs.map((x) => create("th", { scope: "col" }, x)));
  for (const heading of [...head.cells].slice(1)) heading.style.width = `${90 / xs.length}%`;
  const rows = ys.map((y, i) => create("tr", {}, create("th", { scope: "row" }, y), ...cells[i].map(cell)));
  const made = create("table", { className: "heat" }, create("thead", {}, head), create("tbody", {}, ...rows));
  into.replaceChildren(create("div", { className: "scrolls" }, made));
}
