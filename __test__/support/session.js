import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";

export const textBlock = (text) => ({ type: "text", text });

export const fromTool = (sourceTool, sourceSessionKey) => ({
  provenance: { kind: "inter_session", sourceTool, sourceSessionKey },
});

/**
 * An ordinary session: an entry and a transcript, with no registry record and no task.
 * `write…` methods make one write each, for tests of the moments between two writes.
 * The others make all the writes of one happening, in the host's order, and return the session.
 */
export class Session {
  id = randomUUID();
  events = [];
  #queued = new Set();

  constructor(state, key, { cwd = state.workspace, runId = randomUUID(), ...fields } = {}) {
    this.state = state;
    this.key = key;
    this.agent = key.split(":")[1];
    this.cwd = cwd;
    /** The run that is current. A follow-up or a resume changes it. */
    this.currentRunId = runId;
    this.sessions = state.sessionsOf(this.agent);
    this.entry = { sessionId: this.id, sessionStartedAt: state.now(), ...fields };
  }

  writeEntry(fields = {}) {
    Object.assign(this.entry, { updatedAt: this.state.now() }, fields);
    this.sessions.save(this);
  }

  /** `fieldsAt(time)` gives all but the event's id, parent and time. */
  writeEvent(fieldsAt, body) {
    const at = this.state.now();
    if (this.events.length === 0) this.#begin(at);
    const parentId = this.events.length > 1 ? this.events.at(-1).id : null;
    const { type, ...fields } = fieldsAt(at);
    this.#append({ type, id: randomUUID(), parentId, timestamp: new Date(at).toISOString(), ...fields }, body);
  }

  writeMessage(message, body) {
    this.writeEvent((timestamp) => ({ type: "message", message: { timestamp, ...message } }), body);
  }

  /** Up to 2026.7: an event in the host's trace beside the transcript. Each one names the session. */
  writeTrace(type = "session.started", data = {}) {
    const event = { type, ts: new Date(this.state.now()), sessionKey: this.key, runId: this.currentRunId, data };
    appendFileSync(this.sessions.transcriptPath(this.id).replace(/jsonl$/, "trajectory.jsonl"), `${JSON.stringify(event)}\n`);
  }

  /** From 2026.9 a message that awaits its turn has a row, until its prompt is written. */
  writeQueued(runId = this.currentRunId, state = "queued") {
    if (!this.state.since("2026.9.6")) return;
    this.sessions.queue(this, runId, this.state.now(), state);
    this.#queued.add(runId);
  }

  writePrompt(text = "Do the job.", fields = {}) {
    const content = this.state.since("2026.7") ? text : [textBlock(text)];
    const idempotencyKey = this.state.since("2026.8") ? `${this.currentRunId}:user` : undefined;
    this.writeMessage({ role: "user", content, idempotencyKey, ...fields });
    if (this.#queued.delete(this.currentRunId)) this.sessions.dequeue(this.currentRunId);
  }

  /** What `sessions_send` delivers: the text under a header. */
  writeSentPrompt(text, sender) {
    this.writePrompt(`[Inter-session message] sourceSession=${sender}\n${text}`, fromTool("sessions_send", sender));
  }

  /** `content` is a text or a list of blocks. */
  writeReply(content, fields = {}, body = undefined) {
    const blocks = typeof content === "string" ? [textBlock(content)] : content;
    const usage = { input: 100, output: 10, totalTokens: 110 };
    this.writeMessage(
      { role: "assistant", content: blocks, usage, stopReason: "stop", ...this.#runTag(), ...fields },
      body,
    );
  }

  writeSessionStart() {
    const { state } = this;
    this.writeEntry({
      status: state.since("later") ? undefined : "running",
      startedAt: state.now(),
      endedAt: undefined,
      abortedLastRun: false,
      ...(state.since("2026.8") && {
        lifecycleRunId: this.currentRunId,
        lastRunId: undefined,
        lastRunError: undefined,
      }),
    });
  }

  writeSessionEnd(status = "done", { error, ...fields } = {}) {
    const ids = { lastRunId: this.currentRunId, lifecycleRunId: undefined, lastRunError: error };
    const usage = { inputTokens: 100, outputTokens: 10, totalTokens: 100 };
    this.writeEntry({ status, endedAt: this.endTime(), ...usage, ...(this.state.since("2026.8") && ids), ...fields });
  }

  /** Every store records the same end, fixed by the first that writes it. */
  endTime() {
    return (this.endedAt ??= this.state.now());
  }

  newRun(runId = randomUUID()) {
    this.currentRunId = runId;
    this.endedAt = undefined;
  }

  start(prompt, fields) {
    if (this.endedAt) this.newRun();
    this.writeSessionStart();
    this.writePrompt(prompt, fields);
    return this;
  }

  /** Says `text`, calls a tool and gets its result. */
  useTool(text = "Let me look first.", { name = "read", args = {}, output = "tool output", isError = false, details } = {}) {
    const id = `call_${this.events.length}`;
    const call = { type: "toolCall", id, name, arguments: args };
    this.writeReply(text ? [textBlock(text), call] : [call], { stopReason: "toolUse" });
    const result = { toolCallId: id, toolName: name, content: [textBlock(output)], details, isError };
    this.writeMessage({ role: "toolResult", ...result, ...this.#runTag() });
    return this;
  }

  finish(answer = "Done.") {
    if (answer !== null) this.writeReply(answer);
    this.writeSessionEnd();
    return this;
  }

  fail(error = "The provider refused.") {
    this.writeReply([], { stopReason: "error", errorMessage: error });
    this.writeSessionEnd("failed", { error });
    return this;
  }

  timeOut() {
    this.writeReply([], { stopReason: "aborted", errorMessage: "request timed out" });
    this.writeSessionEnd("timeout");
    return this;
  }

  cancel() {
    this.writeReply([], { stopReason: "aborted", errorMessage: "Request was aborted." });
    this.writeSessionEnd("killed", { abortedLastRun: true });
    return this;
  }

  /** `sessions.reset`. Up to 2026.7 the transcript is set aside for a new one, and since then it gets a note. */
  reset() {
    const at = this.state.now();
    if (this.state.since("2026.8")) {
      this.writeEvent(() => ({ type: "reset", reason: "reset" }));
    } else {
      this.sessions.setAside(this, at);
      [this.id, this.events] = [randomUUID(), []];
      this.#begin(at);
    }
    const { spawnedBy, label } = this.entry;
    this.entry = { sessionId: this.id, sessionStartedAt: at, spawnedBy, label };
    this.writeEntry();
    this.newRun();
    return this;
  }

  #begin(at) {
    this.#append({ type: "session", version: 3, id: this.id, timestamp: new Date(at).toISOString(), cwd: this.cwd });
  }

  #runTag() {
    return this.state.since("2026.8") ? { __openclaw: { runId: this.currentRunId } } : {};
  }

  #append(event, body) {
    this.events.push(event);
    this.sessions.append(this, event, body);
  }
}
