// The Node API. Its arguments are checked in Rust, except for those that JSON cannot carry.
import { call } from "./calls.js";
import { failure } from "./native.js";

/** @typedef {typeof import("../index.js")} Api */
/** @typedef {import("../index.js").Report} Report */

/** @type {Api["waitSession"]} */
export const waitSession = (/** @type {string} */ target, /** @type {unknown} */ options) => ask("waitSession", target, options);

/** @type {Api["checkSession"]} */
export const checkSession = (/** @type {string} */ target, /** @type {unknown} */ options) => ask("checkSession", target, options);

/** @type {Api["waitSessions"]} */
export const waitSessions = (targets, options) => ask("waitSessions", targets, options);

/** @type {Api["listSessions"]} */
export const listSessions = (options) => ask("listSessions", undefined, options);

/**
 * The watch begins now, and not at the first `next()`. Reports queue here until they are taken, and an error comes
 * after them. A generator would not do, as its `return()` waits for a pending `next()`.
 * @param {unknown} [targets]
 * @param {any} [options]
 * @returns {AsyncIterableIterator<Report>}
 */
export function watchSessions(targets, options) {
  if (options === undefined && targets?.constructor === Object) return watchSessions(undefined, targets);
  const stopping = new AbortController();
  /** @type {ReadableStream<{ report: Report } | { error: unknown }>} */
  const queue = new ReadableStream({
    start(items) {
      const add = (/** @type {any} */ item) => stopping.signal.aborted || items.enqueue(item);
      ask("watchSessions", targets, options, { report: (report) => void add({ report }) }, stopping.signal)
        .catch((error) => add({ error }))
        .then(() => stopping.signal.aborted || items.close());
    },
    cancel: () => stopping.abort(),
  });
  const reader = queue.getReader();
  return {
    async next() {
      const { value } = await reader.read();
      if (!value) return { done: true, value: undefined };
      if ("report" in value && !options?.signal?.aborted) return { done: false, value: value.report };
      await reader.cancel();
      throw "error" in value ? value.error : options.signal.reason;
    },
    return: () => reader.cancel().then(() => ({ done: true, value: undefined })),
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/**
 * @param {string} name
 * @param {unknown} target
 * @param {any} given
 * @param {import("./calls.js").Handlers} [handlers]
 * @param {AbortSignal} [stopping]
 */
async function ask(name, target, given, handlers, stopping) {
  if (typeof (given ?? {}) !== "object" || Array.isArray(given)) throw invalid("options must be an object.");
  const { signal, onProgress, ...options } = given ?? {};
  if (signal && typeof signal.throwIfAborted !== "function") throw invalid("signal must be an AbortSignal.");
  if (onProgress && typeof onProgress !== "function") throw invalid("onProgress must be a function.");
  if (onProgress && ["checkSession", "listSessions"].includes(name)) throw invalid(`${name} has no option onProgress.`);
  for (const [option, value] of Object.entries(options)) {
    if (value instanceof Date && Number.isNaN(value.getTime())) throw invalid(`${option} is an invalid Date.`);
  }
  // Whatever `onProgress` returns stays out of the addon, as it may not be JSON.
  const progress = onProgress && (async (/** @type {Report} */ report) => void (await onProgress(report)));
  const either = signal && stopping ? AbortSignal.any([signal, stopping]) : (signal ?? stopping);
  return call({ operation: { library: name }, target, options }, { ...handlers, progress }, either);
}

/** @param {string} message */
const invalid = (message) => failure("INVALID_ARGUMENT", message);
