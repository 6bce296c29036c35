// @ts-check
// Moving a timeline's view with a mouse, with fingers, with keys and with buttons.
import { button } from "./document.js";

/**
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {import("uplot")} Plot
 * @typedef {{label: string, title: string, keys: string[], move: (timeline: Timeline) => void}} Move
 */

/** @type {Move[]} */
const moves = [
  { label: "‹", title: "Earlier", keys: ["ArrowLeft"], move: (timeline) => timeline.pan(-0.25) },
  { label: "−", title: "Zoom out", keys: ["-", "_"], move: (timeline) => timeline.zoom(0.5) },
  { label: "+", title: "Zoom in", keys: ["+", "="], move: (timeline) => timeline.zoom(2) },
  { label: "›", title: "Later", keys: ["ArrowRight"], move: (timeline) => timeline.pan(0.25) },
  { label: "All", title: "Show all", keys: ["0", "Home", "Escape"], move: (timeline) => timeline.showAll() },
];

/**
 * @param {HTMLElement} into
 * @param {() => Timeline | undefined} current gives the timeline that is on the page now
 */
export function zoomButtons(into, current) {
  const buttons = moves.map(({ label, title, move }) => {
    const press = () => {
      const timeline = current();
      if (timeline) move(timeline);
    };
    return button(label, press, { title, ariaLabel: title });
  });
  into.replaceChildren(...buttons);
}

/**
 * A mouse selects a span, or with Shift drags the view. One finger drags it, and two pinch it.
 * @param {Plot} u
 * @param {Timeline} timeline
 */
function followPointers(u, timeline) {
  /** @type {Map<number, number>} Each pointer that is down, and how far from the left it is. */
  const pointers = new Map();
  /** @param {PointerEvent} event */
  const leftOf = (event) => event.clientX - u.over.getBoundingClientRect().left;
  /** @type {(left: number, width: number) => void} */
  const select = (left, width) => u.setSelect({ left, width, top: 0, height: u.over.clientHeight }, false);

  u.over.onpointerdown = (event) => {
    if (event.button !== 0) return;
    u.over.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, leftOf(event));
  };
  u.over.onpointermove = (event) => {
    const was = pointers.get(event.pointerId);
    if (was === undefined) return;
    const now = leftOf(event);
    const width = u.over.clientWidth;
    if (event.pointerType === "mouse" && !event.shiftKey) {
      const inside = Math.max(Math.min(now, width), 0);
      select(Math.min(was, inside), Math.abs(inside - was));
      return;
    }
    pointers.set(event.pointerId, now);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other === undefined) timeline.pan((was - now) / width);
    else timeline.zoom(Math.max(Math.abs(now - other), 20) / Math.max(Math.abs(was - other), 20), other / width);
  };
  u.over.onpointerup = (event) => {
    const { left, width } = u.select;
    if (width > 5) timeline.show(u.posToVal(left, "x"), u.posToVal(left + width, "x"));
    select(0, 0);
    pointers.delete(event.pointerId);
  };
  u.over.onpointercancel = (event) => pointers.delete(event.pointerId);
}

/**
 * @param {HTMLElement} into the chart's element, which takes the keys
 * @param {Plot} u
 * @param {Timeline} timeline
 */
export function addGestures(into, u, timeline) {
  followPointers(u, timeline);
  u.over.ondblclick = () => timeline.showAll();
  u.over.onwheel = (event) => {
    // The wheel scrolls the page, unless the chart has been chosen. A touchpad's pinch comes with Ctrl.
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && document.activeElement !== into) return;
    event.preventDefault();
    if (sideways) timeline.pan(event.deltaX / u.over.clientWidth);
    else timeline.zoom(Math.exp(-event.deltaY / 300), event.offsetX / u.over.clientWidth);
  };
  into.tabIndex = 0;
  into.onkeydown = (event) => {
    const chosen = moves.find(({ keys }) => keys.includes(event.key));
    if (!chosen || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    chosen.move(timeline);
  };
}
