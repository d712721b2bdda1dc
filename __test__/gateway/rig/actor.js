// One session's side of the scripted model. Its every request is held until the test answers it.

const PATIENCE_SECONDS = 90;
let callCount = 0;

export class Actor {
  /**
   * Every model request so far: `{ receivedAt, answeredAt, bytes, tools, messages }`. Times are
   * those of `now()`, and `answeredAt` is when the reply's last byte was sent.
   */
  requests = [];
  #standingReply;
  #listeners = new Set();

  constructor(model, task = "Do the job.") {
    /** The task or first message that ties a session to this actor. */
    this.prompt = `${model.enrol(this)} ${task}`;
  }

  /** Gives the request that the session is now waiting on, and leaves it unanswered. */
  asked({ seconds = PATIENCE_SECONDS } = {}) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#listeners.delete(look);
        reject(new Error(`No model request came within ${seconds} s for "${this.prompt}"`));
      }, seconds * 1000).unref();
      const look = () => {
        const request = this.requests.find((each) => each.open);
        if (!request) return;
        clearTimeout(timer);
        this.#listeners.delete(look);
        resolve(request);
      };
      this.#listeners.add(look);
      look();
    });
  }

  /** Answers the next request with `{ text, calls: [{ id, name, args }] }` or `{ status, error }`, and gives it. */
  async reply(step) {
    const request = await this.asked();
    await request.answer(step);
    return request;
  }

  /** Ends the turn with `text`. */
  say(text) {
    return this.reply({ text });
  }

  /** Fails the next request as a provider would. */
  fail(status, error) {
    return this.reply({ status, error });
  }

  /** Calls a tool and gives the call's id, without waiting for its result. `text` is narration that goes before the call. */
  async begin(name, args = {}, { text } = {}) {
    const [id] = await this.beginAll([[name, args]], { text });
    return id;
  }

  /** Makes several calls, each `[name, args]`, in one message, and gives their ids. */
  async beginAll(batch, { text } = {}) {
    const { tools } = await this.asked();
    const calls = batch.map(([name, args = {}]) => {
      // Tool Search, the default from 2026.9, keeps most built-in tools behind `tool_call`.
      const deferred = !tools.includes(name) && tools.includes("tool_call");
      return { id: `call${++callCount}`, ...(deferred ? { name: "tool_call", args: { id: name, args } } : { name, args }) };
    });
    await this.reply({ text, calls });
    return calls.map(({ id }) => id);
  }

  /** What the model is shown for each of the calls `ids`, as `result` gives it. */
  async results(ids, patience) {
    const { messages } = await this.asked(patience);
    return ids.map((id) => parseResult(messages.findLast((message) => message.callId === id)?.text));
  }

  /** What the model is shown for its last call: parsed if it is JSON, and otherwise the text. */
  async result(patience) {
    const { messages } = await this.asked(patience);
    return parseResult(messages.findLast((message) => message.role === "tool")?.text);
  }

  /** Calls a tool and gives its result. */
  async call(name, args, { text, seconds } = {}) {
    await this.begin(name, args, { text });
    return this.result({ seconds });
  }

  /** Gives `step` to every request from now on, as for the turns that the host starts by itself. */
  always(step) {
    this.#standingReply = step;
    for (const request of this.requests) if (request.open) request.answer(step);
  }

  /** Called by the model server. */
  receive(request) {
    this.requests.push(request);
    if (this.#standingReply) request.answer(this.#standingReply);
    for (const look of this.#listeners) look();
  }
}

function parseResult(text) {
  try {
    // 2026.9 fences what an MCP server says.
    const value = JSON.parse(text.match(/^---\n(.*)\n<<<END_EXTERNAL_UNTRUSTED_CONTENT/ms)?.[1] ?? text);
    // `tool_call` wraps the result of the tool that it ran.
    return value.tool && value.result ? parseResult(value.result.content[0].text) : value;
  } catch {
    return text;
  }
}
