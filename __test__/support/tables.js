// The parts of OpenClaw's databases that a reader can depend on: names, keys and indexes.

function table(name, columns, key, indexes = []) {
  return [
    `CREATE TABLE IF NOT EXISTS ${name} (${columns}, PRIMARY KEY (${key}))`,
    ...indexes.map((index, n) => {
      const [indexed, filter] = index.split(" WHERE ");
      return `CREATE INDEX IF NOT EXISTS ${name}_${n} ON ${name} (${indexed})${filter ? ` WHERE ${filter}` : ""}`;
    }),
  ].join(";");
}

export const TASKS = table(
  "task_runs",
  `task_id TEXT, runtime TEXT, source_id TEXT, requester_session_key TEXT, owner_key TEXT,
   child_session_key TEXT, agent_id TEXT, run_id TEXT, label TEXT, task TEXT, status TEXT,
   delivery_status TEXT, created_at INTEGER, started_at INTEGER, ended_at INTEGER,
   last_event_at INTEGER, error TEXT, progress_summary TEXT, terminal_summary TEXT,
   terminal_outcome TEXT, task_kind TEXT, tool_use_count INTEGER, last_tool_name TEXT, detail_json TEXT`,
  "task_id",
  [
    "run_id",
    "child_session_key",
    "owner_key",
    "requester_session_key",
    "status",
    "last_event_at",
    "runtime, source_id, ended_at, created_at, task_id",
  ],
);

export const REGISTRY = table(
  "subagent_runs",
  `run_id TEXT, child_session_key TEXT, controller_session_key TEXT, requester_session_key TEXT,
   created_at INTEGER, payload_json TEXT`,
  "run_id",
  ["child", "requester", "controller"].map((who) => `${who}_session_key, created_at, run_id`),
);

export const LEASES = table(
  "state_leases",
  `scope TEXT, lease_key TEXT, owner TEXT, expires_at INTEGER, heartbeat_at INTEGER,
   payload_json TEXT, created_at INTEGER, updated_at INTEGER`,
  "scope, lease_key",
);

export const APPROVALS = table(
  "operator_approvals",
  "approval_id TEXT, kind TEXT, status TEXT, source_session_key TEXT, created_at_ms INTEGER, expires_at_ms INTEGER",
  "approval_id",
  ["status, expires_at_ms, approval_id", "source_session_key, created_at_ms, approval_id"],
);

export const AUDIT = table(
  "audit_events",
  "sequence INTEGER, occurred_at INTEGER, action TEXT, status TEXT, session_key TEXT, run_id TEXT",
  "sequence",
  ["session_key, sequence", "run_id, sequence"],
);

/** Where 2026.6 and 2026.7 keep what `cron.runs` shows. */
export const CRON_LOGS = table(
  "cron_run_logs",
  "store_key TEXT, job_id TEXT, seq INTEGER, run_at_ms INTEGER, entry_json TEXT",
  "store_key, job_id, seq",
);

const PENDING_INPUTS = table(
  "session_pending_inputs",
  `input_id TEXT, session_key TEXT, session_id TEXT, run_id TEXT, state TEXT, accepted_at INTEGER,
   consumed_event_id TEXT`,
  "input_id",
  ["session_key, session_id"],
);

/** 2026.9 added compressed events, the index on labels, and the queue of messages. */
export const agentTables = ({ since9 }) =>
  [
    table(
      "session_nodes",
      `session_key TEXT, current_session_id TEXT, entry_json TEXT, updated_at INTEGER, status TEXT,
       created_at INTEGER, parent_session_key TEXT, spawned_by TEXT, label TEXT`,
      "session_key",
      ["updated_at, session_key", "spawned_by, session_key", "parent_session_key, session_key"].concat(
        "status, session_key WHERE status IS NOT NULL",
        "current_session_id",
        since9 ? ["label, session_key WHERE label IS NOT NULL"] : [],
      ),
    ),
    table("session_windows", "session_id TEXT, session_key TEXT, created_at INTEGER, updated_at INTEGER", "session_id", [
      "session_key, updated_at, session_id",
    ]),
    ...(since9 ? [PENDING_INPUTS] : []),
    table(
      "transcript_event_identities",
      `session_id TEXT, event_id TEXT, seq INTEGER, event_type TEXT, message_idempotency_key TEXT,
       created_at INTEGER`,
      "session_id, event_id",
      ["session_id, message_idempotency_key WHERE message_idempotency_key IS NOT NULL", "session_id, seq"],
    ),
    table(
      "transcript_events",
      `session_id TEXT, seq INTEGER, event_json TEXT, created_at INTEGER
       ${since9 ? ", event_zstd BLOB, event_utf8_bytes INTEGER" : ""}`,
      "session_id, seq",
    ),
    table(
      "session_transcript_active_events",
      "session_id TEXT, active_position INTEGER, event_seq INTEGER, message_position INTEGER",
      "session_id, active_position",
      ["session_id, event_seq", "session_id, message_position WHERE message_position IS NOT NULL"],
    ),
    table(
      "session_transcript_index_state",
      `session_id TEXT, indexed_seq INTEGER, needs_rebuild INTEGER, active_event_count INTEGER,
       active_message_count INTEGER, updated_at INTEGER`,
      "session_id",
    ),
    table(
      "session_transcript_archives",
      `session_id TEXT, generation TEXT, session_key TEXT, reason TEXT, encoding TEXT,
       archive_blob BLOB, archive_name TEXT, created_at INTEGER`,
      "session_id, generation",
      ["created_at, session_id, generation"],
    ),
  ].join(";");

/** All that is left at the usual path when a store lives in PostgreSQL. */
export const POSTGRES_STUB = `${table("openclaw_engine_anchor", "store_id TEXT, engine TEXT", "store_id")};
  INSERT INTO openclaw_engine_anchor VALUES ('one', 'postgres')`;
