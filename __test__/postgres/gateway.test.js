// No gateway on PostgreSQL can be run here, so a real one's rows are copied there as they change.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";
import { NEWEST, startGateway } from "../gateway/rig/index.js";
import { replaceFile } from "../support/files.js";
import { assertFields, begin, ok, scratchFolder, wait } from "../support/harness.js";
import { Schema, storeAt, tablesOf } from "./port.js";
import { startPostgres } from "./server.js";

const STORES = ["agents/main/agent/openclaw-agent.sqlite", "state/openclaw.sqlite"];

/** Gives `read()`, which takes a snapshot of a SQLite file and gives the function that brings its copy up to that. */
function mirror(server, from, to) {
  const sqlite = new DatabaseSync(from, { timeout: 10_000 });
  const tables = tablesOf(sqlite).filter(({ name, key }) => key.length > 0 && /^(session|transcript|subagent|task|cron)/.test(name));
  const schema = new Schema(server, storeAt(from), tables);
  schema.anchorAt(to);
  const identity = (name, row) => JSON.stringify([name, row], (_, value) => (value instanceof Uint8Array ? value.toHex() : value));
  const rowsOf = ({ name }) => sqlite.prepare(`SELECT * FROM ${name}`).all().map((row) => [identity(name, row), [name, row]]);
  let copied = new Map();
  return () => {
    sqlite.exec("BEGIN");
    const rows = new Map(tables.flatMap(rowsOf));
    sqlite.exec("COMMIT");
    return () => {
      schema.hold();
      for (const [id, [name, row]] of copied) if (!rows.has(id)) schema.removeRow(name, row);
      for (const [id, row] of rows) if (!copied.has(id)) schema.put(row);
      schema.release();
      copied = rows;
    };
  };
}

const [server, gateway] = [await startPostgres(), await startGateway(NEWEST, { plugin: false })];
after(() => gateway.close());

test("waits on the copy end as waits on the gateway's own state do", async (t) => {
  const parent = gateway.session();
  // The host makes some tables when it first needs them.
  const first = await parent.spawn();
  await first.say("First.");
  await first.endedTask();

  const [original, copy] = [gateway.stateDir, scratchFolder()].map((dir) => ({ dir, options: { stateDir: dir } }));
  replaceFile(join(copy.dir, "openclaw.json"), { database: { engine: "postgres", postgres: { connection: server.url() } } });
  const mirrors = STORES.map((store) => mirror(server, join(original.dir, store), join(copy.dir, store)));
  // The host writes a session before its run, so the copy must never have the run first.
  const copyAll = () => mirrors.toReversed().map((read) => read()).toReversed().forEach((write) => write());
  copyAll();
  const copying = setInterval(copyAll, 100);
  t.after(() => clearInterval(copying));

  const long = `Start. ${"é漢🙂 0123456789\n".repeat(1000)}End.`;
  const endings = [
    [(child) => child.say("Built."), ok("Built.")],
    [(child) => child.call("session_status").then(() => child.say(long)), ok(long)],
    [(child) => child.fail(400, "No such model."), { status: "closed", outcome: "failed" }],
    [(child) => child.cancel(), { status: "closed", outcome: "cancelled" }],
  ];
  for (const [n, [end, expected]] of endings.entries()) {
    const child = await parent.spawn({ label: `job-${n}` });
    await child.asked();
    const options = { timeoutSeconds: 90 };
    const waits = await Promise.all([child.key, child.runId, `job-${n}`].map((target) => begin(copy, target, options)));
    await end(child);
    const { status, outcome, result, run_id } = await wait(original, child, options);
    assertFields({ status, outcome, result }, expected);
    for (const { report } of waits) assertFields(await report, { status, outcome, result, run_id });
  }
});
