// Listens to the host, and passes what happens in each turn to the parts of this folder.
// Every listener returns nothing and throws nothing, so it can never change, delay or fail the host's work.
import { configOf, warn } from "../host.js";
import { memory, sessionOf } from "./memory.js";
import { noteDiagnostic, noteMessage, noteShown } from "./messages.js";
import { abandon, stopWaitingForOrphans, waitForOrphans } from "./orphans.js";
import { noteToolEvent } from "./siblings.js";

/** @typedef {import("../host.js").Sdk} Sdk */
/** @typedef {import("./memory.js").Session} Session */

const COMMAND = /^\s*\/(?!steer\b|tell\b)/i;
const STOP = /^\s*(\/(stop|new|reset)\b|(stop|abort)\W*$)/i;

/**
 * Hooks can only be added while the plugin registers.
 * @param {any} api
 * @param {Sdk} sdk
 */
export function addHooks(api, sdk) {
  const hooks = { message_received: onMessage, before_message_write: onWrite, model_call_started: onModelCall };
  for (const [name, hook] of Object.entries(hooks)) {
    safely(api, () => api.on?.(name, safely(api, (event, context) => hook(event, context, api))))();
  }
  /** @type {ReturnType<typeof listen>} */
  let listener;
  const start = safely(api, () => (listener = listen(api, sdk, true)));
  const stop = safely(api, () => listener?.stop());
  safely(api, () => api.registerService?.({ id: "sessions-wait", start, stop }))();
}

/**
 * Says whether the host's events are being followed. Outside a gateway no service starts, so a tool does it.
 * @param {any} api
 * @param {Sdk} sdk
 */
export function ensureListening(api, sdk) {
  if (!memory().listener) safely(api, () => listen(api, sdk, false))();
  return Boolean(memory().listener);
}

/**
 * Takes over from whichever copy of the plugin was listening.
 * @param {any} api
 * @param {Sdk} sdk
 * @param {boolean} isService
 */
function listen(api, sdk, isService) {
  if (!api.runtime?.events) return undefined;
  const shared = memory();
  shared.listener?.stop();
  const onIdle = safely(api, (/** @type {Session} */ session) => isService && session.left.size > 0 && waitForOrphans(api, session));
  const stops = [api.runtime.events.onAgentEvent(safely(api, (event) => onAgentEvent(event, onIdle)))];
  const listener = {
    isService,
    stop() {
      if (shared.listener !== listener) return;
      shared.listener = undefined;
      shared.sessions.forEach(stopWaitingForOrphans);
      for (const stop of stops) safely(api, stop)();
    },
  };
  shared.listener = listener;
  for (const session of shared.sessions.values()) if (!session.turn) onIdle(session);
  safely(api, async () => {
    const { onDiagnosticEvent } = await sdk.diagnostics();
    if (shared.listener === listener) stops.push(onDiagnosticEvent(safely(api, onDiagnostic)));
  })();
  return listener;
}

/**
 * @param {{ stream: string, runId: string, sessionKey?: string, data: any }} event
 * @param {(session: Session) => void} onIdle
 */
function onAgentEvent({ stream, runId, sessionKey, data }, onIdle) {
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
function onMessage({ content = "", messageId, sessionKey }, context, api) {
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
function onWrite({ message: { role, provenance, idempotencyKey } }, { sessionKey = "" }, api) {
  const turn = memory().sessions.get(sessionKey)?.turn;
  const isSomeone = !provenance || provenance.kind === "external_user" || provenance.sourceTool === "sessions_send";
  if (role !== "user" || !isSomeone || !turn?.observers.size || typeof idempotencyKey !== "string") return;
  const id = idempotencyKey.replace(/:user$/, "");
  if (id !== turn.runId) noteMessage(turn, id, steers(api, "webchat"));
}

/** @param {{ runId: string, contextTokenBudget?: number }} event */
function onModelCall({ runId, contextTokenBudget }) {
  const turn = memory().running.get(runId)?.turn;
  if (!turn) return;
  turn.contextTokens = contextTokenBudget;
  turn.begun.clear();
  noteShown(turn);
}

/** @param {{ type: string, sessionKey?: string, lane?: string }} event */
function onDiagnostic(event) {
  if (!event.type.startsWith("message.") && event.type !== "queue.lane.enqueue") return;
  const turn = memory().sessions.get(event.sessionKey ?? event.lane?.replace(/^session:/, "") ?? "")?.turn;
  if (turn) noteDiagnostic(turn, event);
}

/**
 * @param {any} api
 * @param {(...args: any[]) => unknown} work
 * @returns {(...args: any[]) => undefined}
 */
function safely(api, work) {
  const complain = (/** @type {unknown} */ error) => warn(api, `Cannot follow the gateway's events: ${error}`);
  return (...args) => {
    try {
      const result = work(...args);
      if (result instanceof Promise) result.catch(complain);
    } catch (error) {
      complain(error);
    }
  };
}
