// A host with events, hooks and an SDK, which a test drives by hand. The gateway tests show that real ones act so.
import { randomUUID } from "node:crypto";
import { createPlugin } from "../../js/plugin.js";

const SECRET = /sk-\w+/g;

/** Registers a copy of the plugin and starts its service, until the test ends. */
export function busyHost(t, state, { version = "2026.9.6", config = {}, sdk, api: overrides } = {}) {
  const [hooks, factories, events, diagnostics] = [new Map(), new Map(), new Set(), new Set()];
  const [wakes, warnings, services] = [[], [], []];
  const subscribe = (listeners) => (listener) => (listeners.add(listener), () => listeners.delete(listener));
  createPlugin({
    logging: async () => ({ redactToolPayloadText: (text) => text.replace(SECRET, "***") }),
    diagnostics: async () => ({ onDiagnosticEvent: subscribe(diagnostics) }),
    visibility: async () => ({
      createSessionVisibilityRowChecker: () => ({ check: () => ({ allowed: true }) }),
      resolveEffectiveSessionToolsVisibility() {},
      createAgentToAgentPolicy() {},
    }),
    ...sdk,
  }).register({
    config,
    logger: { warn: (message) => warnings.push(message) },
    runtime: {
      version,
      state: { resolveStateDir: () => state.dir },
      events: { onAgentEvent: subscribe(events) },
      system: { enqueueSystemEvent: (text, { sessionKey }) => wakes.push({ text, sessionKey }), requestHeartbeat() {} },
    },
    on: (name, hook) => hooks.set(name, hook),
    registerTool: (factory, { name }) => factories.set(name, factory),
    registerService: (service) => services.push(service),
    ...overrides,
  });
  services[0].start();
  t.after(services[0].stop);

  /** Begins a turn of a session, and gives the ways to play it. */
  function turn(sessionKey = `agent:main:chat:${randomUUID()}`, { contextTokens } = {}) {
    const runId = randomUUID();
    const emit = (stream, data) => events.forEach((listener) => listener({ stream, runId, sessionKey, data }));
    const context = { sessionKey, agentId: "main", config, activeModel: { provider: "anthropic", modelId: "any" } };
    const callModel = () => hooks.get("model_call_started")?.({ runId, contextTokenBudget: contextTokens });
    async function call(name, args = {}, ...rest) {
      emit("tool", { phase: "start", name, toolCallId: "call" });
      return (await factories.get(name)(context).execute("call", args, ...rest)).content[0].text;
    }
    emit("lifecycle", { phase: "start" });
    callModel();
    return {
      key: sessionKey,
      emit,
      call,
      callModel,
      wait: async (...args) => JSON.parse(await call("sessions_wait", ...args)),
      check: async (...args) => JSON.parse(await call("sessions_check", ...args)),
      receive: (content, messageId = randomUUID()) => (hooks.get("message_received")({ content, messageId, sessionKey }, {}), messageId),
      diagnose: (event) => diagnostics.forEach((listener) => listener({ sessionKey, ...event })),
      end: (data) => emit("lifecycle", { phase: "end", ...data }),
    };
  }
  return { turn, hooks, events, wakes, warnings };
}
