import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Session } from "./session.js";

/** An isolated cron job. Each run gets a task row, and a transcript of its own. */
export class CronJob {
  id = randomUUID();
  #runs = 0;

  constructor(state, { name = "nightly digest", agent = "main" } = {}) {
    Object.assign(this, { state, name, agent, key: `agent:${agent}:cron:${this.id}` });
  }

  /** What `cron.run` answers. The run itself may wait for its turn. */
  request() {
    return `manual:${this.id}:${this.state.now()}:${++this.#runs}`;
  }

  start(requestId = this.request()) {
    return new CronRun(this, requestId, this.#runs);
  }
}

class CronRun {
  constructor(job, requestId, number) {
    const { state } = job;
    const at = state.now();
    const label = `${state.since("2026.8") ? "Automation" : "Cron"}: ${job.name}`;
    // The job's entry never has a status. The run's own has, and shares the transcript.
    this.session = new Session(state, job.key, { label });
    Object.assign(this, { job, requestId, number, key: `${job.key}:run:${this.session.id}` });
    this.task = {
      task_id: randomUUID(),
      runtime: "cron",
      source_id: job.id,
      owner_key: "",
      agent_id: state.since("2026.7") ? job.agent : undefined,
      run_id: `cron:${job.id}:${at}${state.since("2026.8") ? `:${randomUUID()}:${requestId}` : ""}`,
      child_session_key: state.since("2026.8") ? this.key : undefined,
      label: job.name,
      task: job.name,
      status: "running",
      created_at: at,
      last_event_at: at,
    };
    state.saveTask(this.task);
    this.session.writeEntry();
    this.prompt();
  }

  prompt(text = "Do the job.") {
    const provenance = this.job.state.since("2026.8") ? { kind: "internal_system", sourceTool: "cron" } : undefined;
    this.session.writePrompt(text, { provenance, idempotencyKey: provenance && `${randomUUID()}:user` });
    return this;
  }

  say(text) {
    this.session.writeReply(text);
    return this;
  }

  finish(text) {
    const summary = text.length > 2000 ? `${text.slice(0, 2000)}…` : text;
    return this.say(text).end("succeeded", { status: "ok", summary });
  }

  fail(error) {
    return this.end("failed", { status: "error", error });
  }

  timeOut() {
    const error = "cron: job execution timed out (last phase: model-call-started)";
    return this.end(this.job.state.since("2026.8") ? "timed_out" : "failed", { status: "error", error });
  }

  /** `shown` is what `cron.runs` says of it. */
  end(status, shown) {
    const { state, id } = this.job;
    const runAtMs = this.task.created_at;
    const logged = JSON.stringify({ ...shown, runAtMs, runId: this.requestId, sessionId: this.session.id });
    const ended = { status, error: shown.error, terminal_summary: shown.summary, ended_at: state.now() };
    state.saveTask(Object.assign(this.task, ended, state.since("2026.8") && { detail_json: logged }));
    if (!state.since("2026.7")) {
      mkdirSync(join(state.dir, "cron/runs"), { recursive: true });
      appendFileSync(join(state.dir, `cron/runs/${id}.jsonl`), `${logged}\n`);
    } else if (!state.since("2026.8")) {
      const row = { store_key: "jobs", job_id: id, seq: this.number, run_at_ms: runAtMs, entry_json: logged };
      state.database.put(["cron_run_logs", row]);
    }
    return this;
  }
}
