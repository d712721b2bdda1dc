// Registers the tools and the CLI. The host calls `register` often and in several copies of this module,
// so it starts nothing, and each tool call stands alone.
import { call, toJson } from "./calls.js";
import { activation, configSchema, identity, tools } from "./generated.js";
import { hostServices } from "./host.js";
import { native } from "./native.js";

/** @typedef {import("./host.js").Sdk} Sdk */
/** @typedef {(typeof tools)[number]} Definition */

/** Where `openclaw plugins build` and `validate` look for a plugin's tools. */
const METADATA = Symbol.for("openclaw.plugin-sdk.tool-plugin.metadata");

/** @param {Sdk} sdk */
export function createPlugin(sdk) {
  return {
    ...identity,
    [METADATA]: { ...identity, activation, configSchema, tools },
    /** @param {any} api */
    register(api) {
      for (const definition of tools) {
        const factory = (/** @type {any} */ context) => createTool(definition, api, context ?? {}, sdk);
        // Without `workspaceAccess`, later releases prepare a workspace before they offer the tool.
        api.registerTool(factory, { name: definition.name, workspaceAccess: false });
      }
      const descriptors = [{ name: identity.id, description: identity.description, hasSubcommands: true }];
      api.registerCli?.((/** @type {any} */ { program }) => addCommand(program), { descriptors });
    },
  };
}

/**
 * @param {Definition} definition
 * @param {any} api
 * @param {any} context
 * @param {Sdk} sdk
 */
function createTool(definition, api, context, sdk) {
  return {
    ...definition,
    // Tool Search would hide the schema, and some models would run the wait in the background.
    catalogMode: "direct-only",
    async: false,
    // Before 2026.9 the host's cache of tools drops this, so the addon tidies again.
    prepareArguments: (/** @type {unknown} */ args) => JSON.parse(native().addon.tidyArguments(toJson(args ?? {}))),
    /**
     * @param {string} _callId
     * @param {unknown} args
     * @param {AbortSignal} [signal]
     * @param {(update: object) => void} [onUpdate]
     */
    async execute(_callId, args, signal, onUpdate) {
      const config = context.getRuntimeConfig?.() ?? context.runtimeConfig ?? context.config ?? api.config ?? {};
      const tool = {
        name: definition.name,
        caller: context.sessionKey,
        stateDir: api.runtime?.state?.resolveStateDir(),
        config: api.pluginConfig,
        gateway: { version: api.runtime?.version, agentId: context.agentId, activeModel: context.activeModel, config },
      };
      const host = hostServices(sdk, { ...context, config }, (message) => api.logger?.warn(message));
      const progress = onUpdate && ((/** @type {object} */ report) => onUpdate(toolResult(JSON.stringify(report))));
      const reply = await call({ operation: { tool }, options: args }, { ...host, progress }, signal);
      const { plain, guarded } = reply;
      // The host may mask the whole text once more, and must find nothing to change.
      const [masked] = await host.redact([plain]);
      return toolResult(masked === plain ? plain : (guarded ?? plain));
    },
  };
}

/**
 * The host grades a `status` or `error` at the top of `details` as a failed call.
 * @param {string} text
 */
function toolResult(text) {
  return { content: [{ type: "text", text }], details: { report: JSON.parse(text) } };
}

/**
 * Every argument goes to the executable as it is, `--help` included.
 * @param {any} program
 */
function addCommand(program) {
  program
    .command(identity.id)
    .description(identity.description)
    .argument("[arguments...]")
    .allowUnknownOption()
    .helpOption(false)
    .action((/** @type {string[]} */ args) => {
      const { addon, executable } = native();
      process.exitCode = addon.launch(executable, args, false);
    });
}
