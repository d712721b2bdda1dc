// Where one agent keeps its session entries and transcripts: files up to 2026.7, SQLite since.
import { appendFileSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { zstdCompressSync } from "node:zlib";

const jsonLines = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");
const archiveName = (id, at, reason = "deleted") => `${id}.jsonl.${reason}.${new Date(at).toISOString().replaceAll(":", "-")}`;

export class FileSessions {
  constructor(store) {
    this.store = store;
    mkdirSync(dirname(store.path), { recursive: true });
  }

  transcriptPath(id) {
    return join(dirname(this.store.path), `${id}.jsonl`);
  }

  save({ key, id, entry }) {
    this.store.set(key, { ...entry, sessionFile: this.transcriptPath(id) });
  }

  append({ id }, event) {
    appendFileSync(this.transcriptPath(id), jsonLines([event]));
  }

  archive({ key, id }, at) {
    this.store.set(key, undefined);
    renameSync(this.transcriptPath(id), join(dirname(this.store.path), archiveName(id, at)));
  }

  setAside({ id }, at) {
    renameSync(this.transcriptPath(id), join(dirname(this.store.path), archiveName(id, at, "reset")));
  }

  forget({ key }) {
    this.store.set(key, undefined);
  }
}

export class DatabaseSessions {
  #compresses;
  #messageCounts = new Map();

  constructor(store, { compresses }) {
    this.store = store;
    this.#compresses = compresses;
  }

  save({ key, id, entry }) {
    const window = { session_id: id, session_key: key, created_at: entry.sessionStartedAt, updated_at: entry.updatedAt };
    this.store.put(["session_windows", window], [
      "session_nodes",
      {
        session_key: key,
        current_session_id: id,
        entry_json: JSON.stringify(entry),
        updated_at: entry.updatedAt,
        status: entry.status,
        created_at: entry.sessionStartedAt,
        parent_session_key: entry.spawnedBy,
        spawned_by: entry.spawnedBy,
        label: entry.label,
      },
    ]);
  }

  /** `body` replaces the columns that hold the event, to store a damaged or cold one. */
  append({ id, events }, event, body = this.#body(JSON.stringify(event))) {
    const seq = events.length - 1;
    const at = Date.parse(event.timestamp);
    const row = { session_id: id };
    const key = event.message?.idempotencyKey;
    const identity = { event_id: event.id, seq, event_type: event.type, message_idempotency_key: key, created_at: at };
    const rows = [
      ["transcript_events", { ...row, seq, created_at: at, ...body }],
      ["transcript_event_identities", { ...row, ...identity }],
    ];
    // The header, at 0, stays off the active branch.
    if (seq > 0) {
      const messages = (this.#messageCounts.get(id) ?? 0) + Number(event.type === "message");
      this.#messageCounts.set(id, messages);
      const counts = { active_event_count: seq, active_message_count: messages };
      const message_position = event.type === "message" ? messages - 1 : null;
      rows.push(
        ["session_transcript_active_events", { ...row, active_position: seq - 1, event_seq: seq, message_position }],
        ["session_transcript_index_state", { ...row, ...counts, indexed_seq: seq, needs_rebuild: 0, updated_at: at }],
      );
    }
    this.store.put(...rows);
  }

  /** `state` is `queued`, `cancelled` or `interrupted`. */
  queue({ key, id }, runId, at, state = "queued") {
    const input = { input_id: runId, session_key: key, session_id: id, run_id: runId, state, accepted_at: at };
    this.store.put(["session_pending_inputs", input]);
  }

  dequeue(runId) {
    this.store.remove("session_pending_inputs", "run_id", runId);
  }

  forget({ key }) {
    this.store.remove("session_nodes", "session_key", key);
  }

  archive({ key, id, events }, at) {
    this.store.put([
      "session_transcript_archives",
      {
        session_id: id,
        generation: "0",
        session_key: key,
        reason: "deleted",
        encoding: "zstd",
        archive_blob: zstdCompressSync(jsonLines(events)),
        archive_name: `${archiveName(id, at)}.0.zst`,
        created_at: at,
      },
    ]);
    this.store.remove("session_nodes", "session_key", key);
    const tables = ["session_windows", "transcript_events", "transcript_event_identities"];
    for (const table of [...tables, "session_transcript_active_events", "session_transcript_index_state"]) {
      this.store.remove(table, "session_id", id);
    }
  }

  #body(json) {
    if (!this.#compresses || json.length < 1024) return { event_json: json };
    return { event_zstd: zstdCompressSync(json), event_utf8_bytes: Buffer.byteLength(json) };
  }
}
