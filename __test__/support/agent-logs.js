// Codex's rollouts and Claude Code's logs, cut down to the lines that are read.
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

class Log {
  constructor(state, id, path) {
    Object.assign(this, { state, id, path });
    mkdirSync(dirname(path), { recursive: true });
  }

  write(line) {
    appendFileSync(this.path, `${JSON.stringify({ timestamp: new Date(this.state.now()).toISOString(), ...line })}\n`);
    return this;
  }
}

export class CodexLog extends Log {
  #total = 0;

  /** `hoursAhead` is the agent's time zone, by which the folders are named. */
  constructor(state, { home = join(state.home, ".codex"), hoursAhead = 0 } = {}) {
    const time = state.now().toString(16).padStart(12, "0");
    const id = `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
    const local = new Date(state.now() + hoursAhead * 3_600_000).toISOString().slice(0, 19);
    super(state, id, join(home, "sessions", ...local.slice(0, 10).split("-"), `rollout-${local.replaceAll(":", "-")}-${id}.jsonl`));
  }

  #event(payload) {
    return this.write({ type: "event_msg", payload });
  }

  #item(payload) {
    return this.write({ type: "response_item", payload });
  }

  prompt() {
    return this.#event({ type: "task_started" });
  }

  /** One reply of the model: 100 tokens in, of which 40 are cached, and 10 out. It calls `tool` if there is one. */
  reply(text, tool) {
    this.#item({ type: "message", role: "assistant", content: [{ type: "output_text", text }] });
    if (tool) this.#item({ type: "function_call", name: tool });
    const last_token_usage = { input_tokens: 100, cached_input_tokens: 40, output_tokens: 10 };
    const count = { type: "token_count", info: { last_token_usage, total_token_usage: { total_tokens: (this.#total += 110) } } };
    this.#event(count).#event(count);
    return tool ? this : this.#event({ type: "task_complete", last_agent_message: text });
  }

  fail(message) {
    return this.#event({ type: "task_complete", last_agent_message: null, error: { message } });
  }
}

export class ClaudeLog extends Log {
  constructor(state, { cwd }) {
    const id = randomUUID();
    super(state, id, join(state.home, ".claude/projects", cwd.replace(/[^a-zA-Z0-9]/g, "-"), `${id}.jsonl`));
    this.cwd = cwd;
  }

  /** Leaves the file that a running Claude process keeps. */
  run(pid) {
    const folder = join(this.state.home, ".claude/sessions");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${pid}.json`), JSON.stringify({ pid, sessionId: this.id, cwd: this.cwd, startedAt: this.state.now() }));
    return this;
  }

  prompt(content = "[Mon 2026-05-25 02:00 UTC] Do the job.") {
    return this.write({ type: "user", message: { role: "user", content } });
  }

  /** One reply of the model: 60 tokens in and 10 out, on a line for each block. It calls `tool` if there is one. */
  reply(text, tool) {
    const message = { id: randomUUID(), usage: { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 10 } };
    for (const block of [{ type: "text", text }, ...(tool ? [{ type: "tool_use", name: tool }] : [])]) {
      this.write({ type: "assistant", message: { ...message, content: [block] } });
    }
    return this;
  }

  fail(text) {
    return this.write({ type: "assistant", isApiErrorMessage: true, message: { content: [{ type: "text", text }] } });
  }
}
