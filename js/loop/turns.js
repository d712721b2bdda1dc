// Follows each session's turn through the host's events, and passes what happens in it to the other parts of this folder.
import { configOf } from "../host.js";
import { memory, sessionOf } from "./memory.js";
import { noteDiagnostic, noteMessage, noteShown } from "./messages.js";
import { abandon, stopWaitingForOrphans } from "./orphans.js";
import { noteToolEvent } from "./siblings.js";

/** @typedef {import("./memory.js").Session} Session */

const COMMAND = /^\s*\/(?!steer\b|tell\b)/i;
const STOP = /^\s*(\/(stop|new|reset)\b|(stop|abort)\W*$)/i;

/**
 * @param {{ stream: string, runId: string, sessionKey?: string, data: any }} event
 * @param {(session: Session) => void} onIdle
 */
export function onAgentEvent({ stream, runId, sessionKey, data }, onIdle) {
  const { running, nudges } = memory();
  // The tool events of a channel's turn don't name their session.
  const session = running.get(runId);
  if (stream === "tool" && session?.turn) noteToolEvent(session.turn, data);
  if (stream !== "lifecycle") return;
  if (data.phase === "start" && sessionKey && !session) beginTurn(sessionOf(sessionKey), runId);
  if (data.phase !== "end" && data.phase !== "error") return;
  for (const nudge of nudges) nudge();
  if (!session) return;
  endTurn(session, data.aborted === true);
  onIdle(session);
}

/**
 * @param {Session} session
 * @param {string} runId
 */
function beginTurn(session, runId) {
  const { running } = memory();
  stopWaitingForOrphans(session);
  if (session.turn) running.delete(session.turn.runId);
  running.set(runId, session);
  session.turn = { runId, begun: new Set(), sending: new Set(), spawned: [], messages: new Map(), observers: new Set() };
}

/**
 * @param {Session} session
 * @param {boolean} wasAborted
 */
function endTurn(session, wasAborted) {
  const { turn } = session;
  if (!turn) return;
  // In the queue mode `interrupt`, a message aborts the turn. Any other abort is a stop.
  if (wasAborted && ![...turn.messages.values()].some(({ fate }) => fate === "undecided")) abandon(session);
  // A message can cut in before the model has begun to wait.
  if (turn.messages.size > 0) for (const key of turn.spawned) session.left.add(key);
  noteShown(turn);
  memory().running.delete(turn.runId);
  session.turn = undefined;
}

/**
 * @param {{ content?: string, messageId?: string, sessionKey?: string }} event
 * @param {{ sessionKey?: string, channelId?: string }} context
 * @param {any} api
 */
export function onMessage({ content = "", messageId, sessionKey }, context, api) {
  const session = memory().sessions.get(sessionKey ?? context.sessionKey ?? "");
  if (session && STOP.test(content)) return abandon(session);
  const isLikelySteered = steers(api, context.channelId) && !COMMAND.test(content);
  if (session?.turn) noteMessage(session.turn, messageId ?? String(Math.random()), isLikelySteered);
}

/**
 * Whether the host is set to hand a channel's messages to the turn in progress.
 * @param {any} api
 * @param {string} [channel]
 */
function steers(api, channel = "") {
  const queue = configOf(api, {}).messages?.queue;
  return (queue?.byChannel?.[channel] ?? queue?.mode ?? "steer") === "steer";
}

/**
 * The Control UI steers by a route that calls `message_received` only after the model has the message. This hook
 * comes in time, but also for a turn's own prompt, so it counts only during a wait.
 * @param {{ message: any }} event
 * @param {{ sessionKey?: string }} context
 * @param {any} api
 */
export function onWrite({ message: { role, provenance, idempotencyKey } }, { sessionKey = "" }, api) {
  const turn = memory().sessions.get(sessionKey)?.turn;
  const isSomeone = !provenance || provenance.kind === "external_user" || provenance.sourceTool === "sessions_send";
  if (role !== "user" || !isSomeone || !turn?.observers.size || typeof idempotencyKey !== "string") return;
  const id = idempotencyKey.replace(/:user$/, "");
  if (id !== turn.runId) noteMessage(turn, id, steers(api, "webchat"));
}

/** @param {{ runId: string, contextTokenBudget?: number }} event */
export function onModelCall({ runId, contextTokenBudget }) {
  const turn = memory().running.get(runId)?.turn;
  if (!turn) return;
  turn.contextTokens = contextTokenBudget;
  turn.begun.clear();
  noteShown(turn);
}

/** @param {{ type: string, sessionKey?: string, lane?: string }} event */
export function onDiagnostic(event) {
  if (!event.type.startsWith("message.") && event.type !== "queue.lane.enqueue") return;
  const turn = memory().sessions.get(event.sessionKey ?? event.lane?.replace(/^session:/, "") ?? "")?.turn;
  if (turn) noteDiagnostic(turn, event);
}
