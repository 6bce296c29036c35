// @ts-check
// Requests to the console. A page keeps asking whatever goes wrong, so it recovers by itself, and meanwhile says so.
import { element } from "./document.js";

/** @type {Map<() => Promise<unknown>, string>} What each repeated task last failed with. */
const failures = new Map();

/** In milliseconds. It is longer than any wait that a page asks for. */
const patience = 20_000;

/** A request has failed. Any other error is a fault of the page. */
export class Failure extends Error {
  /**
   * @param {string} message
   * @param {number} [status]
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function request(path, init) {
  // The origin leaves out any password that was typed into the address, with which a browser would refuse to fetch.
  const response = await fetch(`${location.origin}/api/${path}`, init).catch(() => {
    throw new Failure("The console does not answer");
  });
  const body = await response.json().catch(() => ({ error: `The console answered with status ${response.status}` }));
  if (body.error) throw new Failure(body.error, response.status);
  return body;
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} [query]
 * @param {AbortSignal} [signal]
 */
export function get(path, query = {}, signal) {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, `${value}`]));
  const timeout = AbortSignal.timeout(patience);
  return request(`${path}?${search}`, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
}

/**
 * @param {string} path
 * @param {object} body
 */
export const post = (path, body) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

function showLink() {
  const [failure] = failures.values();
  document.body.classList.toggle("lost", failure !== undefined);
  element("lost").hidden = failure === undefined;
  element("link").className = failure ? "badge bad" : "badge good";
  element("link").textContent = failure ? "out of date" : "up to date";
  const text = failure ? `${failure}. What you see may be out of date. The page keeps trying.` : "";
  if (element("lost").textContent !== text) element("lost").textContent = text;
}

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A page that nobody sees asks for nothing, since a browser allows all its tabs only six connections together. */
async function visible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Does a task again and again, with a pause between, until a signal ends that.
 * @param {number} milliseconds
 * @param {() => Promise<unknown>} task
 * @param {AbortSignal} [signal]
 */
export async function repeat(milliseconds, task, signal) {
  while (!signal?.aborted) {
    try {
      await task();
      failures.delete(task);
    } catch (error) {
      if (signal?.aborted) break;
      if (!(error instanceof Failure)) reportError(error);
      failures.set(task, /** @type {Error} */ (error).message);
    }
    showLink();
    await sleep(failures.has(task) ? 1000 : milliseconds);
    await visible();
  }
  failures.delete(task);
}

/**
 * Follows a log of rows, and keeps its latest.
 * @template Row
 */
export class Rows {
  /** @type {Row[]} */
  all = [];
  next = 0;
  ended = false;

  /** @param {number} most */
  constructor(most) {
    this.most = most;
  }

  /**
   * Takes an answer, and reports whether anything has changed.
   * @param {{first: number, next: number, ended: boolean}} range
   * @param {Row[]} rows
   */
  take({ first, next, ended }, rows) {
    const follows = first === this.next;
    this.all = (follows ? this.all.concat(rows) : rows).slice(-this.most);
    this.next = next;
    this.ended = ended;
    return rows.length > 0 || !follows;
  }
}
