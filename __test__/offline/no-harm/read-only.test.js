// The addon lives in the gateway's process, and the state folder is the gateway's data.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { listSessions } from "../../../index.js";
import { replaceFile } from "../../support/files.js";
import { assertFields, begin, check, ok, scratch, scratchFolder, until, wait, woken } from "../../support/harness.js";
import * as proc from "../../support/processes.js";
import { LAYOUTS } from "../../support/state.js";

const { EXECUTABLE, HAS_PROC, PACKAGE, cli, fingerprint, runScript, startScript } = proc;

async function readEveryWay(state, child) {
  assertFields(await check(state, child), ok("Built."));
  assertFields(await wait(state, child.runId), ok("Built."));
  assertFields(await check(state, "no-such-label"), { status: "not_found" });
  assertFields((await listSessions({ stateDir: state.dir, parent: child.parent })).at(-1), { session_key: child.key });
  assertFields(await cli(state, ["wait", child.key]), { code: 0 });
}

test("the addon holds no SQLite, and the executable does", () => {
  const holdsSqlite = (path) =>
    ["sqlite3_open", "libsqlite3", "database disk image is malformed"].some((mark) =>
      readFileSync(path).includes(mark),
    );
  assert.equal(holdsSqlite(join(PACKAGE, "native/sessions-wait.node")), false);
  assert.equal(holdsSqlite(EXECUTABLE), true);
});

describe("no byte of the state folder changes", () => {
  for (const layout of LAYOUTS) {
    test(`${layout}, while the gateway holds its databases and after a clean stop`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn().finish("Built.");
      const live = fingerprint(state.dir);
      await readEveryWay(state, child);
      assert.deepEqual(fingerprint(state.dir), live);
      state.close();
      const stopped = fingerprint(state.dir);
      await readEveryWay(state, child);
      assert.deepEqual(fingerprint(state.dir), stopped);
    });
  }

  test("after the gateway was killed with commits still in its WAL", async () => {
    const dir = scratchFolder();
    const gateway = startScript(
      `const { State } = await import(input.builders);
       new State("2026.9.6", { dir: input.dir }).spawn({ label: "builder" }).finish("Built.");
       process.kill(process.pid, "SIGKILL");`,
      { dir, builders: new URL("../../support/state.js", import.meta.url) },
    );
    assertFields(await gateway.done, { signal: "SIGKILL" });
    const before = fingerprint(dir);
    assertFields(await check({ dir }, "builder"), ok("Built."));
    assert.deepEqual(fingerprint(dir), before);
  });
});

test("a waiting reader doesn't block the host's checkpoint", async (t) => {
  const state = scratch(t);
  const child = state.spawn();
  const { report } = await begin(state, child);
  const { database } = state;
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  assert.equal(statSync(`${database.path}-wal`).size, 0);
  child.finish("Built.");
  assertFields(await woken(report), ok("Built."));
});

test("waits take none of libuv's threads", async (t) => {
  const state = scratch(t);
  const source = `
    const { readdir } = await import("node:fs/promises");
    const controller = new AbortController();
    const look = () => new Promise((onProgress) => api.waitSession(input.key, { ...input.options, signal: controller.signal, onProgress }).catch(() => {}));
    await Promise.all([look(), look(), look()]);
    print(await readdir(input.options.stateDir));
    controller.abort();`;
  const env = { ...process.env, UV_THREADPOOL_SIZE: "1" };
  const [names] = await runScript(source, { key: state.spawn().key, options: state.options }, { env });
  assert.deepEqual(names, ["agents", "state", "workspace"]);
});

test("signals keep their default meaning during a wait", async (t) => {
  const state = scratch(t);
  const input = { key: state.spawn().key, options: state.options };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    const script = startScript("await api.waitSession(input.key, { ...input.options, onProgress: print })", input);
    await until("the script waits", () => script.printed().length > 0);
    script.child.kill(signal);
    assertFields(await script.done, { signal });
  }
});

if (HAS_PROC) {
  for (const layout of LAYOUTS) {
    test(`a process that holds the databases of ${layout} keeps every POSIX lock`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      const locks = proc.locksOf(process.pid);
      assert.ok(locks.length >= 2, "SQLite locks a WAL database and its -shm file");
      const { report } = await begin(state, child, { artifacts: ["**/*"] });
      child.finish("Built.");
      await woken(report);
      await readEveryWay(state, child);
      assert.deepEqual(proc.locksOf(process.pid), locks);
    });
  }

  test("locks are kept when a child's cwd holds the databases and a glob matches them", async (t) => {
    const state = scratch(t);
    const child = state.ago(1, () => state.spawn({ cwd: state.dir })).finish();
    const locks = proc.locksOf(process.pid);
    const { artifacts } = await check(state, child, { artifacts: ["**/*.sqlite*"] });
    assert.equal(artifacts.length, 6);
    assert.deepEqual(proc.locksOf(process.pid), locks);
  });

  test("locks are kept when openclaw.json names a database as the session store", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    replaceFile(join(state.dir, "openclaw.json"), { session: { store: child.sessions.store.path } });
    const locks = proc.locksOf(process.pid);
    await readEveryWay(state, child);
    assert.deepEqual(proc.locksOf(process.pid), locks);
  });

  test("importing and registering start no thread, watch or process", async () => {
    const idle = `print("idle"); process.stdin.resume();`;
    const registered = `api.default.register({ runtime: { version: "2026.9.6" }, registerTool() {}, registerCli() {} }); ${idle}`;
    const script = startScript(registered, {});
    const bare = proc.start(process.execPath, ["--input-type=module", "--eval", "console.log(); process.stdin.resume();"]);
    await until("both are idle", () => script.output.stdout && bare.output.stdout);
    const { threads, watches } = proc.resourcesOf(script.child.pid);
    const found = { threads, watches, children: proc.childrenOf(script.child.pid) };
    const expected = { threads: proc.resourcesOf(bare.child.pid).threads, watches: 0, children: [] };
    for (const { child } of [script, bare]) child.stdin.end();
    assert.deepEqual(found, expected);
  });

  test("an idle wait costs next to no processor time", async (t) => {
    const state = scratch(t);
    const source = `
      await api.checkSession(input.key, { stateDir: input.options.stateDir });
      const before = process.cpuUsage();
      await api.waitSession(input.key, { ...input.options, timeoutSeconds: 2 });
      const { user, system } = process.cpuUsage(before);
      print((user + system) / 1e6);`;
    const [seconds] = await runScript(source, { key: state.spawnAcp().key, options: state.options });
    assert.ok(seconds < 0.3, `a 2 s wait used ${seconds} s: is the watcher waking itself?`);
  });
}
