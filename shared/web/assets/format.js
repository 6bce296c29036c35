// @ts-check
// Numbers and times as text. All times are UTC, in seconds since 1970.

/** Stands for a figure that has no value. */
export const none = "–";

/** @type {Intl.NumberFormat[]} */
const formats = [];

/**
 * A number in full, with separators and never an exponent.
 * @param {number} value
 * @param {number} decimals
 */
export function fixed(value, decimals) {
  formats[decimals] ??= new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "negative",
  });
  return formats[decimals].format(value);
}

/** @param {number} value */
export const amount = (value) => fixed(value, 2);

/** @param {number} share */
export const percent = (share, decimals = 1) => `${fixed(100 * share, decimals)}%`;

/** @param {number} share */
export const signedPercent = (share, decimals = 1) => (share > 0 ? "+" : "") + percent(share, decimals);

/** @param {number} value */
export const brief = (value) => `${+value.toPrecision(4)}`;

/** @param {number} lots */
export const size = (lots) => lots.toLocaleString("en", { maximumSignificantDigits: 10 });

/** @param {string} name such as weak_signal */
export const words = (name) => name.replaceAll("_", " ");

/**
 * The class that colours a gain or a loss.
 * @param {number} value
 */
export const gainOrLoss = (value) => ["loss", "", "gain"][Math.sign(value) + 1];

/** @param {number} time */
export const stamp = (time) => new Date(1000 * time).toISOString().slice(0, time % 60 ? 19 : 16).replace("T", " ");

/** @param {string} text in RFC 3339 */
export const seconds = (text) => Date.parse(text) / 1000;

/**
 * How many decimals tell apart values that are a step from each other.
 * @param {number} step
 */
export function decimalsOf(step) {
  const [digits, exponent] = (+step.toPrecision(3)).toExponential().split("e");
  return Math.max((digits.split(".")[1] ?? "").length - Number(exponent), 0);
}
