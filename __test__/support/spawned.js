import { randomUUID } from "node:crypto";
import { Session } from "./session.js";

/** What native and ACP children share: a registry record and task rows beside the session. */
export class Spawned extends Session {
  tasks = [];

  constructor(state, key, { parent = "agent:main:main", label, announce = false, cwd, runId, record }) {
    const folders = {
      spawnedWorkspaceDir: cwd ?? state.workspace,
      spawnedCwd: state.since("2026.7") ? cwd : undefined,
    };
    super(state, key, { cwd, runId, label, spawnedBy: parent, ...folders });
    this.parent = parent;
    this.label = label;
    this.announce = announce;
    /** The id that `sessions_spawn` returned. */
    this.runId = this.currentRunId;
    this.#newRecord(record);
  }

  #newRecord(fields) {
    const { state, announce } = this;
    const at = state.now();
    this.record = {
      runId: this.currentRunId,
      childSessionKey: this.key,
      controllerSessionKey: this.parent,
      requesterSessionKey: this.parent,
      task: "Do the job.",
      label: this.label,
      cleanup: "keep",
      spawnMode: "run",
      expectsCompletionMessage: announce,
      createdAt: at,
      sessionStartedAt: this.record?.sessionStartedAt ?? at,
      ...(!state.since("2026.8") && { startedAt: at }),
      ...(state.since("2026.7") && {
        taskRunId: this.runId,
        generation: (this.record?.generation ?? 0) + 1,
        execution: { status: "running", startedAt: at },
        completion: { required: announce },
        delivery: { status: announce ? "pending" : "not_required" },
      }),
      ...fields,
    };
  }

  writeRecord(fields = {}) {
    this.state.saveRun(Object.assign(this.record, fields));
  }

  /** A resume, and a follow-up up to 2026.8, put a record with another run id in place of the first. */
  writeReplacementRecord(runId) {
    const replaced = this.record.runId;
    this.newRun(runId);
    this.#newRecord();
    this.state.batch(() => {
      this.state.removeRun(replaced);
      this.writeRecord();
    });
  }

  /** `status` is the registry's word: ok, error or timeout. From 2026.8 the copy of `text` comes with it. */
  writeRunEnd(status = "ok", { error, text, reason } = {}) {
    const { state, record } = this;
    const startedAt = record.execution?.startedAt ?? record.startedAt;
    const endedAt = this.endTime();
    const end = { startedAt, endedAt, outcome: { status, error, startedAt, endedAt } };
    this.writeRecord({
      endedReason: reason ?? (status === "error" ? "subagent-error" : "subagent-complete"),
      ...(!state.since("2026.8") && end),
      ...(state.since("2026.7") && { execution: { status: "terminal", ...end } }),
      ...(state.since("2026.8") && status !== "error" && this.#copy(text)),
    });
  }

  /** Up to 2026.7 the registry's copy of the answer comes after the end. */
  writeResultCopy(text) {
    this.writeRecord(this.#copy(text));
  }

  /** The copy that this release keeps of an answer. */
  cut(text) {
    const [limit, mark] = this.state.since("2026.8") ? [4096, "…"] : [8000, "\n...(truncated)..."];
    return text?.length > limit ? text.slice(0, limit - mark.length) + mark : text;
  }

  #copy(text) {
    const resultText = this.cut(text) ?? null;
    const capturedAt = this.state.now();
    if (!this.state.since("2026.7")) return { frozenResultText: resultText, frozenResultCapturedAt: capturedAt };
    let terminalReply = { disposition: "visible", text: resultText };
    if (!text) terminalReply = { disposition: "empty" };
    if (text === "NO_REPLY") terminalReply = { disposition: "silent" };
    if (!this.state.since("2026.8")) terminalReply = undefined;
    return { completion: { required: this.announce, resultText, capturedAt, terminalReply } };
  }

  addTask(runtime, fields = {}) {
    const at = this.state.now();
    const owner = fields.owner_key ?? this.parent;
    const task = {
      task_id: randomUUID(),
      runtime,
      source_id: this.currentRunId,
      run_id: this.currentRunId,
      requester_session_key: owner,
      owner_key: owner,
      child_session_key: this.key,
      agent_id: this.agent,
      label: this.label,
      task: "Do the job.",
      status: "running",
      delivery_status: this.announce && runtime !== "cli" ? "pending" : "not_applicable",
      created_at: at,
      started_at: at,
      last_event_at: at,
      ...fields,
    };
    this.tasks.push(task);
    this.state.saveTask(task);
    return task;
  }

  writeTaskEnd(status = "succeeded", { error, text, tasks = this.openTasks() } = {}) {
    const at = this.endTime();
    for (const task of tasks) {
      const summary = task.runtime === "cli" ? undefined : this.cut(text);
      Object.assign(task, { status, error, ended_at: at, last_event_at: at, progress_summary: summary });
      this.state.saveTask(task);
    }
  }

  openTasks() {
    return this.tasks.filter((task) => !task.ended_at);
  }

  /** The host is done with a run at once if it has nothing to announce, else at `deliver`. */
  cleanUp() {
    if (!this.announce) this.writeRecord({ cleanupHandled: true, cleanupCompletedAt: this.state.now() });
    return this;
  }

  /** The announce reaches the parent. */
  deliver() {
    const at = this.state.now();
    const delivered = this.state.since("2026.7")
      ? { delivery: { status: "delivered", deliveredAt: at, announcedAt: at } }
      : { completionAnnouncedAt: at, completionDeliveredAt: at };
    this.writeRecord({ ...delivered, cleanupHandled: true, cleanupCompletedAt: at });
    for (const task of this.tasks.filter(({ runtime }) => runtime !== "cli")) {
      this.state.saveTask(Object.assign(task, { delivery_status: "delivered" }));
    }
    return this;
  }

  /** `cleanup: "delete"`: the task rows and an archive of the transcript are all that stays. */
  remove() {
    this.sessions.archive(this, this.state.now());
    this.state.removeRun(this.record.runId);
    return this;
  }
}
