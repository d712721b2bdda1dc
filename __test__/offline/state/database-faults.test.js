// What a host, an operator or a disk may do to a database while a wait reads it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { aLookLater, assertFields, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { runScript } from "../../support/processes.js";

const databasesOf = (state) => [state.database, state.sessionsOf("main").store];
const everywhere = (state, sql) => databasesOf(state).forEach((database) => database.exec(sql));

describe("a wait goes on through", { concurrency: true }, () => {
  const chores = {
    "a checkpoint": (state) => everywhere(state, "PRAGMA wal_checkpoint(TRUNCATE)"),
    "a vacuum": (state) => everywhere(state, "VACUUM"),
    "a dropped index": (state) => state.database.exec("DROP INDEX subagent_runs_0; DROP INDEX task_runs_1"),
    "a close and a new open": (state) => databasesOf(state).forEach((database) => [database.close(), database.open()]),
    "a compacted copy put in each database's place": (state) => {
      for (const database of databasesOf(state)) {
        database.exec(`VACUUM INTO '${database.path}.new'`);
        database.close();
        for (const side of ["-wal", "-shm"]) rmSync(database.path + side, { force: true });
        renameSync(`${database.path}.new`, database.path);
        database.open();
      }
    },
  };
  for (const [name, chore] of Object.entries(chores)) {
    test(name, async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const { report } = await begin(state, child);
      chore(state);
      await aLookLater(state);
      child.finish("Built.");
      assertFields(await woken(report), ok("Built."));
    });
  }

  test("a write that is not committed, and is then rolled back", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    const { report } = await begin(state, child);
    everywhere(state, "BEGIN IMMEDIATE");
    child.fail();
    assertFields(await check(state, child), { status: "running" });
    everywhere(state, "ROLLBACK");
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });

  test("a gateway that starts after it began", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    state.close();
    const { report } = await begin(state, child);
    for (const database of databasesOf(state)) database.open();
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });
});

describe("a database with a rollback journal", { concurrency: true }, () => {
  function journalled(t) {
    const state = scratch(t);
    everywhere(state, "PRAGMA journal_mode = DELETE");
    return { state, child: state.spawn() };
  }

  test("is read and watched, and gets no WAL", async (t) => {
    const { state, child } = journalled(t);
    const { report } = await begin(state, child);
    for (let n = 0; n < 20; n++) child.useTool();
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
    assert.equal(existsSync(`${state.database.path}-wal`), false);
  });

  test("that is locked is an error, and no guess", async (t) => {
    const { state, child } = journalled(t);
    everywhere(state, "BEGIN EXCLUSIVE");
    await assert.rejects(check(state, child), { code: "STATE_UNREADABLE", message: /\.sqlite.*(locked|busy)/s });
  });

  test("that is locked doesn't hold up waits on another folder", async (t) => {
    const [{ state, child }, other] = [journalled(t), scratch(t)];
    everywhere(state, "BEGIN EXCLUSIVE");
    const stuck = Array.from({ length: 50 }, () => wait(state, child));
    const free = other.spawn();
    const { report } = await woken(begin(other, free));
    free.finish("Built.");
    assertFields(await woken(report), ok("Built."));
    child.finish();
    everywhere(state, "COMMIT");
    await Promise.allSettled(stuck);
  });

  test("that is locked for a moment is read afterwards", async (t) => {
    const { state, child } = journalled(t);
    everywhere(state, "BEGIN EXCLUSIVE");
    const report = wait(state, child);
    child.finish("Built.");
    await aLookLater(scratch(t));
    everywhere(state, "COMMIT");
    assertFields(await woken(report), ok("Built."));
  });
});

describe("a damaged database is an error that names it", { concurrency: true }, () => {
  const replaced = (make) => (path) => [rmSync(path), make(path)];
  const faults = {
    "not a database": (path) => writeFileSync(path, "<html>502 Bad Gateway</html>".repeat(500)),
    "cut short": (path) => truncateSync(path, 5000),
    "with its pages overwritten": (path) =>
      writeFileSync(path, Buffer.alloc(statSync(path).size, 0xa5).fill("SQLite format 3\0", 0, 16)),
    "a folder": replaced(mkdirSync),
    "a FIFO": replaced((path) => execFileSync("mkfifo", [path])),
  };
  for (const [name, harm] of Object.entries(faults)) {
    for (const [n, file] of ["openclaw.sqlite", "openclaw-agent.sqlite"].entries()) {
      test(`${file}: ${name}`, async (t) => {
        const state = scratch(t);
        const child = state.spawn();
        state.close();
        harm(databasesOf(state)[n].path);
        const unreadable = { code: "STATE_UNREADABLE", message: new RegExp(file) };
        await assert.rejects(check(state, child), unreadable);
        await assert.rejects(wait(state, child, { timeoutSeconds: 0.2 }), unreadable);
      });
    }
  }

  test("but one agent's damage doesn't hide another's sessions", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    const { sessions } = state.session("agent:ops:main");
    state.close();
    faults["not a database"](sessions.store.path);
    for (const target of [child.key, child.runId]) assertFields(await check(state, target), ok("Built."));
  });

  test("and an empty file is a database that the gateway has only begun", async (t) => {
    const state = scratch(t);
    const { path } = state.database;
    state.close();
    truncateSync(path, 0);
    assertFields(await check(state, "nobody"), { status: "not_found" });
  });
});

describe("without permission", { concurrency: true }, () => {
  // Root may read and write anything until it gives up its capabilities.
  const through = process.getuid() === 0 ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];
  const source = "await api.checkSession(input.key, { stateDir: input.dir }).then(print, print)";

  async function checkWith(state, { key }, chmod, path = "") {
    execFileSync("chmod", [...chmod, `${state.dir}/${path}`]);
    try {
      return (await runScript(source, { key, dir: state.dir }, { through }))[0];
    } finally {
      execFileSync("chmod", ["-R", "u+rwX", state.home]);
    }
  }

  for (const layout of ["2026.5", "2026.9.6", "later"]) {
    test(`${layout}: a read-only folder is read, with the gateway up and down`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn().finish("Built.");
      assertFields(await checkWith(state, child, ["-R", "a-w"]), ok("Built."));
      state.close();
      assertFields(await checkWith(state, child, ["-R", "a-w"]), ok("Built."));
    });
  }

  const closed = [
    ["2026.9.6", ""],
    ["2026.9.6", "state"],
    ["2026.9.6", "agents"],
    ["2026.9.6", "state/openclaw.sqlite"],
    ["2026.9.6", "state/openclaw.sqlite-wal"],
    ["2026.5", "subagents/runs.json"],
    ["2026.5", "agents/main/sessions"],
  ];
  for (const [layout, path] of closed) {
    test(`${layout}: an unreadable .openclaw/${path} is an error that names it`, async (t) => {
      const state = scratch(t, layout);
      assertFields(await checkWith(state, state.spawn(), ["a-rwx"], path), {
        code: "STATE_UNREADABLE",
        message: new RegExp(state.dir),
      });
    });
  }

  test("an unreadable folder of records is an error, not a missing session", async (t) => {
    const state = scratch(t);
    const answer = await checkWith(state, state.record().prompt(), ["a-rwx"], "workspace/state/sessions");
    assertFields(answer, { code: "STATE_UNREADABLE", message: /sessions.*permission denied/is });
  });
});
