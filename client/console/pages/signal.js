// @ts-check
// Why a series' last signal was traded, or was not.
import { refresh } from "./common.js";
import { create, element } from "./document.js";
import { fixed, seconds, size, stamp, words } from "./format.js";

/**
 * @typedef {{series: string, bar_time: string, side?: string, lots?: number, refusal?: string, cut?: string}} Signal
 */

/** @type {Record<string, string>} */
const reasons = {
  weak_signal: "The expected move is too small beside its uncertainty.",
  below_cost: "The expected move would not pay for the trade.",
  calibrating: "The bands are still being calibrated, which takes 100 outcomes.",
  not_finite: "The forecast is not a number.",
  position_open: "A position is already open.",
  halted: "Trading is halted.",
  late_bar: "The bar came too late to act on.",
  early_bar: "The bar came before it had closed, so a clock is wrong.",
  unsettled: "An earlier order is not yet settled with the broker.",
  wide_spread: "The spread is too wide.",
  order_rate: "There have been too many orders in this minute.",
  risk_limit: "The risk limits leave no room for it.",
  under_least_lot: "Its size would be under the least lot.",
  stops_in_spread: "Its stop would lie inside the spread.",
  no_rate: "No rate converts its profit into the account's currency.",
  stale_rate: "The rate that converts its profit is too old.",
  plugin_failed: "The plug-in gave no answer that could be used.",
  unproven_agent: "The agent did not beat staying flat on validation, so it stays flat.",
  ruined: "The account has lost too much to place it.",
};

/** @param {Signal} signal */
function describe({ side, lots = 0, refusal, cut }) {
  if (side) {
    const smaller = cut ? ` A limit (${words(cut)}) made it smaller.` : "";
    return ["Traded", `The policy ordered to ${side} ${size(lots)} lots.${smaller}`];
  }
  if (refusal) return ["Not traded", reasons[refusal] ?? `It was refused for this reason: ${words(refusal)}.`];
  return ["Not traded", "The policy asked for no new position."];
}

/**
 * @param {Signal | undefined} signal
 * @param {import("./market.js").Market} market
 * @param {{takes_commands: boolean, traded_horizon: number}} run
 */
export function showSignal(signal, { fan, series }, { takes_commands, traded_horizon }) {
  const lines = [];
  if (signal) {
    const [verdict, reason] = describe(signal);
    lines.push(
      create("p", {}, create("b", { className: signal.side ? "gain" : "" }, `${verdict}. `), reason),
      create("p", { className: "small" }, `From the bar of ${stamp(seconds(signal.bar_time))}.`),
    );
  } else {
    const why = takes_commands ? "None is known yet. The next bar will show one." : "Only a live run shows it.";
    lines.push(create("p", { className: "small" }, why));
  }
  const traded = fan?.targets.find(({ horizon }) => horizon === traded_horizon);
  if (fan && traded) {
    const [close, lower, , median, , upper] = [fan.close, ...traded.prices].map((price) => fixed(price, series.digits));
    const forecast =
      `From the last close of ${close}, the median at the traded horizon of ${traded_horizon} is ${median}, ` +
      `with 95% from ${lower} to ${upper}.`;
    lines.push(create("p", { className: "small" }, forecast));
  }
  refresh(element("signal"), ...lines);
}
