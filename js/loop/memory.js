// What the plugin remembers of each session. One gateway loads several copies of this module, and hooks run in
// another copy than tools, so the memory is plain data on `globalThis`. Losing it can repeat a report, but never drop one.

/**
 * @typedef {object} Session
 * @property {string} key
 * @property {number} usedAt
 * @property {Map<string, number>} told The ids of the ends and questions that it was given, and when.
 * @property {Set<string>} left The keys of the children that it stopped waiting for, and whose ends the host will not announce.
 * @property {{ agentId?: string, deliveryContext?: object }} [origin] Where its replies go.
 * @property {AbortController} [orphanWait] Ends the wait for `left`.
 * @property {Turn} [turn]
 *
 * @typedef {object} Turn
 * @property {string} runId
 * @property {number} [contextTokens] The model's window, which only OpenClaw's own runner reports.
 * @property {Set<string>} begun The ids of the calls to our tools whose start the host has reported.
 * @property {Set<string>} sending The ids of the spawns and sends in progress.
 * @property {string[]} spawned The keys of the children that it spawned with `expectsCompletionMessage: false`.
 * @property {Map<string, import("./messages.js").Message>} messages What people wrote while it ran, by id.
 * @property {Set<() => void>} observers Called at each change.
 *
 * @typedef {object} Memory
 * @property {Map<string, Session>} sessions By key, the least recently used first.
 * @property {Map<string, Session>} running By the run id of their turn.
 * @property {Set<() => void>} nudges One for each wait in progress.
 * @property {{ stop(): void, isService: boolean }} [listener] The one copy that listens to the host's events.
 */

/** A wait with no target leaves out the children that ended over a day ago. */
const KEPT_MS = 25 * 3600_000;
/** The number goes up when the shape changes, as an upgrade loads a new copy beside the old ones. */
const NAME = Symbol.for("openclaw-sessions-wait.memory.1");

/** @returns {Memory} */
export function memory() {
  return (/** @type {any} */ (globalThis)[NAME] ??= { sessions: new Map(), running: new Map(), nudges: new Set() });
}

/** @param {string} key */
export function sessionOf(key) {
  const { sessions, running } = memory();
  /** @type {Session} */
  const session = sessions.get(key) ?? { key, usedAt: 0, told: new Map(), left: new Set() };
  session.usedAt = Date.now();
  sessions.delete(key);
  for (const old of sessions.values()) {
    if (old.usedAt > session.usedAt - KEPT_MS) break;
    if (old.orphanWait) continue;
    sessions.delete(old.key);
    if (old.turn) running.delete(old.turn.runId);
  }
  sessions.set(key, session);
  return session;
}

/**
 * @param {Session} session
 * @param {string[]} newsIds
 */
export function remember({ told }, newsIds) {
  for (const [id, at] of told) if (at < Date.now() - KEPT_MS) told.delete(id);
  for (const id of newsIds) told.set(id, Date.now());
}

/** @param {Turn} turn */
export function changed(turn) {
  for (const observer of turn.observers) observer();
}

/**
 * Resolves once `holds` does, or the call has ended.
 * @param {Turn} turn
 * @param {() => boolean} holds
 * @param {AbortSignal} ended
 * @returns {Promise<void>}
 */
export function until({ observers }, holds, ended) {
  return new Promise((resolve) => {
    function look() {
      if (!ended.aborted && !holds()) return;
      observers.delete(look);
      resolve();
    }
    observers.add(look);
    ended.addEventListener("abort", look);
    look();
  });
}
