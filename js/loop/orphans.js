// A controller that ends its turn hears nothing of the children that it spawned with `expectsCompletionMessage: false`.
// This waits for those orphans while it is idle, and wakes it once.
import { call } from "../calls.js";
import { describeGateway } from "../host.js";

/** @typedef {import("./memory.js").Session} Session */

/**
 * @param {any} api
 * @param {Session} session
 */
export async function waitForOrphans(api, session) {
  stopWaitingForOrphans(session);
  const own = (session.orphanWait = new AbortController());
  const { key: sessionKey, origin: { agentId, deliveryContext } = {} } = session;
  try {
    const request = { operation: { waitForOrphans: describeGateway(api, { sessionKey, agentId }, session) }, target: [...session.left] };
    // Without the host's rule of who sees what, the wait sees the session's descendants, which is all that it needs.
    const notice = await call(request, {}, own.signal);
    session.left.clear();
    if (!notice) return;
    const { system } = api.runtime;
    system.enqueueSystemEvent(notice, { sessionKey, agentId, deliveryContext });
    // Only this source wakes a session whose heartbeats are off.
    const source = "background-task";
    system.requestHeartbeat({ source, reason: source, intent: "immediate", sessionKey, agentId, heartbeat: { target: "last" } });
  } catch (error) {
    if (!own.signal.aborted) throw error;
  } finally {
    if (session.orphanWait === own) session.orphanWait = undefined;
  }
}

/**
 * The children stay in `left`, to be waited for again.
 * @param {Session} session
 */
export function stopWaitingForOrphans(session) {
  session.orphanWait?.abort();
  session.orphanWait = undefined;
}

/**
 * The user has stopped the session, and must not hear from it again.
 * @param {Session} session
 */
export function abandon(session) {
  stopWaitingForOrphans(session);
  session.left.clear();
  if (session.turn) session.turn.spawned = [];
}
