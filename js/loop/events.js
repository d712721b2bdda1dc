// Subscribes to the host's hooks and events, once for all copies of the plugin.
// Every listener returns nothing and throws nothing, so it can never change, delay or fail the host's work.
import { warn } from "../host.js";
import { memory } from "./memory.js";
import { stopWaitingForOrphans, waitForOrphans } from "./orphans.js";
import { onAgentEvent, onDiagnostic, onMessage, onModelCall, onWrite } from "./turns.js";

/** @typedef {import("../host.js").Sdk} Sdk */
/** @typedef {import("./memory.js").Session} Session */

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
