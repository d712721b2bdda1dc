// A scratch OpenClaw state folder, written as each release writes it.
//
//   const state = new State("2026.9.6");
//   const child = state.spawn({ label: "builder" });     // running; also spawnAcp, queue, session, record
//   const report = waitSession(child.key, state.options);
//   child.useTool().finish("Built.");                    // or fail, timeOut, cancel, pause, followUp
//   state.fill(10_000);                                  // finished children, in one commit
//   state.dispose();
//
// The process that holds a State holds its databases, so it must not open those files in any other way.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AcpChild } from "./acp-child.js";
import { CronJob } from "./cron-job.js";
import { Database } from "./database.js";
import { JsonStore } from "./files.js";
import { NativeChild } from "./native-child.js";
import { AcpxRecord } from "./records.js";
import { DatabaseSessions, FileSessions } from "./session-stores.js";
import { Session } from "./session.js";
import { APPROVALS, AUDIT, CRON_LOGS, LEASES, REGISTRY, TASKS, agentTables } from "./tables.js";

/** "later" is what follows 2026.9.6: no task ledger, no stored "running", and acpx records moved. */
export const LAYOUTS = ["2026.5", "2026.7", "2026.8", "2026.9.6", "later"];

export class State {
  /** Called with each database as it is made. The tests on PostgreSQL move it there. */
  static onDatabase = () => {};

  #stores = new Map();
  #sessions = new Map();
  #batching = false;
  #shift = 0;
  #last = 0;
  #paths;

  /** `paths` moves what `openclaw.json` can: `records`, `agentDir(agent)` and `sessionStore(agent)`. */
  constructor(layout = "2026.9.6", { dir, paths = {} } = {}) {
    if (!LAYOUTS.includes(layout)) throw new Error(`no such layout: ${layout}`);
    this.layout = layout;
    this.home = dir ? undefined : realpathSync(mkdtempSync(join(tmpdir(), "home-")));
    this.dir = dir ?? join(this.home, ".openclaw");
    this.workspace = join(this.dir, "workspace");
    this.recordsDir = paths.records ?? join(this.dir, this.since("later") ? "acpx" : "workspace/state", "sessions");
    this.#paths = paths;
    /** What the Node API needs to read this folder. The long poll makes a missed file event show. */
    this.options = { stateDir: this.dir, pollInterval: 60 };
    mkdirSync(this.workspace, { recursive: true });
  }

  since(layout) {
    return LAYOUTS.indexOf(this.layout) >= LAYOUTS.indexOf(layout);
  }

  /** The host's clock. No two writes share a millisecond. */
  now() {
    this.#last = Math.max(this.#last + 1, Date.now() + this.#shift);
    return this.#last;
  }

