// Registers a program as a model, in the way that claude-cli is one.
const id = "scripted-cli";

export default {
  id,
  name: "Scripted CLI backend",
  register(api) {
    // The host also loads a backend for set-up, without its config.
    const { command = "node", args = [] } = api.pluginConfig ?? {};
    const config = { command, args, input: "stdin", output: "text", sessionMode: "none", serialize: false };
    api.registerCliBackend({ id, config });
  },
};
