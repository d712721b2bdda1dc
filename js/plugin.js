// Registers the tools, the hooks and the CLI. The host calls `register` often and in several copies of this module,
// so it starts nothing.
import { activation, configSchema, identity, tools } from "./generated.js";
import { addHooks } from "./loop/events.js";
import { native } from "./native.js";
import { createTool } from "./tool.js";

/** @typedef {import("./host.js").Sdk} Sdk */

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
      addHooks(api, sdk);
      const descriptors = [{ name: identity.id, description: identity.description, hasSubcommands: true }];
      api.registerCli?.((/** @type {any} */ { program }) => addCommand(program), { descriptors });
    },
  };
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
