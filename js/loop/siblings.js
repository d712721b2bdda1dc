// The calls in one model message run side by side, so a wait holds back for the spawns and sends beside it.
//
// This follows the host's tool events. A `before_tool_call` hook would see the same, but any such hook makes
// Codex ask the gateway before each of its own commands.
import { changed, until } from "./memory.js";

/** @typedef {import("./memory.js").Turn} Turn */

const OURS = /(^|_)sessions_(wait|check)$/;
/** Harnesses put prefixes before a tool's name, and so does Tool Search before its id. */
const SENDERS = /(^|[_:])(sessions_spawn|sessions_send)$/;
/** The host reports the start of each call in order, but a slow channel can hold those events up. */
const START_REPORTED_WITHIN_MS = 2000;

/**
 * @param {Turn} turn
 * @param {{ phase: string, name: string, toolCallId: string, args?: any, result?: any }} call
 */
export function noteToolEvent(turn, { phase, name, toolCallId, args, result }) {
  if (phase === "start") {
    if (OURS.test(name)) turn.begun.add(toolCallId);
    if (SENDERS.test(name === "tool_call" ? args?.id : name)) turn.sending.add(toolCallId);
  } else if (phase === "result" && turn.sending.delete(toolCallId)) {
    const receipt = result?.details;
    if (receipt?.childSessionKey && receipt.expectsCompletionMessage === false) turn.spawned.push(receipt.childSessionKey);
  }
  changed(turn);
}

/**
 * Resolves when the spawns and sends beside a call have returned.
 * @param {Turn} turn
 * @param {string} callId
 * @param {AbortSignal} ended
 */
export async function siblingsReturned(turn, callId, ended) {
  // Other harnesses report a call under an id of their own, and run calls in order.
  if (turn.contextTokens && !turn.begun.has(callId)) {
    const late = new Promise((resolve) => setTimeout(resolve, START_REPORTED_WITHIN_MS).unref());
    await Promise.race([until(turn, () => turn.begun.has(callId), ended), late]);
  }
  await until(turn, () => turn.sending.size === 0, ended);
}
