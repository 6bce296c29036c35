// @ts-check
// Layers of the price chart that show what an account did: its trades, and prices such as a stop.
import { font } from "./plot.js";
import { colour } from "./theme.js";

/**
 * @typedef {import("./candles.js").Layer} Layer
 * @typedef {import("./candles.js").Canvas} Canvas
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {{side: number, opened: number, openPrice: number}} Entry The side is 1 to buy, and -1 to sell.
 * @typedef {{closed: number, closePrice: number, profit: number, reason: string}} Exit
 * @typedef {Entry & Partial<Exit>} Trade
 * @typedef {{label: string, price: number, tint: string, from?: number}} Level It begins at a position.
 */

/** A fill for one of these reasons is made at a bar's close, so its time is when the next bar opens. */
const atTheClose = ["end", "stop_out", "operator"];

/**
 * The bars in which a trade was opened and closed. They may lie beyond those that the timeline has.
 * @param {Timeline} timeline
 * @param {Trade} trade
 */
export function barsOf(timeline, { opened, closed = opened, reason = "" }) {
  /** @param {number} time */
  function barOf(time) {
    const bar = timeline.barAt(time);
    return bar >= 0 && bar < timeline.times.length - 1 ? bar : Math.floor(timeline.position(time));
  }
  return [barOf(opened), Math.max(barOf(atTheClose.includes(reason) ? closed - 1 : closed), barOf(opened))];
}

/**
 * A triangle whose tip is the entry, and a line from there to a dot at the exit.
 * @param {Canvas} canvas
 * @param {Trade} trade
 * @param {number} size
 */
function paintTrade({ ctx, x, y, pixel, timeline }, trade, size) {
  const [entry, exit] = barsOf(timeline, trade).map((bar) => x(bar + 0.5));
  const tip = y(trade.openPrice);
  const marks = new Path2D();
  marks.moveTo(entry, tip);
  marks.lineTo(entry - size, tip + 1.7 * size * trade.side);
  marks.lineTo(entry + size, tip + 1.7 * size * trade.side);
  marks.closePath();
  ctx.fillStyle = colour("ink");
  if (trade.closePrice !== undefined) {
    ctx.fillStyle = colour((trade.profit ?? 0) >= 0 ? "blue" : "orange");
    ctx.strokeStyle = ctx.fillStyle;
    ctx.lineWidth = pixel;
    ctx.beginPath();
    ctx.moveTo(entry, tip);
    ctx.lineTo(exit, y(trade.closePrice));
    ctx.stroke();
    marks.moveTo(exit + 0.6 * size, y(trade.closePrice));
    marks.arc(exit, y(trade.closePrice), 0.6 * size, 0, 2 * Math.PI);
  }
  ctx.strokeStyle = colour("card");
  ctx.lineWidth = 2 * pixel;
  ctx.stroke(marks);
  ctx.fill(marks);
}

/**
 * Where the trades in view would hide the prices, each stretch has only its first marked.
 * @param {Trade[]} trades
 * @param {(marked: number, inView: number) => void} [tell]
 * @returns {Layer}
 */
export function tradeLayer(trades, tell, size = 4.5) {
  return {
    paint(canvas) {
      const { timeline, first, end } = canvas;
      const from = timeline.time(first);
      const until = timeline.time(end + 1); // A broker fills in the bar that has not yet closed.
      const inView = trades.filter(({ opened, closed = opened }) => closed >= from && opened < until);
      /** @param {Trade} trade */
      const stretchOf = (trade) => Math.floor(canvas.x(timeline.barAt(trade.opened)) / canvas.pixel / 22);
      const crowded = inView.length > canvas.box.width / canvas.pixel / 12;
      const marked = crowded ? [...Map.groupBy(inView, stretchOf).values()].map(([one]) => one) : inView;
      for (const trade of marked) paintTrade(canvas, trade, size * canvas.pixel);
      tell?.(marked.length, inView.length);
    },
  };
}

/**
 * @param {Canvas} canvas
 * @param {Level[]} levels
 */
function paintLevels({ ctx, x, y, box, pixel, price }, levels) {
  const right = box.left + box.width;
  const height = 17 * pixel;
  ctx.font = font(11 * pixel);
  ctx.textAlign = "left";
  ctx.textBaseline = "middle";
  ctx.lineWidth = pixel;
  ctx.setLineDash([4 * pixel, 3 * pixel]);
  let free = box.top;
  for (const level of levels.toSorted((a, b) => b.price - a.price)) {
    ctx.strokeStyle = colour(level.tint);
    ctx.beginPath();
    ctx.moveTo(level.from === undefined ? box.left : x(level.from), y(level.price));
    ctx.lineTo(right, y(level.price));
    ctx.stroke();

    const text = `${level.label} ${price(level.price)}`;
    const width = ctx.measureText(text).width + 10 * pixel;
    const left = level.from === undefined ? box.left : right - width;
    const top = Math.max(y(level.price) - height / 2, free);
    ctx.fillStyle = colour(level.tint);
    ctx.fillRect(left, top, width, height);
    ctx.fillStyle = colour("card");
    ctx.fillText(text, left + 5 * pixel, top + height / 2 + pixel / 2);
    free = top + height + pixel;
  }
}

/**
 * Levels with no price are left out.
 * @param {Level[]} all
 * @returns {Layer}
 */
export function levelLayer(all) {
  const levels = all.filter(({ price }) => price > 0);
  /** @type {(first: number, end: number) => Level[]} */
  const inView = (first, end) => levels.filter(({ from = first }) => from >= first && from < end);
  return {
    paint: (canvas) => paintLevels(canvas, inView(canvas.first, canvas.end)),
    prices: (first, end) => inView(first, end).map(({ price }) => price),
  };
}
