// `sessions-wait doctor` names each fault, and what fixes it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, test } from "node:test";
import { replaceFile } from "../../support/files.js";
import { startGateway, writeLock } from "../../support/gateway.js";
import { assertFields, scratch, scratchFolder } from "../../support/harness.js";
import { cli, EXECUTABLE, fingerprint, start, withoutInotify } from "../../support/processes.js";

const ID = "sessions-wait";
const folderIn = (state) => join(state.dir, "extensions", ID);

function install(folder) {
  replaceFile(join(folder, "openclaw.plugin.json"), { id: ID });
  for (const name of [basename(EXECUTABLE), `${ID}.node`]) replaceFile(join(folder, "native", name), "");
  return folder;
}

function configure(state, config, release = "2026.9.6") {
  replaceFile(join(state.dir, "openclaw.json"), { meta: { lastTouchedVersion: release }, ...config });
}

function healthy(t, layout) {
  const state = scratch(t, layout);
  install(folderIn(state));
  configure(state, {});
  return state;
}

async function assertFinds(state, code, fix) {
  const { code: exit, stdout } = await cli(state, ["doctor", "--json"]);
  const { findings } = JSON.parse(stdout);
  assert.deepEqual(findings.map((finding) => finding.code), code ? [code] : []);
  assert.equal(exit, code ? 1 : 0);
  if (code) assert.match(findings[0].fix, fix);
}

describe("a healthy setup", () => {
  const layouts = { "2026.5": /runs\.json.*sessions\.json.*JSONL/s, "2026.9.6": /openclaw\.sqlite.*openclaw-agent\.sqlite/s };
  for (const [layout, stores] of Object.entries(layouts)) {
    test(`of ${layout} is described, and left as it was`, async (t) => {
      const state = healthy(t, layout);
      state.spawnAcp().finish();
      writeLock(state);
      const before = fingerprint(state.dir);
      const { code, stdout } = await cli(state, ["doctor"]);
      assert.equal(code, 0, stdout);
      assert.ok(stdout.includes(state.dir));
      for (const shown of [stores, /acpx records/, /gateway +alive/, /file events +(arrive|the watcher starts)/]) {
        assert.match(stdout, shown);
      }
      assert.deepEqual(fingerprint(state.dir), before);
    });
  }

  test("may use the MCP server in place of the plugin", async (t) => {
    const state = scratch(t);
    configure(state, { mcp: { servers: { waits: { command: "/usr/local/bin/sessions-wait", args: ["mcp"] } } } });
    await assertFinds(state, undefined);
  });
});

describe("a plugin that", () => {
  test("is not installed", (t) => assertFinds(scratch(t), "not_installed", /plugin:install/));

  test("is linked from a temp folder, and then gone", async (t) => {
    const state = scratch(t);
    const folder = install(scratchFolder());
    configure(state, { plugins: { load: { paths: [folder] }, entries: { [ID]: { enabled: true } } } });
    await assertFinds(state, "plugin_in_temp", /plugin:install/);
    rmSync(folder, { recursive: true });
    await assertFinds(state, "dangling_link", /Remove that path/);
  });

  test("is behind a symlink to a temp folder, and then to nothing", async (t) => {
    const state = scratch(t);
    const folder = install(scratchFolder());
    replaceFile(join(dirname(folderIn(state)), "other"), "");
    symlinkSync(folder, folderIn(state));
    await assertFinds(state, "plugin_in_temp", /plugin:install/);
    rmSync(folder, { recursive: true });
    await assertFinds(state, "dangling_link", /Delete that link/);
  });

  for (const name of [ID, `${ID}.node`]) {
    test(`lacks ${name}`, async (t) => {
      const state = healthy(t);
      rmSync(join(folderIn(state), "native", name));
      await assertFinds(state, "binary_missing", /plugin:install/);
    });
  }

  test("was installed after the gateway started needs a restart, before 2026.9", async (t) => {
    const state = healthy(t, "2026.7");
    configure(state, {}, "2026.7.35");
    writeLock(state);
    await assertFinds(state, "restart_needed", /openclaw gateway restart/);
    writeLock(state, { startedAt: Date.now() + 1000 });
    await assertFinds(state, undefined);
  });
});

