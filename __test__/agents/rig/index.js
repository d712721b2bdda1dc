// Gateways whose agents are the real Codex, Claude Code and ACP adapters, with the test playing their models.
import { mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { messages } from "./anthropic.js";
import { installCodexPlugin, program } from "./install.js";
import { responses } from "./openai.js";

export const CODEX_MODEL = "openai/gpt-6-astra";
export const CLAUDE_MODEL = "anthropic/claude-opus-4-6";

// These programs know their vendors' real addresses, and fall back to them.
if (Object.values(networkInterfaces()).flat().some(({ internal }) => !internal)) {
  throw new Error("The real agents run only where there is nothing but loopback. Use `npm run test:agents`.");
}

const claudeEnv = ({ model }) => ({
  ANTHROPIC_BASE_URL: model.url,
  ANTHROPIC_API_KEY: "sk-ant-dummy",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_AUTOUPDATER: "1",
});

function writeInHome({ home }, name, text, options) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), text, options);
}

/** Each sets up a gateway that has not started yet. */
const HARNESSES = {
  /** The agents `codex` and `claude`, for `spawnAcp({ agentId })`. */
  acp(gateway) {
    writeInHome(gateway, ".codex/config.toml", `model = "gpt-5.5"\nopenai_base_url = "${gateway.model.url}/v1"\n`);
    writeInHome(gateway, ".codex/auth.json", JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: "sk-dummy" }));
    Object.assign(gateway.env, claudeEnv(gateway));
    const command = (name) => `"${process.execPath}" "${program(name)}"`;
    const commands = { codex: command("codex-acp"), claude: command("claude-agent-acp") };
    gateway.configure({
      acp: { allowedAgents: ["codex", "claude"] },
      agents: { entries: { claude: { runtime: { type: "acp", acp: { agent: "claude" } } } } },
      plugins: { entries: { "scripted-acp": { config: { commands } } } },
    });
  },

  /** The agent `on-codex`. */
  async codex(gateway) {
    await installCodexPlugin(gateway);
    // At its start the host looks for a newer plugin, which with no network would take npm 70 s to give up on.
    Object.assign(gateway.env, { OPENAI_API_KEY: "sk-dummy", npm_config_offline: "true" });
    // A `baseUrl` in OpenClaw's own config would switch Codex off, so Codex alone is told.
    const args = ["app-server", "--listen", "stdio://", "-c", `openai_base_url="${gateway.model.url}/v1"`];
    gateway.configure({
      agents: { entries: { "on-codex": runsOn("codex", CODEX_MODEL) } },
      plugins: { entries: { codex: { enabled: true, config: { sessionCatalog: { enabled: false }, appServer: { args } } } } },
    });
  },

  /** The agent `on-claude`, with the line that `doctor` asks for, and `on-claude-bare` without it. */
  claude(gateway) {
    // OpenClaw strips ANTHROPIC_* from the program's environment.
    const settings = Object.entries(claudeEnv(gateway)).map(([name, value]) => `${name}='${value}'`);
    writeInHome(gateway, "bin/claude", `#!/bin/sh\nexec env ${settings.join(" ")} '${program("claude")}' "$@"\n`, { mode: 0o755 });
    gateway.env.PATH = join(gateway.home, "bin") + delimiter + gateway.env.PATH;
    const bare = runsOn("claude-cli", CLAUDE_MODEL);
    gateway.configure({ agents: { entries: { "on-claude": { ...bare, tools: { alsoAllow: ["sessions-wait"] } }, "on-claude-bare": bare } } });
  },
};

/** With its runtime pinned, a harness that fails to load is an error, and not a quiet run on OpenClaw's own. */
const runsOn = (id, model) => ({ model, models: { [model]: { agentRuntime: { id } } } });

/** The options of `startGateway` for a gateway with all of them. */
export function withAgents() {
  return {
    dialects: { "/v1/responses": responses, "/v1/messages": messages },
    config: {
      tools: { toolSearch: false },
      models: { mode: "merge" },
      agents: { defaults: { utilityModel: "rig/scripted", subagents: { allowAgents: ["*"] } } },
    },
    async prepare(gateway) {
      for (const add of Object.values(HARNESSES)) await add(gateway);
    },
  };
}
