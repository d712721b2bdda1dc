// A long-used installation in OpenClaw's real tables and indexes: a real gateway records a few sessions, and their
// rows are copied many times under new ids.
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "libsql";
import { CACHE } from "../__test__/gateway/rig/host.js";
import { NEWEST, startGateway, until } from "../__test__/gateway/rig/index.js";

export const CALLER = "agent:main:main";
const [OLD_PARENT, OLD_LABEL, AGENTS] = ["agent:main:old-parent", "old-label", 30];
/** 250 hours, so that going back changes only the first five digits of a time, or the date and hour of one in text. */
const [AGE_STEP, AGES] = [9e8, 35];
export const stateDatabase = (dir) => join(dir, "state/openclaw.sqlite");
const agentDatabase = (dir, agent) => join(dir, `agents/${agent}/agent/openclaw-agent.sqlite`);
const TRANSCRIPT_TABLES = [
  "session_windows",
  "transcript_events",
  "transcript_event_identities",
  "session_transcript_active_events",
  "session_transcript_index_state",
];

/** The recorded state, kept in the cache: `{ dir, old, deleted, recent }`, with each child's key and run id. */
export async function newInstallation() {
  const dir = join(CACHE, `bench-sessions-${NEWEST}`);
  const note = join(dir, "children.json");
  if (!existsSync(note)) writeFileSync(note, JSON.stringify(await record(dir)));
  return { dir, ...JSON.parse(readFileSync(note, "utf8")) };
}

async function record(dir) {
  const gateway = await startGateway(NEWEST, { plugin: false });
  try {
    const finished = async (parent, options) => {
      const child = await parent.spawn(options);
      await child.call("session_status");
      await child.say("Done.");
      await child.endedTask();
      return { key: child.key, runId: child.runId, at: Date.now() };
    };
    const parent = gateway.session(OLD_PARENT);
    const [old, deleted] = [await finished(parent, { label: OLD_LABEL }), await finished(parent, { label: "deleted-label" })];
    await parent.say("Both are done.");
    await until("a child is archived", () => gateway.rpc("sessions.delete", { key: deleted.key }).catch(() => {}));
    const recent = await finished(gateway.session(CALLER), { label: "recent-label" });
    for (const path of [stateDatabase, (folder) => agentDatabase(folder, "main")]) {
      mkdirSync(join(path(dir), ".."), { recursive: true });
      const database = new Sqlite(path(gateway.stateDir), { timeout: 10_000 });
      database.exec(`VACUUM INTO '${path(dir)}'`);
      database.close();
      change(path(dir), () => {});
    }
    return { old, deleted, recent };
  } finally {
    await gateway.close();
  }
}

/** Makes `edit(database)` in one commit, and leaves the file as a stopped gateway does. */
function change(path, edit) {
  const database = new Sqlite(path);
  database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -200000; BEGIN");
  edit(database);
  database.exec("COMMIT; PRAGMA journal_mode = WAL");
  database.close();
}

/**
 * The sessions are 10 to 365 days old. Main holds half of the sessions, and 29 other agents the rest. Four in ten have a run in the registry, one in 25 a
 * task, and there is one archive for every ten. The caller is the parent of every tenth session and of every archive.
 */
export async function oldInstallation(sessions) {
  const seed = await newInstallation();
  const dir = mkdtempSync(join(tmpdir(), "old-install-"));
  cpSync(seed.dir, dir, { recursive: true });
  const agents = Array.from({ length: AGENTS }, (_, n) => (n === 0 ? "main" : `agent-${n}`));
  const child = (agent, label, parent, share) => ({ agent, label, parent, age: AGE_STEP * Math.floor(1 + share * AGES), key: `agent:${agent}:subagent:${randomUUID()}`, run: randomUUID(), id: randomUUID() });
  const children = Array.from({ length: sessions }, (_, n) =>
    child(agents[n % 2 && 1 + ((n >> 1) % (AGENTS - 1))], `job-${n}-x`, n % 10 ? `agent:main:team-${n % 997}` : CALLER, n / sessions),
  );
  const archived = Array.from({ length: sessions / 10 }, (_, n) => child("main", `gone-${n}-x`, CALLER, (n * 10) / sessions));
  const { old, deleted } = seed;

  for (const agent of agents) {
    mkdirSync(join(agentDatabase(dir, agent), ".."), { recursive: true });
    cpSync(agentDatabase(seed.dir, "main"), agentDatabase(dir, agent));
    change(agentDatabase(dir, agent), (database) => {
      const own = children.filter((each) => each.agent === agent);
      const { id } = database.prepare("SELECT current_session_id AS id FROM session_nodes WHERE session_key = ?").get(old.key);
      const copy = copier(database, own, { ...old, id, label: OLD_LABEL });
      copy("session_nodes", `session_key = '${old.key}'`);
      for (const table of TRANSCRIPT_TABLES) copy(table, `session_id = '${id}'`);
      if (agent === "main") {
        const archive = database.prepare("SELECT session_id AS id FROM session_transcript_archives").get();
        copier(database, archived, { ...deleted, id: archive.id })("session_transcript_archives", `session_key = '${deleted.key}'`);
      } else {
        database.exec("DELETE FROM session_nodes WHERE session_key LIKE 'agent:main:%'; DELETE FROM session_transcript_archives");
      }
    });
  }
  change(stateDatabase(dir), (database) => {
    const copy = (table, some) => copier(database, some, { ...old, label: OLD_LABEL })(table, `child_session_key = '${old.key}'`);
    copy("subagent_runs", [...children.slice(0, sessions * 0.3), ...archived]);
    copy("task_runs", children.slice(0, sessions / 25));
  });
  return { ...seed, dir, children, agentDatabases: agents.map((agent) => agentDatabase(dir, agent)) };
}

const hourOf = (time) => new Date(time).toISOString().slice(0, 13);

/** Gives `copy(table, filter)`, which copies the original's rows once for each child, with that child's ids and times. */
function copier(database, children, { key, runId, at, id = "no id", label = "no label" }) {
  const texts = (each, time) => [each.key, each.run, each.id, each.label, each.parent, `:${Math.floor(time / 1e8)}`, hourOf(time - 3_600_000), hourOf(time)];
  const rows = JSON.stringify(children.map((each) => [each.age, ...texts(each, at - each.age)]));
  const originals = texts({ key, run: runId, id, label, parent: OLD_PARENT }, at);
  database.exec(`DROP TABLE IF EXISTS temp.children; CREATE TEMP TABLE children AS
    SELECT value ->> 0 AS age, ${originals.map((_, n) => `value ->> ${n + 1} AS text_${n}`)} FROM json_each('${rows}')`);
  const swapped = ({ name, type }) => {
    if (name === "task_id") return "task_id || text_1";
    if (type === "INTEGER") return `iif(${name} > 1e12, ${name} - age, ${name})`;
    return type === "TEXT" ? originals.reduce((sql, text, n) => `replace(${sql}, '${text}', text_${n})`, name) : name;
  };
  return (table, filter) => {
    const columns = database.prepare(`SELECT name, type FROM pragma_table_info('${table}')`).all();
    database.exec(`CREATE TEMP TABLE original AS SELECT * FROM ${table} WHERE ${filter};
      INSERT INTO ${table} (${columns.map(({ name }) => name)}) SELECT ${columns.map(swapped)} FROM children CROSS JOIN original;
      DROP TABLE original`);
  };
}
