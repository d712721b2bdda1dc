// Runs a call in the addon, as a promise that a signal can abort.
import { failure, native } from "./native.js";

/**
 * What the addon may tell or ask during a call. It waits for the promise of what it asks, so a handler that
 * resolves once its item has been taken turns a call into a stream. A handler that fails ends the call.
 * @typedef {Record<string, ((message: any) => unknown) | null | undefined>} Handlers
 */

/** The pauses, in milliseconds, between tries to start the addon's thread. */
const PAUSES = [10, 50, 250, 1000];

/** One listener for each signal, as Node warns of more than ten. @type {WeakMap<AbortSignal, Set<(reason: unknown) => void>>} */
const callsBySignal = new WeakMap();

/**
 * @param {{ operation: unknown, target?: unknown, options?: unknown }} request
 * @param {Handlers} handlers
 * @param {AbortSignal | null} [signal]
 * @returns {Promise<any>}
 */
export async function call(request, handlers, signal) {
  const json = toJson({ ...request, wantsProgress: Boolean(handlers.progress) });
  for (const pause of [...PAUSES, 0]) {
    signal?.throwIfAborted();
    let reply;
    try {
      reply = start(json, handlers, signal);
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code !== "EAGAIN") throw error;
      if (!pause) throw failure("STATE_UNREADABLE", `Cannot start a thread: ${message}. Try again, or raise the process limit.`);
      await new Promise((resume) => setTimeout(resume, pause));
    }
    if (reply) return reply;
  }
}

/**
 * @param {string} request
 * @param {Handlers} handlers
 * @param {AbortSignal | null} [signal]
 */
function start(request, handlers, signal) {
  const { addon, executable } = native();
  /** @type {{ resolve: (reply: unknown) => void, reject: (reason: unknown) => void } | undefined} */
  let caller;
  const running = new addon.Call(executable, request, process.env, async (handler, json) => {
    // An exception must not escape into the addon, where it would end the process.
    try {
      const message = JSON.parse(json);
      if (handler === "reply") end()?.resolve(message);
      else if (handler === "error") fail(failure(message.code, message.message));
      else if (caller) return JSON.stringify((await handlers[handler]?.(message)) ?? null);
    } catch (error) {
      fail(error);
    }
    return "null";
  });
  const fail = (/** @type {unknown} */ reason) => end()?.reject(reason);
  const unlisten = signal && listen(signal, fail);
  function end() {
    const waiting = caller;
    caller = undefined;
    running.cancel();
    unlisten?.();
    return waiting;
  }
  return new Promise((resolve, reject) => (caller = { resolve, reject }));
}

/**
 * JSON has no NaN or Infinity and would pass them as null, which means "not given".
 * @param {unknown} value
 */
export function toJson(value) {
  const isLost = (/** @type {unknown} */ item) =>
    typeof item === "bigint" || (typeof item === "number" && !Number.isFinite(item));
  return JSON.stringify(value, (_, item) => (isLost(item) ? String(item) : item));
}

/**
 * Gives the function that stops listening.
 * @param {AbortSignal} signal
 * @param {(reason: unknown) => void} abort
 */
function listen(signal, abort) {
  const calls = callsBySignal.get(signal) ?? new Set();
  callsBySignal.set(signal, calls.add(abort));
  signal.addEventListener("abort", onAbort);
  return () => {
    calls.delete(abort);
    if (calls.size === 0) signal.removeEventListener("abort", onAbort);
  };
}

/** @this {AbortSignal} */
function onAbort() {
  for (const abort of callsBySignal.get(this) ?? []) abort(this.reason);
}