describe("a config", { concurrency: true }, () => {
  const sandboxed = { defaults: { sandbox: { mode: "non-main" } } };
  const coding = { profile: "coding" };
  const onClaude = { models: { "anthropic/opus": { agentRuntime: { id: "claude-cli" } } } };
  const cases = [
    [{ tools: coding, agents: { defaults: onClaude } }, "hidden_by_profile", /tools\.alsoAllow/],
    [{ tools: coding, agents: { entries: { a: {}, b: onClaude } } }, "hidden_by_profile", /tools\.alsoAllow/],
    [{ tools: coding, agents: { defaults: { model: { fallbacks: ["claude-cli/opus"] } } } }, "hidden_by_profile", /alsoAllow/],
    [{ tools: coding, models: { providers: { anthropic: { agentRuntime: { id: "claude-cli" } } } } }, "hidden_by_profile", /alsoAllow/],
    [{ tools: coding, agents: { entries: { a: {}, b: { ...onClaude, tools: { alsoAllow: [ID] } } } } }],
    [{ tools: coding, agents: { defaults: { model: "claude-cli/opus" }, entries: { a: { model: "openai/gpt-5.5" } } } }],
    [{ tools: { profile: "full" }, agents: { defaults: onClaude } }],
    [{ plugins: { entries: { [ID]: { enabled: false } } } }, "not_enabled", /plugins enable sessions-wait/],
    [{ plugins: { enabled: false } }, "not_enabled", /plugins\.enabled true/],
    [{ plugins: { deny: [ID] } }, "not_enabled", /plugins\.deny/],
    [{ plugins: { allow: ["other"] } }, "not_enabled", /plugins\.allow/],
    [{ plugins: { allow: [] } }],
    [{ tools: { profile: "coding" } }],
    [{ tools: { profile: "coding" } }, "hidden_by_profile", /tools\.alsoAllow/, "2026.5.18"],
    [{ tools: { profile: "coding", alsoAllow: [ID] } }, undefined, undefined, "2026.5.18"],
    [{ tools: { profile: "minimal" } }, "hidden_by_profile", /tools\.alsoAllow/],
    [{ tools: { profile: "minimal", alsoAllow: ["sessions_*"] } }],
    [{ agents: { entries: { a: {}, b: { tools: { profile: "minimal", alsoAllow: [] } } } } }, "hidden_by_profile", /agent b/],
    [{ tools: { allow: ["read"] } }, "hidden_by_policy", /tools\.allow/],
    [{ tools: { deny: ["group:plugins"] } }, "hidden_by_policy", /tools\.deny/],
    [{ tools: { deny: ["sessions_check"] } }, "hidden_by_policy", /sessions_check/],
    [{ tools: { allow: ["sessions_wait"] } }, "hidden_by_policy", /tools\.allow/],
    [{ tools: { byProvider: { openai: { profile: "minimal" } } } }, "hidden_by_profile", /byProvider\.openai\.alsoAllow/],
    [{ tools: { byProvider: { openai: { profile: "minimal", alsoAllow: [ID] } } } }],
    [{ tools: { byProvider: { "openai/gpt-5.5": { deny: [ID] } } } }, "hidden_by_policy", /gpt-5\.5\.deny/],
    [{ agents: { entries: { b: { tools: { byProvider: { x: { allow: ["read"] } } } } } } }, "hidden_by_policy", /x\.allow of agent b/],
    [{ tools: { subagents: { tools: { allow: ["group:sessions"] } } } }, "hidden_by_policy", /subagents\.tools\.allow/],
    [{ tools: { subagents: { tools: { allow: ["sessions_spawn", ID] } } } }],
    [{ tools: { subagents: { tools: { allow: ["read"] } } } }],
    [{ tools: { subagents: { tools: { deny: ["sessions_*"] } } } }],
    [{ tools: { subagents: { tools: { deny: ["group:plugins"] } } } }, "hidden_by_policy", /subagents\.tools\.deny/],
    [{ agents: sandboxed }, "hidden_by_sandbox", /tools\.sandbox\.tools\.alsoAllow/],
    [{ agents: sandboxed, tools: { sandbox: { tools: { alsoAllow: [ID] } } } }],
    [{ agents: { ...sandboxed, list: [{ id: "main", sandbox: { mode: "off" } }] } }],
  ];
  for (const [config, code, fix, release] of cases) {
    test(`${JSON.stringify(config)} on ${release ?? "2026.9.6"}: ${code ?? "fine"}`, async (t) => {
      const state = healthy(t);
      configure(state, config, release);
      await assertFinds(state, code, fix);
    });
  }

  test("that is cut short", async (t) => {
    const state = healthy(t);
    replaceFile(join(state.dir, "openclaw.json"), "{ tools: ");
    await assertFinds(state, "config_unreadable", /config validate/);
  });
});

test("a dead gateway", async (t) => {
  const state = healthy(t);
  await startGateway(state).kill();
  await assertFinds(state, "gateway_dead", /gateway restart/);
});

test("a damaged store", async (t) => {
  const state = healthy(t);
  replaceFile(join(state.dir, "state/openclaw.sqlite"), "This is no database. ".repeat(100));
  await assertFinds(state, "store_unreadable", /gateway's user/);
});

test("a state folder that is not there", async () => {
  const found = await cli({ dir: join(scratchFolder(), "typo") }, ["doctor"]);
  assertFields(found, { code: 1, stdout: /no state folder.*--state-dir/s });
});

// Without its capabilities, even root is bound by permissions.
if (spawnSync("unshare", ["-U", "true"]).status === 0) {
  test("a state folder that may not be entered", async (t) => {
    const { home, dir } = healthy(t);
    for (const locked of [dir, home]) {
      chmodSync(locked, 0);
      const found = await start("unshare", ["-U", EXECUTABLE, "doctor", "--state-dir", dir]).done;
      chmodSync(locked, 0o700);
      assertFields(found, { code: 1, stdout: /cannot be entered: Permission denied.*gateway's user/s });
    }
  });
}

const [program, ...args] = withoutInotify("max_inotify_instances");
if (spawnSync(program, [...args, "true"]).status === 0) {
  test("a watcher that cannot start", async (t) => {
    const { done } = start(program, [...args, EXECUTABLE, "doctor", "--state-dir", healthy(t).dir]);
    assertFields(await done, { code: 1, stdout: /No file watcher.*sysctl/s });
  });
}