  /** Makes the writes of `build` with the host's clock set back by `seconds`. */
  ago(seconds, build) {
    const [shift, last] = [this.#shift, this.#last];
    [this.#shift, this.#last] = [-seconds * 1000, 0];
    try {
      return build();
    } finally {
      [this.#shift, this.#last] = [shift, last];
    }
  }

  /** A native child that has no lane yet. Options: key, agent, runId, parent, label, cwd, announce, record. */
  queue(options) {
    return new NativeChild(this, options);
  }

  spawn(options) {
    return this.queue(options).start();
  }

  /** An ACP child whose turn has not begun. It takes the same options, and `persistent`. */
  queueAcp(options) {
    return new AcpChild(this, options);
  }

  spawnAcp(options) {
    return this.queueAcp(options).start();
  }

  /** An ordinary session in the middle of a turn. */
  session(key = "agent:main:main", options = {}) {
    return new Session(this, key, options).start();
  }

  /** An isolated cron job that has not run yet. */
  cronJob(options) {
    return new CronJob(this, options);
  }

  /** An acpx record that OpenClaw's own stores know nothing of. */
  record(options) {
    return new AcpxRecord(this.recordsDir, { now: () => this.now(), ...options });
  }

  /** Writes `count` children an hour ago, and returns them. `build(n)` makes one; by default it has finished. */
  fill(
    count,
    build = (n) => this.spawn({ label: `job-${n}`, parent: `agent:main:team-${n % 100}` }).finish(`Answer ${n}.`),
  ) {
    return this.ago(3600, () => this.batch(() => Array.from({ length: count }, (_, n) => build(n))));
  }

  /** Makes the writes of `build` with one commit or rename per store. */
  batch(build) {
    if (this.#batching) return build();
    this.#batching = true;
    for (const store of this.#stores.values()) store.hold();
    try {
      return build();
    } finally {
      this.#batching = false;
      for (const store of this.#stores.values()) store.release();
    }
  }

  /** The database with the task rows and, from 2026.6, the registry. Like every store, it appears on first use. */
  get database() {
    if (!this.since("2026.7"))
      return this.#store(join(this.dir, "tasks/runs.sqlite"), (path) => new Database(path, TASKS));
    const schema = [TASKS, REGISTRY, LEASES, ...(this.since("2026.8") ? [APPROVALS, AUDIT] : [CRON_LOGS])].join(";");
    return this.#store(join(this.dir, "state/openclaw.sqlite"), (path) => new Database(path, schema));
  }

  get registry() {
    if (this.since("2026.7")) return this.database;
    return this.#store(
      join(this.dir, "subagents/runs.json"),
      (path) => new JsonStore(path, (runs) => ({ version: 2, runs })),
    );
  }

  sessionsOf(agent) {
    if (!this.#sessions.has(agent)) this.#sessions.set(agent, this.#openSessions(agent));
    return this.#sessions.get(agent);
  }

  saveRun(record) {
    if (!this.since("2026.7")) return this.registry.set(record.runId, record);
    // 2026.9 stores the record of such a spawn one level down.
    const payload = record.completionTarget === "parent" ? { parentCompletion: record } : record;
    return this.registry.put([
      "subagent_runs",
      {
        run_id: record.runId,
        child_session_key: record.childSessionKey,
        controller_session_key: record.controllerSessionKey,
        requester_session_key: record.requesterSessionKey,
        created_at: record.createdAt,
        payload_json: JSON.stringify(payload),
      },
    ]);
  }

  removeRun(runId) {
    if (this.since("2026.7")) this.registry.remove("subagent_runs", "run_id", runId);
    else this.registry.set(runId, undefined);
  }

  saveTask(task) {
    if (!this.since("later") || task.runtime === "cron") this.database.put(["task_runs", task]);
  }

  /** A clean stop of the gateway. */
  close() {
    for (const store of this.#stores.values()) store.close();
  }

  dispose() {
    this.close();
    // Windows deletes no database that a reader has open, so there it goes with the harness's folder, at exit.
    if (process.platform !== "win32") rmSync(this.home ?? this.dir, { recursive: true, force: true });
  }

  #openSessions(agent) {
    const folder = join(this.dir, "agents", agent);
    if (!this.since("2026.8")) {
      const file = this.#paths.sessionStore?.(agent) ?? join(folder, "sessions/sessions.json");
      return new FileSessions(this.#store(file, (path) => new JsonStore(path)));
    }
    const since9 = this.since("2026.9.6");
    const file = join(this.#paths.agentDir?.(agent) ?? join(folder, "agent"), "openclaw-agent.sqlite");
    return new DatabaseSessions(
      this.#store(file, (path) => new Database(path, agentTables({ since9 }))),
      { compresses: since9 },
    );
  }

  #store(path, open) {
    if (!this.#stores.has(path)) {
      this.#stores.set(path, open(path));
      if (this.#stores.get(path) instanceof Database) State.onDatabase(this.#stores.get(path), this);
      if (this.#batching) this.#stores.get(path).hold();
    }
    return this.#stores.get(path);
  }
}
