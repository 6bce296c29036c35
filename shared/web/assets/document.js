// @ts-check
// Reading and making elements. Text goes in only as text nodes, so a user's words never become markup.

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** The data that was written into the page. */
export const data = () => JSON.parse(element("data").textContent ?? "null");

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 */
export function create(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export const button = (label, onclick, properties) =>
  create("button", { type: "button", onclick, ...properties }, label);

/**
 * Fills a list of figures.
 * @param {HTMLElement} into
 * @param {string[][]} figures each a name, a value, and perhaps a class
 */
export function showFigures(into, figures) {
  const items = figures.map(([name, value, className = ""]) =>
    create("div", {}, create("dt", {}, name), create("dd", { className }, value)),
  );
  into.replaceChildren(...items);
}
