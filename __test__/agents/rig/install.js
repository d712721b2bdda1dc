// The real agents under test, and where they are installed.
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CACHE, installHost } from "../../gateway/rig/host.js";
import { runOk } from "../../gateway/rig/process.js";
import { installFlags, NEWEST } from "../../gateway/rig/releases.js";

const PINNED = {
  "@agentclientprotocol/codex-acp": "1.13.1",
  "@agentclientprotocol/claude-agent-acp": "0.76.0",
  "@anthropic-ai/claude-code": "2.1.329",
};
/** OpenClaw's own plugin for Codex, which brings `@openai/codex` 0.154.0. */
const CODEX_PLUGIN = "@openclaw/codex@2026.9.5";

/** `SESSIONS_WAIT_AGENTS=latest` takes the newest of each in place of the pinned. */
const latest = process.env.SESSIONS_WAIT_AGENTS === "latest";
const folder = join(CACHE, latest ? "agents-latest" : "agents");
const codexCache = join(CACHE, CODEX_PLUGIN.replace(/\W+/g, "-").slice(1));

/** The path of an agent's program, such as `codex-acp`. */
export const program = (name) => realpathSync(join(folder, "node_modules/.bin", name));

export async function installAgents() {
  const host = await installHost(NEWEST);
  const packages = Object.entries(PINNED).map(([name, version]) => `${name}@${latest ? "latest" : version}`);
  mkdirSync(folder, { recursive: true });
  await runOk("npm", ["install", "--prefix", folder, "--save-exact", "--no-audit", "--no-fund", ...packages]);

  const marker = join(codexCache, "downloaded");
  if (existsSync(marker)) return;
  console.error(`Downloading ${CODEX_PLUGIN} into ${codexCache}. This happens once.`);
  const home = join(codexCache, "home");
  await installCodexPlugin({ host, home }, { offline: false });
  rmSync(home, { recursive: true });
  writeFileSync(marker, "");
}

/** OpenClaw trusts this plugin only where its own installer put it, so each gateway installs it, from npm's cache. */
export function installCodexPlugin({ host, home }, { offline = true } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OPENCLAW_"));
  const env = { ...Object.fromEntries(inherited), OPENCLAW_HOME: home };
  const npm = { npm_config_cache: codexCache, npm_config_offline: String(offline) };
  const install = ["plugins", "install", `npm:${CODEX_PLUGIN}`, "--pin", ...installFlags(NEWEST)];
  return runOk(process.execPath, [host.entry, ...install], { env: { ...env, ...npm } });
}
