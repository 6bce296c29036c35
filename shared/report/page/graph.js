// @ts-check
// A joint network's graph: its series on a circle with the strongest links between them, and a table of the links.
import { element } from "./document.js";
import { percent } from "./format.js";
import { table } from "./table.js";

/** @typedef {{reader: number, read: number, share: number}} Link */

const radius = 130;
const mostDrawn = 200;
/** Beyond this many, the names would run into each other. */
const mostNamed = 80;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/**
 * @param {string[]} nodes
 * @param {Link[]} links the strongest first
 */
function circle(nodes, links) {
  /** @param {number} node */
  const degrees = (node) => (360 * node) / nodes.length;
  /** @param {number} node */
  const place = (node) => [Math.cos, Math.sin].map((of) => radius * of((degrees(node) * Math.PI) / 180));
  const chords = links.map(({ reader, read, share }) => {
    const strength = share / (links[0].share || 1);
    const style = { "stroke-width": 0.5 + 3 * strength, "stroke-opacity": 0.15 + 0.55 * strength };
    const title = shape("title", {}, `${nodes[reader]} reads ${nodes[read]}: ${percent(share)}`);
    return shape("path", { d: `M ${place(reader)} Q 0 0 ${place(read)}`, ...style }, title);
  });
  const marks = nodes.map((name, node) => {
    const upsideDown = degrees(node) > 90 && degrees(node) < 270;
    const label = shape(
      "text",
      {
        transform: `translate(${radius + 7} 0) rotate(${upsideDown ? 180 : 0})`,
        "text-anchor": upsideDown ? "end" : "start",
        "dominant-baseline": "middle",
        "font-size": 10,
      },
      nodes.length > mostNamed ? "" : name.replace(/^(.{15}).{2,}/u, "$1…"),
    );
    const dot = shape("circle", { cx: radius, r: Math.min(3, 300 / nodes.length) }, shape("title", {}, name));
    return shape("g", { transform: `rotate(${degrees(node)})` }, dot, label);
  });
  return shape("svg", { viewBox: "-235 -235 470 470", role: "img", "aria-label": "The graph" }, ...chords, ...marks);
}

/**
 * @param {string[]} nodes
 * @param {number[][]} shares has a row for each node, with its attention to each
 */
export function drawGraph(nodes, shares) {
  const links = shares
    .flatMap((row, reader) => row.map((share, read) => ({ reader, read, share })))
    .filter(({ reader, read }) => reader !== read)
    .sort((a, b) => b.share - a.share);
  element("graph").append(circle(nodes, links.slice(0, Math.min(3 * nodes.length, mostDrawn))));
  /** @type {import("./table.js").Column<Link>[]} */
  const columns = [
    { title: "Series", value: (link) => nodes[link.reader] },
    { title: "Reads", value: (link) => nodes[link.read] },
    { title: "Attention", value: (link) => link.share, text: (link) => percent(link.share) },
  ];
  table(element("links"), columns, links, { pageRows: 12 });
}
