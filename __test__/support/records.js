// acpx records, in the form that acpx writes and in the short form.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { replaceFile } from "./files.js";

export const acpKey = (agent = "codex") => `agent:${agent}:acp:${randomUUID()}`;

/** acpx cuts each text block to 8,000 UTF-16 units, even inside a surrogate pair. */
const textOf = (text) => ({ Text: text.length > 8000 ? `${text.slice(0, 7997)}...` : text });

/** A record as acpx writes it. It is open and empty until `prompt`. Each method rewrites the file. */
export class AcpxRecord {
  #now;

  constructor(folder, { key = acpKey(), persistent = false, cwd = "/repo", now = Date.now } = {}) {
    const id = persistent ? key : `${key}:oneshot:${randomUUID()}`;
    this.#now = () => new Date(now()).toISOString();
    this.key = key;
    this.path = join(folder, `${encodeURIComponent(id)}.json`);
    this.fields = {
      schema: "acpx.session.v1",
      acpx_record_id: id,
      cwd,
      name: key,
      created_at: this.#now(),
      closed: false,
      pid: 4242,
    };
    this.messages = [];
    this.save();
  }

  save(fields = {}) {
    Object.assign(this.fields, { last_used_at: this.#now() }, fields);
    replaceFile(this.path, { ...this.fields, messages: this.messages, updated_at: this.fields.last_used_at });
    return this;
  }

  prompt(text = "Do the job.", runId = randomUUID()) {
    this.messages.push({ User: { id: randomUUID(), content: [{ Text: text }] } });
    return this.save({ last_prompt_at: this.#now(), last_request_id: runId });
  }

  /** A whole turn is one message. Blocks are texts, or objects such as `{ Thinking }`. */
  say(...blocks) {
    if (!this.messages.at(-1)?.Agent) this.messages.push({ Agent: { content: [], tool_results: {} } });
    this.messages
      .at(-1)
      .Agent.content.push(...blocks.map((block) => (typeof block === "string" ? textOf(block) : block)));
    return this.save();
  }

  close() {
    return this.save({ closed: true, closed_at: this.#now() });
  }
}

/** Writes a short record, closed if it has an `answer`, and returns its path. */
export function writeShortRecord(folder, key, { answer, encoded = true, ...fields } = {}) {
  const prompt = { User: { content: [{ Text: "Do the job." }] } };
  const end = answer === undefined ? { closed: false } : { closed: true, closed_at: "2026-05-22T02:00:00Z" };
  const messages = answer === undefined ? [prompt] : [prompt, { Assistant: { content: [{ Text: answer }] } }];
  const name = `${encoded ? encodeURIComponent(key) : key}.json`;
  return replaceFile(join(folder, name), { ...end, cwd: "/repo", pid: 4242, messages, ...fields });
}
