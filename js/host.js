// What the addon needs of the gateway: its settings, its rules for who sees which session, and its masking of secrets.
import { memory } from "./loop/memory.js";

/** @typedef {Record<"visibility" | "logging" | "diagnostics", () => Promise<any>>} Sdk */

/**
 * @param {any} api
 * @param {any} context A tool's context, or as much of one as is known.
 */
export function configOf(api, context) {
  return context.getRuntimeConfig?.() ?? context.runtimeConfig ?? context.config ?? api.runtime?.config?.current?.() ?? api.config ?? {};
}

/**
 * @param {any} api
 * @param {string} message
 */
export function warn(api, message) {
  api.logger?.warn?.(`sessions-wait: ${message}`);
}

/**
 * What decides the harness, and how long and how large a call may be.
 * @param {any} api
 * @param {any} context
 */
export function describeHarness(api, context) {
  const { agents, models, diagnostics } = configOf(api, context);
  const { agentId, activeModel } = context;
  return { version: api.runtime?.version, agentId, activeModel, config: { agents, models, diagnostics } };
}

/**
 * @param {any} api
 * @param {any} context
 * @param {import("./loop/memory.js").Session} session
 */
export function describeGateway(api, context, { told, turn }) {
  // A reference that the gateway has not resolved is an object, and is left to the reader.
  const connection = configOf(api, context).database?.postgres?.connection;
  return {
    caller: context.sessionKey,
    stateDir: api.runtime?.state?.resolveStateDir(),
    connection: typeof connection === "string" ? connection : undefined,
    config: api.pluginConfig,
    harness: { ...describeHarness(api, context), contextTokens: turn?.contextTokens },
    told: [...told.keys()],
    followsTurns: memory().listener?.isService === true,
  };
}

/**
 * @param {any} api
 * @param {any} context
 * @param {Sdk} sdk
 */
export async function hostServices(api, context, sdk) {
  const config = configOf(api, context);
  const mask = await sdk.logging().then(
    ({ redactToolPayloadText }) => redactToolPayloadText,
    () => undefined,
  );
  const canRedact = typeof mask === "function";
  if (!canRedact) warn(api, "OpenClaw's redaction is unavailable, so callers see only their descendants.");
  return {
    /** @type {(text: string) => string} */
    redact: canRedact ? mask : (text) => text,

    /**
     * Null if the rules cannot be had, and then the caller sees only its own descendants.
     * @param {{ key: string, spawnedBy?: string }[]} sessions
     * @returns {Promise<boolean[] | null>}
     */
    async allows(sessions) {
      if (!canRedact) return null;
      try {
        const checker = visibilityChecker(await sdk.visibility(), config, context);
        const allows = async (/** @type {{ key: string }} */ session) =>
          checker.check(session).allowed === true && (!config.gateway?.roles || (await roleAllows(api, session.key)));
        return await Promise.all(sessions.map(allows));
      } catch (error) {
        warn(api, `OpenClaw's visibility rule is unavailable, so callers see only their descendants: ${error}`);
        return null;
      }
    },
  };
}

/**
 * The checker that the host's own `sessions_history` makes.
 * @param {any} rules
 * @param {any} config
 * @param {{ sessionKey?: string, agentId?: string, sandboxed?: boolean }} caller
 */
function visibilityChecker(rules, config, { sessionKey, agentId, sandboxed = false }) {
  const isConfined = sandboxed && rules.resolveSandboxSessionToolsVisibility(config) === "spawned";
  const mainKey = config.session?.mainKey?.trim().toLowerCase() || "main";
  const mainSessionKey = config.session?.scope === "global" ? "global" : `agent:${agentId}:${mainKey}`;
  return rules.createSessionVisibilityRowChecker({
    action: "history",
    requesterAgentId: agentId,
    requesterSessionKey: sessionKey,
    mainSessionKey: isConfined ? undefined : mainSessionKey,
    visibility: rules.resolveEffectiveSessionToolsVisibility({ cfg: config, sandboxed }),
    a2aPolicy: rules.createAgentToAgentPolicy(config),
  });
}

/**
 * The checker knows nothing of `gateway.roles`. This read applies the role of the person behind the turn, and
 * finds nothing in a session that it hides.
 * @param {any} api
 * @param {string} sessionKey
 */
async function roleAllows(api, sessionKey) {
  const { messages } = await api.runtime.subagent.getSessionMessages({ sessionKey, limit: 1 });
  return messages.length > 0;
}
