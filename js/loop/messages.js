// Decides when a message to a busy session should end its wait: only if the model will then be shown it.
//
// No event says that. Hooks tell that a message has come, before the host has decided whether to steer it into the
// running turn or to keep it for the next. So a message falls due after a pause, unless the host's diagnostic
// events settle it sooner, one way or the other.
import { changed, until } from "./memory.js";

/** @typedef {import("./memory.js").Turn} Turn */
/**
 * @typedef {object} Message
 * @property {"undecided" | "steered" | "gone"} fate `gone`: shown to the model, or kept for a later turn.
 * @property {boolean} [isDue]
 * @property {NodeJS.Timeout} [timer]
 */

const UNDECIDED_MS = 1200;
/** The host may still turn back after it has set out to steer, and it gathers messages for Codex for 500 ms. */
const STEERING_MS = 800;
/** A pause is counted in ticks, so that it lasts longer while the host is too busy to decide. */
const TICK_MS = 25;

/**
 * @param {Turn} turn
 * @param {string} id
 * @param {boolean} isLikelySteered False for what looks like a command, and in a queue mode that doesn't steer.
 */
export function noteMessage(turn, id, isLikelySteered) {
  if (turn.messages.has(id)) return;
  /** @type {Message} */
  const message = { fate: "undecided" };
  turn.messages.set(id, message);
  if (isLikelySteered) dueIn(turn, message, UNDECIDED_MS);
}

/**
 * @param {Turn} turn
 * @param {{ type: string, source?: string, messageId?: string }} event
 */
export function noteDiagnostic(turn, { type, source = "", messageId }) {
  const undecided = [...turn.messages.values()].filter(({ fate }) => fate === "undecided");
  if (type === "message.queued" && source === "followup-queue-steer") {
    for (const message of undecided) dueIn(turn, message, STEERING_MS);
  } else if (type === "message.queued" && source.includes("embedded")) {
    for (const message of undecided) dueIn(turn, Object.assign(message, { fate: "steered" }), STEERING_MS);
  } else if (type === "queue.lane.enqueue") {
    // A run of its own now waits behind this turn.
    undecided.slice(-1).forEach(drop);
  } else if (type === "message.processed" && messageId) {
    // Up to 2026.7 this follows the steering at once. Later it comes only once the model has the message, if ever.
    const message = turn.messages.get(messageId);
    if (!message) turn.messages.set(messageId, { fate: "gone" });
    else if (message.fate === "undecided") drop(message);
  }
}

/**
 * The model is being called, with every message that has been steered so far.
 * @param {Turn} turn
 */
export function noteShown(turn) {
  for (const message of turn.messages.values()) {
    if (message.fate === "steered") drop(message);
    else clearDue(message);
  }
}

/**
 * Resolves when a message is due.
 * @param {Turn} turn
 * @param {AbortSignal} ended
 */
export function spokenTo(turn, ended) {
  return until(turn, () => [...turn.messages.values()].some(({ isDue }) => isDue), ended);
}

/**
 * @param {Turn} turn
 * @param {Message} message
 * @param {number} milliseconds
 */
function dueIn(turn, message, milliseconds) {
  clearDue(message);
  let ticks = milliseconds / TICK_MS;
  message.timer = setInterval(() => {
    if (--ticks > 0) return;
    clearDue(message);
    message.isDue = true;
    changed(turn);
  }, TICK_MS).unref();
}

/** @param {Message} message */
function clearDue(message) {
  clearInterval(message.timer);
  message.isDue = false;
}

/** @param {Message} message */
function drop(message) {
  clearDue(message);
  message.fate = "gone";
}
