// @ts-check
/**
 * @typedef {{time: number, coverage: number[], fit: number[]}} Stretch
 * @typedef {{name: string, digits: number, every: number, bars: string, trades: string, stretches: Stretch[]}} Chart
 * @typedef {{name: string, times: number[] | null, balance: number[], equity: number[]}} Curve
 * @typedef {{step: number, training_loss: number, validation_loss: number}} Score
 * @typedef {{title: string, score: string, curve: Score[] | null}} Stage
 * @typedef {{curves: Curve[], charts: Chart[] | null, fit: boolean, pit: number[][][], training: Stage[] | null}} Drawn
 * @typedef {import("uplot")} Plot
 * @typedef {import("uplot").Series} Series
 * @typedef {ArrayLike<number | null>[]} Columns
 */

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Drawn} */
const drawn = JSON.parse(element("data").textContent ?? "");

/** @type {Map<HTMLElement, Plot>} */
const plots = new Map();

/**
 * A colour of the style sheet, as it is now.
 * @param {string} name
 */
function colour(name) {
  const probe = element("data");
  return () => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
}

/**
 * @param {string} label
 * @param {string} tint
 * @param {(value: number) => string} format
 * @param {Series} [more]
 * @returns {Series}
 */
const line = (label, tint, format, more) => ({
  label,
  stroke: colour(tint),
  width: 1.5,
  points: { show: false },
  value: (_, v) => (v == null ? "–" : format(v)),
  ...more,
});

/** @param {number} value */
const percent = (value) => `${+(100 * value).toFixed(1)}%`;
/** @param {number} value */
const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
/** @param {number} value */
const brief = (value) => `${+value.toPrecision(3)}`;
/** @param {number} time */
const stamp = (time) => new Date(1000 * time).toISOString().slice(0, 16).replace("T", " ");

/**
 * Draws into an element, in place of what was there. The first column is times, unless the options say otherwise.
 * @param {HTMLElement} into
 * @param {number} height
 * @param {Columns} columns
 * @param {Series[]} series
 * @param {(value: number) => string} format of the vertical axis
 * @param {Partial<import("uplot").Options>} [options]
 */
function plot(into, height, columns, series, format, options = {}) {
  plots.get(into)?.destroy();
  plots.delete(into);
  if (columns[0].length < 2) {
    into.textContent = "Too little to draw.";
    return;
  }
  into.textContent = "";
  const rule = { stroke: colour("rule"), width: 1 };
  const axis = { stroke: colour("faint"), grid: rule, ticks: rule };
  const timed = options.scales?.x?.time !== false;
  const formatX = timed ? stamp : brief;
  const drawing = new uPlot(
    {
      width: into.clientWidth,
      height,
      tzDate: (time) => uPlot.tzDate(new Date(1000 * time), "Etc/UTC"),
      series: [{ label: timed ? "time" : "at", value: (_, v) => (v == null ? "–" : formatX(v)) }, ...series],
      axes: [
        axis,
        { ...axis, size: 76, values: (_, ticks) => ticks.map((tick) => (tick == null ? "" : format(tick))) },
      ],
      ...options,
    },
    /** @type {import("uplot").AlignedData} */ (columns),
    into,
  );
  plots.set(into, drawing);
}

/**
 * Undoes chart.go's packer.
 * @param {string} base64
 * @param {number} width
 */
async function unpack(base64, width) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const unzipped = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(unzipped).arrayBuffer());
  const columns = Array.from({ length: width }, () => /** @type {number[]} */ ([]));
  for (let i = 0, count = 0; i < bytes.length; count++) {
    let zigzag = 0;
    for (let scale = 1, more = true; more; scale *= 128, i++) {
      zigzag += (bytes[i] & 127) * scale;
      more = bytes[i] > 127;
    }
    const column = columns[count % width];
    const difference = zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
    column.push((column[column.length - 1] ?? 0) + difference);
  }
  return columns;
}

/**
 * Marks the trades in view. Where they would hide the price, it marks every so many.
 * @param {Plot} u
 * @param {number[][]} trades
 * @param {number} point
 */
function markTrades(u, [opened, openPrice, closed, closePrice, side, profit], point) {
  const { ctx, bbox } = u;
  const size = 4 * devicePixelRatio;
  const lost = colour("red")();
  const won = colour("green")();
  const { min = 0, max = 0 } = u.scales.x;
  const inView = opened.map((_, i) => i).filter((i) => closed[i] >= min && opened[i] <= max);
  const every = Math.ceil(inView.length / 300);
  element("thinned").dataset.trades = every > 1 ? `One trade in ${every} is marked until you zoom in.` : "";
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  for (const i of inView.filter((_, n) => n % every === 0)) {
    const x = u.valToPos(opened[i], "x", true);
    const y = u.valToPos(openPrice[i] * point, "y", true);
    ctx.fillStyle = profit[i] >= 0 ? won : lost;
    ctx.strokeStyle = ctx.fillStyle;
    ctx.beginPath();
    ctx.moveTo(u.valToPos(closed[i], "x", true), u.valToPos(closePrice[i] * point, "y", true));
    ctx.lineTo(x, y);
    for (const way of [-1, 1]) ctx.lineTo(x + way * size, y + 2 * size * side[i]);
    ctx.lineTo(x, y);
    ctx.fill();
    ctx.stroke();
  }
  ctx.restore();
}

