// Waits on stores in PostgreSQL, and what they ask of the server.
import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { replaceFile } from "../support/files.js";
import { aLookLater, assertFields, begin, check, ok, scratch, until, wait, woken } from "../support/harness.js";
import { EXECUTABLE, PACKAGE, fingerprint } from "../support/processes.js";
import { port } from "./port.js";
import { startPostgres } from "./server.js";

const server = await startPostgres();
server.sql("ALTER ROLE claw_reader SET log_statement = 'all'");
const databasesOf = (state) => ({ state: state.database, agent: state.sessionsOf("main").store });

function configured(t) {
  const state = scratch(t, "later");
  replaceFile(join(state.dir, "openclaw.json"), { database: { postgres: { connection: server.url() } } });
  return state;
}

function ported(t, stores = ["state", "agent"]) {
  const state = configured(t);
  for (const store of stores) port(server, databasesOf(state)[store]);
  return state;
}

test("the addon holds no PostgreSQL client, and the executable does", () => {
  const holdsClient = (path) => ["SCRAM-SHA-256", "rustls"].some((mark) => readFileSync(path).includes(mark));
  assert.deepEqual([join(PACKAGE, "native/sessions-wait.node"), EXECUTABLE].map(holdsClient), [false, true]);
});

for (const stores of [["state", "agent"], ["state"], ["agent"]]) {
  test(`a wait wakes with ${stores.join(" and ")} in PostgreSQL`, async (t) => {
    const state = ported(t, stores);
    const [child, session] = [state.spawn({ label: "builder" }), state.session("agent:main:chat")];
    const waits = [await begin(state, child), await begin(state, "builder"), await begin(state, session)];
    for (const ending of [child, session]) ending.useTool().finish("Built.");
    for (const { report } of waits) assertFields(await woken(report), ok("Built."));
  });
}

test("a wait notices a label that appears after it began", async (t) => {
  const state = ported(t);
  const report = wait(state, "nightly", { after: new Date(Date.now() - 1000) });
  await aLookLater(state);
  state.spawn({ label: "nightly" }).finish("Built.");
  assertFields(await woken(report), ok("Built."));
});

test("a check is never stale", async (t) => {
  const state = ported(t);
  const session = state.session().finish();
  for (let n = 0; n < 30; n++) {
    assertFields(await check(state, session.start()), { status: "running" });
    assertFields(await check(state, session.finish(`Answer ${n}.`)), ok(`Answer ${n}.`));
  }
});

test("text is searched as SQLite searches it, whatever else a record holds", async (t) => {
  const state = ported(t);
  const labels = ["Überprüfung", "ΟΔΌΣ", "100%_done", "it's a ?1 \\u0000"];
  for (const label of labels) state.spawn({ label, record: { task: "nul \0, half \ud83d" } }).finish(label);
  for (const label of labels) {
    for (const typed of [label, label.toLowerCase()]) assertFields(await check(state, typed), ok(label));
  }
  for (const absent of ["1%e", "100__done"]) assertFields(await check(state, absent), { status: "not_found" });
});

test("a move to PostgreSQL and back is followed", async (t) => {
  const state = configured(t);
  const [first, second] = [state.spawn(), state.spawn()];
  const waits = [await begin(state, first), await begin(state, second)];
  const databases = Object.values(databasesOf(state));
  for (const database of databases) {
    database.exec(`VACUUM INTO '${database.path}.kept'`);
    port(server, database);
  }
  await aLookLater(state);
  first.finish("In PostgreSQL.");
  assertFields(await woken(waits[0].report), ok("In PostgreSQL."));

  for (const database of databases) {
    renameSync(`${database.path}.kept`, database.path);
    for (const method of ["exec", "put", "remove", "hold", "release"]) delete database[method];
    database.open();
  }
  second.finish("In SQLite.");
  assertFields(await woken(waits[1].report), ok("In SQLite."));
});

test("a table that the host adds is seen", async (t) => {
  const state = ported(t);
  const child = state.spawn().finish("Built.");
  state.database.exec("ALTER TABLE subagent_runs RENAME TO runs");
  await check(state, child).catch(() => {});
  state.database.exec("CREATE TABLE subagent_runs AS SELECT * FROM runs; GRANT SELECT ON subagent_runs TO claw_reader");
  assertFields(await check(state, child.runId), ok("Built."));
});

test("many waits share one connection and one poll, only read, and leave no connection", async (t) => {
  const state = ported(t);
  const children = state.fill(100, (n) => state.spawn({ label: `job-${n}-x` }));
  const files = fingerprint(state.dir);
  const began = server.log.length;
  const waits = await Promise.all(children.map((child, n) => begin(state, n % 10 ? child : `job-${n}-x`)));
  assert.equal(server.connections, 1);

  const statementsSince = (mark) => server.log.slice(mark).match(/(?<=LOG: {2}(statement|execute <unnamed>): )\S+.*/g) ?? [];
  await until("nothing but polls is asked", async () => {
    const mark = server.log.length;
    await delay(500);
    const asked = statementsSince(mark);
    return asked.length > 0 && asked.every((statement) => statement.startsWith("SELECT pg_current_snapshot()"));
  });
  assert.equal(server.sql("SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'"), "0");

  state.batch(() => children.forEach((child, n) => child.finish(`Answer ${n}.`)));
  for (const [n, { report }] of waits.entries()) assertFields(await woken(report), ok(`Answer ${n}.`));
  await until("the connection is closed", () => server.connections === 0);
  const kinds = new Set(statementsSince(began).map((statement) => statement.replace(/^SELECT.*/, "SELECT")));
  assert.deepEqual([...kinds].sort(), ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;", "COMMIT", "SELECT"]);
  assert.doesNotMatch(server.log.slice(began), /ERROR|WARNING|unexpected EOF|reset by peer/);
  assert.deepEqual(fingerprint(state.dir), files);
});

test("a statement that waits for a lock is given up", async (t) => {
  const state = ported(t);
  const child = state.spawn();
  const schema = state.database.exec("SELECT current_schema()");
  server.sql(`BEGIN; LOCK TABLE ${schema}.subagent_runs`);
  t.after(() => server.sql("ROLLBACK"));
  await assert.rejects(check(state, child), { code: "STATE_UNREADABLE", message: /took too long/ });
});

test("a connection that is cut is made again", async (t) => {
  const state = ported(t);
  const child = state.spawn();
  const { report } = await begin(state, child);
  server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'claw_reader'");
  child.finish("Built.");
  assertFields(await woken(report), ok("Built."));
});

test("a restart that outlasts the usual grace is ridden out, and a wait that ends meanwhile is an error", async (t) => {
  const state = ported(t);
  const child = state.spawn();
  const [long, short] = [await begin(state, child, { timeoutSeconds: 60 }), await begin(state, child, { timeoutSeconds: 7 })];
  server.stop("immediate");
  try {
    await assert.rejects(short.report, { code: "STATE_UNREADABLE", message: /PostgreSQL.*cannot be reached/ });
  } finally {
    server.start();
  }
  child.finish("Built.");
  assertFields(await woken(long.report), ok("Built."));
});
