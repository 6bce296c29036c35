// @ts-check
// The light and the dark theme. A canvas does not follow the style sheet by itself, so charts are told of a change.
import { create, element } from "./document.js";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const probe = document.body.appendChild(create("span", { hidden: true }));

/** @type {Map<string, string>} */
const resolved = new Map();

/** Has a "change" event whenever the charts must be painted again. */
export const theme = new EventTarget();

/**
 * A colour of the style sheet, as it is now.
 * @param {string} name
 */
export function colour(name) {
  if (!resolved.has(name)) {
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color);
  }
  return /** @type {string} */ (resolved.get(name));
}

export const isPrinting = () => root.classList.contains("printing");

function changed() {
  resolved.clear();
  theme.dispatchEvent(new Event("change"));
}

/** @param {boolean} printing */
function setPrinting(printing) {
  root.classList.toggle("printing", printing);
  changed();
}

/** A page in a sandbox, as in a notebook, has no storage. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

root.style.colorScheme = storage()?.getItem("barcast-theme") ?? "";
element("theme").addEventListener("click", () => {
  const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : prefersDark.matches;
  root.style.colorScheme = isDark ? "light" : "dark";
  storage()?.setItem("barcast-theme", root.style.colorScheme);
  changed();
});
prefersDark.addEventListener("change", changed);
matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
