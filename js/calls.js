// Turns the addon's messages into promises.
import { failure, native } from "./native.js";

/**
 * @typedef {object} Hooks
 * @property {AbortSignal | null} [signal]
 * @property {((report: any) => unknown) | null} [onProgress]
 * @property {Record<string, (question: any) => Promise<unknown>>} [host] What the addon may ask of the gateway.
 *
 * @typedef {Hooks & { resolve: (json: string) => void, reject: (error: unknown) => void }} Pending
 */

/** @type {Map<number, Pending>} */
const pending = new Map();
/** @type {import("./native.js").Channel | undefined} */
let channel;
/** Holds the event loop open while any call is pending. @type {NodeJS.Timeout | undefined} */
let keepAlive;
/** One listener for each signal, however many calls share it. @type {WeakMap<AbortSignal, Set<number>>} */
const callsBySignal = new WeakMap();
let lastId = 0;

/**
 * Resolves to the reply as JSON text.
 * @param {{ operation: unknown, target?: unknown, options?: unknown }} request
 * @param {Hooks} hooks
 * @returns {Promise<string>}
 */
export function call(request, hooks) {
  return new Promise((resolve, reject) => {
    hooks.signal?.throwIfAborted();
    const { addon, executable } = native();
    channel ??= new addon.Channel(executable, receive);
    const id = (lastId = (lastId + 1) >>> 0);
    channel.start(id, toJson({ ...request, wantsProgress: Boolean(hooks.onProgress) }), process.env);
    pending.set(id, { ...hooks, resolve, reject });
    keepAlive ??= setInterval(() => {}, 2 ** 30);
    if (hooks.signal) listen(hooks.signal, id);
  });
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

/** @type {import("./native.js").Listener} */
function receive(id, kind, json, ticket) {
  if (kind === "reply") {
    forget(id)?.resolve(json);
  } else if (kind === "error") {
    const { code, message } = JSON.parse(json);
    forget(id)?.reject(failure(code, message));
  } else {
    // An exception must not escape into the addon, where it would end the process.
    serve(id, kind, JSON.parse(json), ticket).catch((error) => abandon(id, error));
  }
}

/**
 * @param {number} id
 * @param {string} kind
 * @param {unknown} message
 * @param {number} ticket
 */
async function serve(id, kind, message, ticket) {
  if (kind === "progress") {
    await pending.get(id)?.onProgress?.(message);
    return;
  }
  let answer = null;
  try {
    answer = await pending.get(id)?.host?.[kind](message);
  } finally {
    channel?.answer(ticket, JSON.stringify(answer ?? null));
  }
}

/**
 * @param {AbortSignal} signal
 * @param {number} id
 */
function listen(signal, id) {
  callsBySignal.set(signal, (callsBySignal.get(signal) ?? new Set()).add(id));
  signal.addEventListener("abort", onAbort);
}

/** @this {AbortSignal} */
function onAbort() {
  for (const id of callsBySignal.get(this) ?? []) abandon(id, this.reason);
}

/**
 * @param {number} id
 * @param {unknown} reason
 */
function abandon(id, reason) {
  channel?.cancel(id);
  forget(id)?.reject(reason);
}

/** @param {number} id */
function forget(id) {
  const ended = pending.get(id);
  pending.delete(id);
  const sharing = ended?.signal && callsBySignal.get(ended.signal);
  if (sharing?.delete(id) && sharing.size === 0) ended?.signal?.removeEventListener("abort", onAbort);
  if (pending.size === 0) {
    clearInterval(keepAlive);
    keepAlive = undefined;
  }
  return ended;
}