/** @param {Chart} chart */
async function drawPrice(chart) {
  const [[times, closes, means, narrow, wide], trades] = await Promise.all([
    unpack(chart.bars, 5),
    unpack(chart.trades, 6),
  ]);
  const point = 10 ** -chart.digits;
  const price = (/** @type {number} */ value) => value.toFixed(chart.digits);
  const edge = (/** @type {number[]} */ halves, /** @type {number} */ way) =>
    halves.map((half, i) => (half < 0 ? null : (closes[i] + means[i] + way * half) * point));
  element("thinned").textContent = chart.every > 1 ? `One bar in ${chart.every} is drawn. ` : "";
  plot(
    element("price"),
    380,
    [times, edge(wide, 1), edge(wide, -1), edge(narrow, 1), edge(narrow, -1), closes.map((close) => close * point)],
    [
      ...["95% upper", "95% lower", "68% upper", "68% lower"].map((label) => line(label, "band", price, { width: 0 })),
      line("close", "ink", price, { width: 1 }),
    ],
    price,
    {
      bands: [
        { series: [1, 2], fill: colour("band") },
        { series: [3, 4], fill: colour("band") },
      ],
      hooks: { draw: [(u) => markTrades(u, trades, point)] },
    },
  );
}

/** @param {number} index */
async function drawSeries(index) {
  const chart = /** @type {Chart[]} */ (drawn.charts)[index];
  const times = chart.stretches.map((s) => s.time);
  const dashed = { dash: [4, 4], width: 1 };
  const coverages = [0, 1, 2, 3].map((i) => chart.stretches.map((s) => s.coverage[i]));
  const claims = [0.6827, 0.9545].map((claim) => times.map(() => claim));
  plot(
    element("coverage"),
    260,
    [times, ...coverages, ...claims],
    [
      line("calibrated 68%", "blue", percent),
      line("calibrated 95%", "green", percent),
      line("raw 68%", "orange", percent, { width: 1 }),
      line("raw 95%", "red", percent, { width: 1 }),
      line("claimed", "faint", percent, dashed),
      line("claimed", "faint", percent, dashed),
    ],
    percent,
  );

  const shares = drawn.pit[index].map((counts) =>
    counts.map(
      (count) =>
        count /
        Math.max(
          counts.reduce((a, b) => a + b),
          1,
        ),
    ),
  );
  const bars = (/** @type {string} */ label, /** @type {string} */ tint, /** @type {-1 | 1} */ align) =>
    line(label, tint, percent, { fill: colour(tint), width: 0, paths: uPlot.paths.bars?.({ size: [0.4], align }) });
  plot(
    element("pit"),
    260,
    [shares[0].map((_, i) => (i + 0.5) / 10), ...shares],
    [bars("calibrated", "blue", -1), bars("raw", "orange", 1)],
    percent,
    {
      scales: { x: { time: false, range: [0, 1] }, y: { range: (_, __, most) => [0, 1.1 * most] } },
    },
  );

  if (drawn.fit) {
    plot(
      element("fit"),
      240,
      [times, ...[0, 1, 2].map((i) => chart.stretches.map((s) => s.fit[i]))],
      [
        line("length scale", "blue", brief),
        line("signal variance", "green", brief),
        line("noise variance", "orange", brief),
      ],
      brief,
      { scales: { y: { distr: 3 } } },
    );
  }
  await drawPrice(chart);
}

/** @param {Curve} curve */
function drawAccount({ times, balance, equity }) {
  let peak = 0;
  const drawdowns = (equity ?? []).map((value) => {
    peak = Math.max(peak, value);
    return value / peak - 1;
  });
  plot(
    element("equity"),
    260,
    [times ?? [], balance, equity],
    [line("balance", "blue", amount), line("equity", "green", amount)],
    amount,
  );
  plot(element("drawdown"), 150, [times ?? [], drawdowns], [line("drawdown at rollover", "red", percent)], percent, {
    scales: { y: { range: (_, least) => [Math.min(1.1 * least, -0.01), 0] } },
  });
}

/** @param {Curve[]} curves */
function drawAccounts(curves) {
  const tints = ["blue", "orange", "green", "red", "purple", "ink"];
  const tables = curves.map((c) => /** @type {import("uplot").AlignedData} */ ([c.times ?? [], c.equity ?? []]));
  plot(
    element("equity"),
    340,
    uPlot.join(tables),
    curves.map((c, i) => line(c.name, tints[i % tints.length], amount, { spanGaps: true })),
    amount,
  );
}

function drawTraining() {
  const stages = (drawn.training ?? [])
    .filter((stage) => stage.curve)
    .map((stage) => {
      const box = element("training").appendChild(document.createElement("div"));
      box.appendChild(document.createElement("h3")).textContent = stage.title;
      return { ...stage, curve: stage.curve ?? [], into: box.appendChild(document.createElement("div")) };
    });
  for (const { into, curve, score } of stages) {
    plot(
      into,
      200,
      [
        curve.map((s) => s.step),
        curve.map((s) => s.validation_loss),
        curve.map((s) => (s.step ? s.training_loss : null)),
      ],
      [
        line(score, "blue", brief),
        line("training loss, on its own scale", "faint", brief, { scale: "training", width: 1 }),
      ],
      brief,
      { scales: { x: { time: false } } },
    );
  }
}

const dark = matchMedia("(prefers-color-scheme: dark)");
const repaint = () => plots.forEach((u) => u.redraw(true, true));
dark.addEventListener("change", repaint);
element("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : dark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  repaint();
});
addEventListener("resize", () => plots.forEach((u, into) => u.setSize({ width: into.clientWidth, height: u.height })));

if (drawn.charts) {
  const choice = /** @type {HTMLSelectElement} */ (element("series"));
  choice.addEventListener("change", () => drawSeries(choice.selectedIndex));
  drawAccount(drawn.curves[0]);
  drawTraining();
  await drawSeries(0);
} else {
  drawAccounts(drawn.curves);
}
document.body.dataset.drawn = "true";
