import { randomUUID } from "node:crypto";
import { fromTool } from "./session.js";
import { Spawned } from "./spawned.js";

/** A sub-agent that runs inside the gateway. It is queued until `start`. */
export class NativeChild extends Spawned {
  /** On 2026.9 a follow-up leaves the registry alone. */
  #outsideRegistry = false;

  constructor(state, { agent = "main", key = `agent:${agent}:subagent:${randomUUID()}`, ...options } = {}) {
    super(state, key, options);
    this.writeEntry();
    this.writeRecord();
    this.addTask("subagent");
    if (!state.since("2026.8")) this.addTask("cli", { owner_key: key, label: undefined });
  }

  /** `null` ends the run with no final message. */
  finish(answer = "Done.") {
    super.finish(answer);
    return this.#end("ok", "succeeded", { text: typeof answer === "string" ? answer : undefined });
  }

  fail(error = "The provider refused.") {
    super.fail(error);
    return this.#end("error", "failed", { error });
  }

  timeOut() {
    super.timeOut();
    return this.#end("timeout", "timed_out");
  }

  cancel() {
    if (this.state.since("2026.7")) {
      super.cancel();
      return this.#end("error", "cancelled", { error: "killed", reason: "subagent-killed" });
    }
    // 2026.5 rewrites a kill to success. Only the transcript and one flag tell.
    this.writeReply([], { stopReason: "aborted", errorMessage: "Request was aborted." });
    this.writeSessionEnd("done", { abortedLastRun: true });
    return this.#end("ok", "succeeded");
  }

  /** Pauses for a message. */
  ask(text, args = {}) {
    return this.pause({ text, args: { waitFor: "message", ...args } });
  }

  /** Calls `sessions_yield`. Up to 2026.7 that reads as success, until the `flagged` write. */
  pause({ flagged = true, text = "Waiting for my worker.", args } = {}) {
    const { state } = this;
    this.useTool(text, { name: "sessions_yield", args, output: '{"status":"yielded"}', details: { status: "yielded" } });
    if (state.since("2026.8")) {
      const endedAt = this.endTime();
      this.writeEntry({ endedAt });
      this.writeRecord({
        pauseReason: "sessions_yield",
        execution: { ...this.record.execution, status: "terminal", endedAt },
      });
      if (!state.since("2026.9.6")) this.writeTaskEnd();
      return this;
    }
    this.writeSessionEnd();
    this.writeRunEnd();
    this.writeTaskEnd("succeeded", { text });
    this.writeReply(text, { api: "cli" });
    this.writeResultCopy(text);
    if (flagged) this.writeRecord({ wakeOnDescendantSettle: true });
    return this;
  }

  resume() {
    this.writeReplacementRecord(`announce:v1:${this.key}:${randomUUID()}`);
    this.writeSessionStart();
    if (this.state.since("2026.8")) this.writePrompt("Your workers are done.", fromTool("subagent_settle", this.key));
    return this;
  }

  /** `sessions_send` is accepted. The session shows its last turn until `startFollowUp`. */
  acceptFollowUp() {
    if (this.state.since("2026.9.6")) {
      this.#outsideRegistry = true;
      this.newRun();
      this.addTask("cli");
      this.writeQueued();
    } else {
      this.writeReplacementRecord(randomUUID());
    }
    return this;
  }

  startFollowUp(text = "One more thing.") {
    this.writeSessionStart();
    this.writeSentPrompt(text, this.parent);
    return this;
  }

  followUp(text) {
    return this.acceptFollowUp().startFollowUp(text);
  }

  #end(outcome, taskStatus, details = {}) {
    const { state } = this;
    if (this.#outsideRegistry) {
      this.writeTaskEnd(taskStatus, details);
      return this;
    }
    this.writeRunEnd(outcome, details);
    // From 2026.7 the spawn's task row follows the session through its later runs.
    const tasks = state.since("2026.7") ? [...new Set([this.tasks[0], ...this.openTasks()])] : this.openTasks();
    this.writeTaskEnd(taskStatus, { ...details, tasks });
    if (!state.since("2026.8") && outcome === "ok") this.writeResultCopy(details.text);
    return this.cleanUp();
  }
}
