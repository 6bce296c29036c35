// @ts-check
// A run's commands. Each is confirmed in a dialogue, which then shows what came of it.
import { post } from "./api.js";
import { refresh } from "./common.js";
import { button, element } from "./document.js";
import { seconds, stamp, words } from "./format.js";
import { table } from "./table.js";

/**
 * @typedef {{action: string, checkpoint?: string, series?: string}} Command
 * @typedef {Command & {time: string, from: string, outcome: string, error?: string}} Logged
 * @typedef {{name: string, path: string}} Target A run, and its path in the API.
 */

/** @type {Record<string, {label: string, meaning: string}>} */
const actions = {
  halt: { label: "Halt", meaning: "It will open nothing until it is resumed. Its positions and their stops stay." },
  close_all: { label: "Close all", meaning: "It will close every position at the market, and stay halted." },
  resume: {
    label: "Resume",
    meaning: "Every halt is cleared, and it may trade at its next bar. A loss limit counts from the present equity.",
  },
  retry: { label: "Retry", meaning: "The services will take up its failed stages again." },
  promote: { label: "Promote", meaning: "It will forecast with this checkpoint from its next bar." },
  roll_back: { label: "Roll back", meaning: "It will go back to the checkpoint that it used before." },
};

/** Has a "done" event after each command. */
export const commands = new EventTarget();

const dialogue = /** @type {HTMLDialogElement} */ (element("confirm"));
element("cancel").onclick = () => dialogue.close();

/**
 * @param {Target} run
 * @param {Command} command
 */
function confirm(run, command) {
  const { label, meaning } = actions[command.action];
  const question = `Run ${run.name}: ${[label.toLowerCase(), command.checkpoint].filter(Boolean).join(" ")}?`;
  element("question").textContent = question;
  element("meaning").textContent = meaning + (command.series ? ` This is for ${command.series} only.` : "");
  element("outcome").textContent = "";
  element("cancel").textContent = "Cancel";
  element("proceed").textContent = label;
  element("proceed").hidden = false;
  element("proceed").onclick = async () => {
    element("proceed").hidden = true;
    element("cancel").textContent = "Close";
    element("outcome").className = "";
    element("outcome").textContent = "Waiting for the run…";
    const answer = await post(`${run.path}/commands`, { ...command, confirm: run.name }).catch((error) => ({ error }));
    commands.dispatchEvent(new Event("done"));
    if (element("question").textContent !== question) return; // Another command has the dialogue now.
    element("outcome").className = answer.error ? "loss" : "";
    element("outcome").textContent = answer.error ? `${answer.error.message}` : `Done: ${answer.outcome}`;
  };
  dialogue.showModal();
}

/**
 * @param {Target} run
 * @param {Command} command
 */
export function commandButton(run, command) {
  const made = button(actions[command.action].label, () => confirm(run, command));
  // A button that looks the same is kept at a refresh, so all that it does must show in its attributes.
  Object.assign(made.dataset, command);
  made.classList.toggle("danger", command.action === "close_all");
  return made;
}

/**
 * @param {Target} run
 * @param {string[]} offered
 */
export function offerCommands(run, offered) {
  refresh(element("commands"), ...offered.map((action) => commandButton(run, { action })));
}

/** @type {import("./table.js").Column<Logged>[]} */
const columns = [
  { title: "Time", value: (entry) => seconds(entry.time), text: (entry) => stamp(seconds(entry.time)) },
  { title: "Command", value: (entry) => words(entry.action) },
  {
    title: "Outcome",
    value: (entry) => entry.error ?? entry.outcome,
    tone: (entry) => (entry.error ? "wraps loss" : "wraps"),
  },
  { title: "From", value: (entry) => entry.from },
];
export const showLog = table(element("log"), columns, [], { pageRows: 5, empty: "None has been given." });
