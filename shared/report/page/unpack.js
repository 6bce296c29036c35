// @ts-check
// Reads the packed rows of a chart. packer.go and the chart_*.go files describe them.

/**
 * @typedef {{time: number, coverage: number[], fit: number[]}} Stretch
 * @typedef {object} Chart
 * @property {string} name
 * @property {number} digits
 * @property {number} bar_seconds
 * @property {number} every
 * @property {string | null} candles
 * @property {string} [details]
 * @property {string} [coming_bars]
 * @property {string} [deals]
 * @property {number} lot_unit
 * @property {string[]} [reasons]
 * @property {Stretch[]} stretches
 * @typedef {import("./fills.js").Entry & import("./fills.js").Exit & Terms} Trade
 * @typedef {object} Terms Those that are not known are 0.
 * @property {Chart} chart
 * @property {number} lots
 * @property {number} stop
 * @property {number} target
 * @property {number} forecastFrom the close at which its forecast was made
 * @property {number[]} forecast the lower ends of the 95% and 68% bands, the mean, and their upper ends
 */

/**
 * @param {string | null | undefined} base64
 * @param {number} width
 */
async function unpack(base64, width) {
  if (!base64) return Array.from({ length: width }, () => new Float64Array());
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const unzipped = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return readVarints(new Uint8Array(await new Response(unzipped).arrayBuffer()), width);
}

/**
 * @param {Uint8Array} bytes
 * @param {number} width
 */
function readVarints(bytes, width) {
  let values = 0;
  for (let i = 0; i < bytes.length; i++) values += 1 - (bytes[i] >> 7);
  const columns = Array.from({ length: width }, () => new Float64Array(values / width));
  for (let at = 0, row = 0; at < bytes.length; row++) {
    for (let c = 0; c < width; c++) {
      const negative = bytes[at] & 1;
      let zigzag = 0;
      for (let scale = 1, more = true; more; scale *= 128, at++) {
        zigzag += (bytes[at] & 127) * scale;
        more = bytes[at] > 127;
      }
      columns[c][row] = (row > 0 ? columns[c][row - 1] : 0) + (negative ? -(zigzag + 1) / 2 : zigzag / 2);
    }
  }
  return columns;
}

/**
 * Turns the columns into prices where they lie, since they may be long.
 * @param {string | null | undefined} packed
 * @param {number} digits
 */
export async function unpackCandles(packed, digits) {
  const [times, close, open, high, low, lower95, lower68, upper68, upper95] = await unpack(packed, 9);
  const point = 10 ** -digits;
  for (let i = 0, before = 0; i < times.length; i++) {
    const last = close[i];
    const first = before + open[i];
    const known = high[i] >= 0; // Format 1 kept only the closes.
    open[i] = known ? first * point : NaN;
    high[i] = known ? (Math.max(first, last) + high[i]) * point : NaN;
    low[i] = known ? (Math.min(first, last) - low[i]) * point : NaN;
    close[i] = last * point;
    lower95[i] = upper68[i] < 0 ? NaN : (last + lower95[i]) * point;
    lower68[i] = lower95[i] + lower68[i] * point;
    upper68[i] = lower68[i] + upper68[i] * point;
    upper95[i] = upper68[i] + upper95[i] * point;
    before = last;
  }
  return { times, open, high, low, close, lower95, lower68, upper68, upper95 };
}

/**
 * Puts each forecast of a bar at that bar.
 * @param {Chart} chart
 * @param {import("./timeline.js").Timeline} timeline
 * @returns {Promise<import("./candles.js").Candles>}
 */
export async function unpackComingBars(chart, timeline) {
  const [from, horizon, ...prices] = await unpack(chart.coming_bars, 6);
  const bars = from.map((time, i) => (time < timeline.times[0] ? -1 : timeline.barAt(time) + horizon[i]));
  const [open, high, low, close] = prices.map((column) => {
    const placed = new Float64Array(timeline.times.length).fill(NaN);
    column.forEach((price, i) => (placed[bars[i]] = price * 10 ** -chart.digits || NaN));
    return placed;
  });
  return { open, high, low, close };
}

/**
 * @param {Chart} chart
 * @returns {Promise<Trade[]>}
 */
export async function unpackTrades(chart) {
  const [opened, openPrice, closed, closePrice, side, profit, lots, stop, target, reason, from, ...forecast] =
    await unpack(chart.deals, 16);
  const point = 10 ** -chart.digits;
  return Array.from(opened, (_, i) => ({
    chart,
    side: side[i],
    lots: lots[i] * chart.lot_unit,
    opened: opened[i],
    openPrice: openPrice[i] * point,
    closed: closed[i],
    closePrice: closePrice[i] * point,
    stop: stop[i] * point,
    target: target[i] * point,
    reason: chart.reasons?.[reason[i] - 1] ?? "",
    profit: profit[i] / 100,
    forecastFrom: from[i] * point,
    forecast: forecast.map((column) => column[i] * point),
  }));
}
