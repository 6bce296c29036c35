// @ts-check
// A table that is sorted by a click on a heading, and shows a page of its rows at a time.
import { button, create } from "./document.js";
import { brief, fixed, none } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string | null} value is what it is sorted by
 * @property {(row: Row) => string | Node} [text] is what it shows, if not the value
 * @property {(row: Row) => string} [tone] gives a class to a cell
 */

/**
 * @template Row
 * @typedef {object} Options
 * @property {number} [sortBy] is the index of a column
 * @property {boolean} [descending]
 * @property {number} [pageRows]
 * @property {string} [empty] stands in place of a table with no rows
 * @property {(row: Row) => void} [choose] makes each row answer a click, or Enter
 */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Rows with no value come last either way.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} descending
 */
function sorted(rows, column, descending) {
  const way = descending ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: column.value(row) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return way * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`));
  });
  return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cell(column, row) {
  const value = column.value(row);
  if (value == null) return create("td", {}, none);
  const plain = typeof value === "string" ? value : Number.isInteger(value) ? `${value}` : brief(value);
  const made = create("td", { className: column.tone?.(row) ?? "" }, column.text?.(row) ?? plain);
  made.classList.toggle("text", typeof value === "string");
  return made;
}

/**
 * Makes a table, and gives the function that replaces its rows. That keeps its order and its page.
 * @template Row
 * @param {HTMLElement} into
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {Options<Row>} [options]
 * @returns {(rows: Row[]) => void}
 */
export function table(into, columns, rows, options = {}) {
  const { pageRows = 15, empty = "There are none.", choose } = options;
  let { sortBy = -1, descending = false } = options;
  let ordered = rows;
  let page = 0;
  /** @type {Row | undefined} */
  let chosen;

  const headings = columns.map(({ title }, i) => create("th", { scope: "col" }, button(title, () => sortOn(i))));
  const body = create("tbody");
  const frame = create("table", {}, create("thead", {}, create("tr", {}, ...headings)), body);
  const place = create("span");
  const previous = button("Previous", () => show(page - 1));
  const next = button("Next", () => show(page + 1));
  const pager = create("div", { className: "pager" }, place, previous, next);
  const nothing = create("p", { className: "small" }, empty);
  into.replaceChildren(create("div", { className: "scrolls" }, frame), pager, nothing);

  /** @param {Row} row */
  function line(row) {
    const made = create("tr", { className: row === chosen ? "chosen" : "" }, ...columns.map((c) => cell(c, row)));
    if (!choose) return made;
    made.tabIndex = 0;
    made.onclick = () => {
      chosen = row;
      for (const other of body.rows) other.classList.toggle("chosen", other === made);
      choose(row);
    };
    made.onkeydown = (event) => {
      if (event.key === "Enter") made.click();
    };
    return made;
  }

  /** @param {number} wanted */
  function show(wanted) {
    const pages = Math.ceil(ordered.length / pageRows);
    page = Math.max(Math.min(wanted, pages - 1), 0);
    const first = page * pageRows;
    const lines = ordered.slice(first, first + pageRows).map(line);
    // Rows that have not changed stay, so that a refresh takes away no focus, selection or click.
    lines.forEach((made, i) => {
      if (i >= body.rows.length) body.append(made);
      else if (choose || !made.isEqualNode(body.rows[i])) body.rows[i].replaceWith(made);
    });
    while (body.rows.length > lines.length) body.deleteRow(-1);
    headings.forEach((heading, i) => {
      heading.ariaSort = i === sortBy ? (descending ? "descending" : "ascending") : null;
      heading.className = lines.some((made) => made.cells[i].classList.contains("text")) ? "text" : "";
    });
    place.textContent = `${fixed(first + 1, 0)} to ${fixed(first + lines.length, 0)} of ${fixed(ordered.length, 0)}`;
    previous.disabled = page === 0;
    next.disabled = page >= pages - 1;
    pager.hidden = pages < 2;
    frame.hidden = pages === 0;
    nothing.hidden = pages > 0;
  }

  /** @param {Row[]} fresh */
  function update(fresh) {
    rows = fresh;
    ordered = sortBy < 0 ? rows : sorted(rows, columns[sortBy], descending);
    show(page);
  }

  /** @param {number} column */
  function sortOn(column) {
    descending = column === sortBy && !descending;
    sortBy = column;
    page = 0;
    update(rows);
  }

  update(rows);
  return update;
}
