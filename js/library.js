// The Node API. Its arguments are checked in Rust, except for those that JSON cannot carry.
import { call } from "./calls.js";
import { failure } from "./native.js";

/** @type {typeof import("../index.js").waitSession} */
export const waitSession = (target, options) => ask({ one: "wait" }, target, options);

/** @type {typeof import("../index.js").checkSession} */
export const checkSession = (target, options) => ask({ one: "check" }, target, options);

/** @type {typeof import("../index.js").waitSessions} */
export const waitSessions = (targets, options) => ask("several", targets, options);

/** @type {typeof import("../index.js").listSessions} */
export const listSessions = (options) => ask("list", undefined, options);

/**
 * @param {unknown} operation
 * @param {unknown} target
 * @param {import("../index.js").Options | undefined} given
 */
async function ask(operation, target, given) {
  if (typeof (given ?? {}) !== "object" || Array.isArray(given)) throw invalid("options must be an object.");
  const { signal, onProgress, ...options } = given ?? {};
  if (signal && typeof signal.throwIfAborted !== "function") throw invalid("signal must be an AbortSignal.");
  if (onProgress && typeof onProgress !== "function") throw invalid("onProgress must be a function.");
  if (options.after instanceof Date && Number.isNaN(options.after.getTime())) throw invalid("after is an invalid Date.");
  // Whatever `onProgress` returns stays out of the addon, as it may not be JSON.
  const progress = onProgress && (async (/** @type {any} */ report) => void (await onProgress(report)));
  return call({ operation, target, options }, { progress }, signal);
}

/** @param {string} message */
const invalid = (message) => failure("INVALID_ARGUMENT", message);
