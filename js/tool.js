// One of the two tools, as the host offers it to one session's turn.
import { AsyncResource } from "node:async_hooks";
import { call, toJson } from "./calls.js";
import { describeGateway, describeHarness, hostServices, warn } from "./host.js";
import { ensureListening } from "./loop/events.js";
import { memory, remember, sessionOf } from "./loop/memory.js";
import { noteShown, spokenTo } from "./loop/messages.js";
import { siblingsReturned } from "./loop/siblings.js";
import { native } from "./native.js";

/** @typedef {import("./host.js").Sdk} Sdk */
/** @typedef {{ text: string, newsIds: string[] }} FittedReply */

/**
 * @param {{ name: string, parameters: object }} definition
 * @param {any} api
 * @param {any} context
 * @param {Sdk} sdk
 */
export function createTool(definition, api, context, sdk) {
  const { name } = definition;
  const parameters = parametersFor(name, api, context) ?? definition.parameters;
  return {
    ...definition,
    parameters,
    // Tool Search would hide the schema, and some models would run the wait in the background.
    catalogMode: "direct-only",
    async: false,
    // Without the host's events, only running a message's calls in order puts a wait after its spawns.
    executionMode: ensureListening(api, sdk) ? undefined : "sequential",
    // Before 2026.9 the host's cache of tools drops this, so the addon tidies again.
    prepareArguments: (/** @type {unknown} */ args) =>
      JSON.parse(native().addon.tidyArguments(toJson(args ?? {}), "required" in parameters)),
    /** @type {(callId: string, args: unknown, signal?: AbortSignal, onUpdate?: (update: object) => void) => Promise<object>} */
    execute: (callId, args, signal, onUpdate) => execute({ name, api, context, sdk }, callId, args, signal, onUpdate),
  };
}

/**
 * The schema for this caller's harness. A binary that is missing is reported by the call.
 * @param {string} name
 * @param {any} api
 * @param {any} context
 * @returns {object | undefined}
 */
function parametersFor(name, api, context) {
  try {
    return JSON.parse(native().addon.parametersFor(name, toJson(describeHarness(api, context))));
  } catch {
    return undefined;
  }
}

/**
 * @param {{ name: string, api: any, context: any, sdk: Sdk }} tool
 * @param {string} callId
 * @param {unknown} args
 * @param {AbortSignal} [signal]
 * @param {(update: object) => void} [onUpdate]
 */
async function execute({ name, api, context, sdk }, callId, args, signal, onUpdate) {
  const { addon } = native();
  const session = sessionOf(context.sessionKey);
  const { turn } = session;
  const { allows, redact } = await hostServices(api, context, sdk);
  const ended = new AbortController();
  const handlers = {
    // The host finds the person behind a turn, and so their role, in its asynchronous context.
    allows: AsyncResource.bind(allows),
    redact: (/** @type {string[]} */ texts) => texts.map((text) => changedBy(redact, text)),
    siblings: () => turn && siblingsReturned(turn, callId, ended.signal),
    message: () => turn && spokenTo(turn, ended.signal).then(() => true),
    progress: onUpdate && ((/** @type {string} */ line) => showProgress(api, onUpdate, redact(line))),
  };
  const nudge = () => addon.nudge();
  memory().nudges.add(nudge);
  try {
    const operation = { tool: { name, gateway: describeGateway(api, context, session) } };
    /** @type {{ plain: FittedReply, escaped?: FittedReply, left: string[] }} */
    const { plain, escaped, left } = await call({ operation, options: args }, handlers, signal);
    // The host may mask the whole text once more, and must find nothing to change.
    const { text, newsIds } = redact(plain.text) === plain.text ? plain : (escaped ?? plain);
    // The host grades a `status` or `error` at the top of `details` as a failed call.
    const details = { report: JSON.parse(text) };
    signal?.throwIfAborted();
    // A script can call a tool in the session's name. Its look must not keep an answer from the session's model.
    if (turn || name === "sessions_wait") noteHeard(session, newsIds, details.report);
    for (const key of left) session.left.add(key);
    session.origin = { agentId: context.agentId, deliveryContext: context.deliveryContext };
    if (turn && details.report.woke_for === "message") noteShown(turn);
    return { content: [{ type: "text", text }], details };
  } catch (error) {
    if (error instanceof Error && !signal?.aborted) error.message = redact(error.message);
    throw error;
  } finally {
    memory().nudges.delete(nudge);
    ended.abort();
  }
}

/**
 * @param {import("./loop/memory.js").Session} session
 * @param {string[]} newsIds
 * @param {any} reply
 */
function noteHeard(session, newsIds, reply) {
  remember(session, newsIds);
  for (const { status, unread, session_key } of reply.sessions ?? [reply]) {
    if (status === "closed" && !unread) session.left.delete(session_key);
  }
}

/**
 * Null for a text that has no secret, which saves sending it back.
 * @param {(text: string) => string} redact
 * @param {string} text
 */
function changedBy(redact, text) {
  const masked = redact(text);
  return masked === text ? null : masked;
}

/**
 * Channels show only an update that is marked as public.
 * @param {any} api
 * @param {(update: object) => void} onUpdate
 * @param {string} text
 */
function showProgress(api, onUpdate, text) {
  try {
    onUpdate({ content: [{ type: "text", text }], progress: { text, visibility: "channel", privacy: "public" } });
  } catch (error) {
    warn(api, `Cannot show a wait's progress: ${error}`);
  }
}
