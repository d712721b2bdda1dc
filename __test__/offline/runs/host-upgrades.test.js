// One folder that two releases have written, and stores that no release we know writes.
import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { listSessions } from "../../../index.js";
import { Database } from "../../support/database.js";
import { replaceFile } from "../../support/files.js";
import {
  aLookLater,
  assertFields,
  assertUnfinished,
  begin,
  check,
  ok,
  scratch,
  wait,
  woken,
} from "../../support/harness.js";
import { POSTGRES_STUB } from "../../support/tables.js";

const STATE_DATABASE = "state/openclaw.sqlite";
const AGENT_DATABASE = "agents/main/agent/openclaw-agent.sqlite";

describe("leftovers of an older layout", { concurrency: true }, () => {
  for (const [from, to] of [
    ["2026.5", "2026.7"],
    ["2026.5", "2026.9.6"],
    ["2026.5", "later"],
  ]) {
    test(`a running child of ${from} doesn't outvote its end in ${to}`, async (t) => {
      const old = scratch(t, from);
      const { key, runId } = old.ago(600, () => old.spawn({ label: "builder" }));
      old.close();
      const state = scratch(t, to, { dir: old.dir });
      state.ago(600, () => state.spawn({ key, runId, label: "builder" })).finish("New.");
      for (const target of [key, runId, "builder"]) assertFields(await check(state, target), ok("New."));
      assert.equal((await listSessions({ stateDir: state.dir })).length, 1);
    });
  }

  for (const from of ["2026.5", "2026.7"]) {
    test(`a finished turn in the sessions.json of ${from} doesn't outvote a running one`, async (t) => {
      const old = scratch(t, from);
      old.session().finish("Old.");
      const state = scratch(t, "2026.9.6", { dir: old.dir });
      await assertUnfinished(
        state,
        state.ago(5, () => state.session()),
      );
    });
  }

  test("damaged leftovers are not read at all", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    for (const name of ["subagents/runs.json", "agents/main/sessions/sessions.json", "tasks/runs.sqlite.migrated"]) {
      replaceFile(join(state.dir, name), "{ torn");
    }
    assertFields(await check(state, child), ok("Built."));
    assertFields(await check(state, "nobody"), { status: "not_found" });
  });

  test("an imported task row is enough when its registry record was discarded", async (t) => {
    const state = scratch(t);
    const child = state.ago(600, () => state.spawn().finish("Built."));
    state.removeRun(child.runId);
    assertFields(await check(state, child.runId), ok("Built."));
  });
});

describe("an upgrade during a wait is followed", { concurrency: true }, () => {
  test("from files to databases", async (t) => {
    const old = scratch(t, "2026.5");
    const { key, runId } = old.spawn();
    const { report } = await begin(old, runId);
    old.close();
    const state = scratch(t, "2026.9.6", { dir: old.dir });
    const child = state.spawn({ key, runId });
    renameSync(old.database.path, `${old.database.path}.migrated`);
    for (const store of [old.registry, old.sessionsOf("main").store]) rmSync(store.path);
    await aLookLater(state);
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });

  test("when columns are added in place", async (t) => {
    const old = scratch(t, "2026.8");
    const child = old.spawn();
    const { report } = await begin(old, child);
    old.sessionsOf("main").store.exec(`
      ALTER TABLE transcript_events ADD COLUMN event_zstd BLOB;
      ALTER TABLE transcript_events ADD COLUMN event_utf8_bytes INTEGER`);
    const answer = "Long enough to be compressed. ".repeat(200).trim();
    child.sessions = scratch(t, "2026.9.6", { dir: old.dir }).sessionsOf("main");
    child.finish(answer);
    assertFields(await woken(report), ok(answer));
  });
});

describe("what a later release may add is ignored", () => {
  test("fields, columns, tables and version numbers", async (t) => {
    const state = scratch(t, "later");
    const child = state.spawn({ record: { operatorRecoverySource: "private-value", shiny: { new: [1] } } });
    state.database.exec(
      "ALTER TABLE subagent_runs ADD COLUMN shard TEXT; CREATE TABLE shiny (x); PRAGMA user_version = 900",
    );
    child.sessions.store.exec("ALTER TABLE transcript_events ADD COLUMN message_role TEXT; PRAGMA user_version = 900");
    child.writeMessage({ role: "hologram", content: { shape: "new" } });
    child.finish([
      { type: "video", frames: 3 },
      { type: "text", text: "Built." },
    ]);
    const report = await check(state, child);
    assertFields(report, ok("Built."));
    assert.doesNotMatch(JSON.stringify(report), /private-value/);
  });

  test("a task ledger that is dropped", async (t) => {
    const state = scratch(t, "later");
    const child = state.spawn().pause().resume().finish("Built.");
    state.database.exec("DROP TABLE task_runs");
    assertFields(await check(state, child.runId), ok("Built."));
  });

  test("an outcome with a new name is never a success", async (t) => {
    const state = scratch(t, "later");
    const child = state.ago(60, () => state.spawn());
    state.ago(50, () => {
      child.writeSessionEnd("evaporated");
      child.writeRunEnd("evaporated", { reason: "subagent-evaporated" });
    });
    assertFields(await check(state, child), { status: "closed", outcome: /^(failed|unknown)$/ });
  });
});

describe("a store that can't be understood is an error that says so", { concurrency: true }, () => {
  const key = "agent:main:subagent:0a1b2c3d-0000-4000-8000-000000000001";
  const stores = {
    "the state store in PostgreSQL": [STATE_DATABASE, POSTGRES_STUB, /PostgreSQL/],
    "an agent's store in PostgreSQL": [AGENT_DATABASE, POSTGRES_STUB, /PostgreSQL/],
    "a registry with other columns": [
      STATE_DATABASE,
      "CREATE TABLE subagent_runs (id TEXT, blob BLOB)",
      /openclaw\.sqlite/,
    ],
    "sessions with other columns": [
      AGENT_DATABASE,
      "CREATE TABLE session_nodes (id TEXT, blob BLOB)",
      /openclaw-agent\.sqlite/,
    ],
    "a state store with other tables": [STATE_DATABASE, "CREATE TABLE runs_v9 (id TEXT)", /openclaw\.sqlite/],
  };
  for (const [name, [file, schema, message]] of Object.entries(stores)) {
    test(name, async (t) => {
      const state = scratch(t);
      new Database(join(state.dir, file), schema).close();
      const unsupported = { code: "UNSUPPORTED_STORE", message };
      await assert.rejects(check(state, key), unsupported);
      await assert.rejects(wait(state, key, { timeoutSeconds: 0.2 }), unsupported);
      await assert.rejects(listSessions({ stateDir: state.dir }), unsupported);
    });
  }

  test("a runs.json of another shape", async (t) => {
    const state = scratch(t, "2026.5");
    replaceFile(join(state.dir, "subagents/runs.json"), { version: 9, shards: [] });
    await assert.rejects(check(state, key), { code: /UNSUPPORTED_STORE|STATE_UNREADABLE/, message: /runs\.json/ });
  });
});
