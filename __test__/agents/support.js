// What the tests of real agents share.
import { randomUUID } from "node:crypto";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { NEWEST, Session } from "../gateway/rig/index.js";
import { onEachRelease } from "../gateway/scenarios.js";
import { CLAUDE_MODEL, CODEX_MODEL, withAgents } from "./rig/index.js";

/** Like `onEachRelease`, for the one release that the agents are pinned to. */
export function withRealAgents(define) {
  onEachRelease("With real agents", { setup: withAgents, concurrency: 4, only: [NEWEST] }, define);
}

const spawnAcp = (agentId) => (gateway, parent) => parent.spawnAcp({ agentId, cwd: mkdtempSync(join(gateway.home, "a project-")) });
const codexShell = (child, text) => child.call("exec_command", { cmd: "ls" }, { text });
const claudeShell = (child, text) => child.call("Bash", { command: "ls" }, { text });

/** Each way to run a real agent as a child: how to spawn it, and how it says `text` and then uses a tool. */
export const CHILDREN = {
  "codex-acp": { spawn: spawnAcp("codex"), narrate: codexShell },
  "claude-agent-acp": { spawn: spawnAcp("claude"), narrate: claudeShell },
  "claude-cli": { spawn: (_, parent) => parent.spawn({ agentId: "on-claude", model: CLAUDE_MODEL }), narrate: claudeShell },
  Codex: {
    spawn: (_, parent) => parent.spawn({ agentId: "on-codex", model: CODEX_MODEL }),
    narrate: (child, text) => child.call("exec", "text('looked')", { text }),
  },
};

/** The host takes a minute or two to start its first turn on Codex or claude-cli. */
export const COLD_START = { seconds: 300 };

export const BAD_KEY = { status: 401, code: "invalid_api_key", error: "Incorrect API key provided" };

/** About 100 KB, with no two lines alike. */
export const LONG_CHINESE = Array.from({ length: 1200 }, (_, n) => `第${n}行：构建已经通过，验证程序没有发现任何需要修改的地方。`).join("\n");

/** Begins a turn in a new session of `agent`, as a person in the web chat does. */
export async function controllerOn(gateway, agent) {
  const controller = new Session(gateway, { key: `agent:${agent}:dashboard:${randomUUID()}` });
  await controller.chat(controller.prompt);
  await controller.asked(COLD_START);
  return controller;
}
