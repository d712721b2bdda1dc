// The least of OpenClaw's plugin API that the tools need. It has no SDK, so they run fail-closed.
import plugin from "../../index.js";

/** The tools as the session `sessionKey` gets them. `call` gives a tool's reply, `wait` and `check` the report in it. */
export function toolsFor(
  state,
  sessionKey = "agent:main:main",
  { pluginConfig = {}, version = "2026.9.6", ...context } = {},
) {
  const factories = new Map();
  plugin.register({
    pluginConfig,
    runtime: { version, state: { resolveStateDir: () => state.dir } },
    registerTool: (factory, { name }) => factories.set(name, factory),
    registerCli() {},
  });
  const activeModel = { provider: "anthropic", modelId: "any" };
  const tool = (name) => factories.get(name)({ sessionKey, config: {}, activeModel, sandboxed: false, ...context });
  const call = async (name, args = {}, signal = undefined, onUpdate = undefined) =>
    tool(name).execute("call-1", args, signal, onUpdate);
  const reportOf =
    (name) =>
    async (...args) =>
      JSON.parse((await call(name, ...args)).content[0].text);
  return {
    names: [...factories.keys()],
    tool,
    call,
    wait: reportOf("sessions_wait"),
    check: reportOf("sessions_check"),
  };
}
