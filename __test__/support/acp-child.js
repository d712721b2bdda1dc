import { acpKey } from "./records.js";
import { Spawned } from "./spawned.js";

const NARRATION = "Let me look at the file.";

/** A child that an ACP agent runs. It has an acpx record beside OpenClaw's own stores. */
export class AcpChild extends Spawned {
  constructor(state, { agent = "codex", key = acpKey(agent), persistent = false, ...options } = {}) {
    super(state, key, { ...options, record: { spawnMode: persistent ? "session" : "run" } });
    this.persistent = persistent;
    this.writeEntry({ spawnedWorkspaceDir: undefined, spawnedCwd: undefined });
    this.writeRecord();
    // Up to 2026.7 each spawn first leaves a record that is closed and empty.
    if (!state.since("2026.8") && !persistent) state.record({ key, cwd: this.cwd }).close();
  }

  start() {
    const { state, key, cwd, persistent } = this;
    this.addTask("acp");
    if (!state.since("2026.9.6")) this.addTask("subagent");
    if (!state.since("2026.7")) {
      this.addTask("cli", { owner_key: key, label: undefined });
      this.addTask("acp");
    }
    this.writeSessionStart();
    if (state.since("2026.8")) this.writePrompt();
    this.acpx = state.record({ key, cwd, persistent }).prompt("Do the job.", this.runId);
    return this;
  }

  narrate(text = NARRATION) {
    this.acpx.say({ Thinking: { text: "private thought" } }, text, { ToolUse: { id: "t1", input: { closed: true } } });
    return this;
  }

  /** All that the agent said, joined with nothing between, as the transcript has it. */
  #spoken = "";

  /** The agent's side of an ending. The transcript and the other stores follow, seconds later under load. */
  writeAgentEnd(status = "succeeded", { answer, error } = {}) {
    const earlier = this.acpx.messages.at(-1).Agent?.content.map((block) => block.Text ?? "") ?? [];
    this.#spoken = earlier.join("") + (answer ?? "");
    if (answer) this.acpx.say(answer);
    const tasks = this.tasks.filter((task) => task.runtime === "acp").slice(0, status === "cancelled" ? 1 : 2);
    this.writeTaskEnd(status, { error, text: this.#spoken.slice(0, 240) || undefined, tasks });
    if (!this.persistent) this.acpx.close();
  }

  writeTranscript(stopReason = "stop") {
    if (!this.state.since("2026.8")) this.writePrompt();
    if (this.#spoken) this.writeReply(this.#spoken, { stopReason, model: "acp-runtime", __openclaw: undefined });
  }

  writeHostEnd(session = "done", run = "ok", task = "succeeded", details = {}) {
    const text = this.#spoken || undefined;
    // The host's stores record an end of their own, later than the agent's.
    this.endedAt = undefined;
    this.writeSessionEnd(session, { error: details.error, abortedLastRun: session === "killed" });
    this.writeRunEnd(run, { text, ...details });
    this.writeTaskEnd(task, { text, error: details.error });
  }

  /** `null` ends the turn with no output. */
  finish(answer = "Done.") {
    this.writeAgentEnd("succeeded", { answer });
    this.writeTranscript();
    this.writeHostEnd();
    if (!this.state.since("2026.8")) this.writeResultCopy(this.#spoken);
    return this.cleanUp();
  }

  fail(error = "The agent ran out of quota.") {
    this.writeAgentEnd("failed", { error });
    this.writeHostEnd("failed", "error", "failed", { error });
    return this.cleanUp();
  }

  /** Before 2026.8 only the first `acp` task row says so: the rest say success, or a timeout. */
  cancel() {
    const { state } = this;
    this.writeAgentEnd("cancelled", { error: "Cancelled by operator." });
    this.writeTranscript(state.since("2026.9.6") ? "aborted" : "stop");
    if (state.since("2026.8"))
      this.writeHostEnd("killed", "error", "cancelled", { error: "terminated", reason: "subagent-killed" });
    else if (state.since("2026.7")) this.writeHostEnd("timeout", "timeout", "timed_out");
    else this.writeHostEnd();
    return this.cleanUp();
  }
}
