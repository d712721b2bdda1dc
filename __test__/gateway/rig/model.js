// A model server on loopback that hands each request to the actor whose prompt began the session.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** Epoch milliseconds, with a fraction. */
export const now = () => performance.timeOrigin + performance.now();

const MARK = /\[actor (\d+)\]/;
// The host lists a session's children in this block, with their tasks and so their marks.
const HOST_CONTEXT = /<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>/gs;

/**
 * Speaks OpenAI's chat completions, and plain JSON steps to the ACP and CLI agents. `more` adds dialects by path:
 * `read(body)` gives a request's `tools` and `messages`, and `write(response, step, body)` answers it.
 */
export async function startModel(more) {
  const dialects = {
    "/v1/chat/completions": { read: readCompletion, write: writeCompletion },
    "/step": { read: readCompletion, write: writeStep },
    ...more,
  };
  const actors = [];
  const server = createServer(async (incoming, response) => {
    const [path] = incoming.url.split("?");
    const bytes = await buffer(incoming).catch(() => null);
    if (!dialects[path] || !bytes) return response.writeHead(404).end();
    const request = readRequest(bytes, response, dialects[path]);
    // The host's own errands, such as naming a session, quote its prompt but offer no tools.
    const errand = path !== "/step" && request.tools.length === 0;
    const actor = errand ? undefined : actors[markOf(request.messages)];
    if (actor) actor.receive(request);
    else await request.answer({ text: "NO_REPLY" });
  });
  // Codex tries a WebSocket first, and this status sends it straight to HTTP.
  server.on("upgrade", (_, socket) => socket.end("HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    enrol: (actor) => `[actor ${actors.push(actor) - 1}]`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function readRequest(bytes, response, { read, write }) {
  const receivedAt = now();
  const body = JSON.parse(bytes);
  const request = {
    receivedAt,
    answeredAt: undefined,
    bytes: bytes.length,
    ...read(body),
    open: true,
    async answer(step) {
      request.open = false;
      write(response, step, body);
      await closed;
      request.answeredAt = now();
    },
  };
  // A cancelled or timed-out run hangs up, and its request must not take the next answer.
  const closed = once(response, "close").then(() => (request.open = false));
  return request;
}

export function textOf(content) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : (content ?? "");
}

function readCompletion({ messages, tools = [] }) {
  return {
    tools: tools.map((tool) => tool.function.name),
    messages: messages.map(({ role, content, tool_call_id }) => ({ role, text: textOf(content), callId: tool_call_id })),
  };
}

function markOf(messages) {
  const said = (role) => messages.filter((message) => message.role === role).map((message) => message.text);
  return [...said("user"), ...said("system")].join("\n").replace(HOST_CONTEXT, "").match(MARK)?.[1];
}

function writeStep(response, step) {
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(step));
}

function writeCompletion(response, { text, calls, status, error }) {
  if (error) {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: { message: error } }));
    return;
  }
  const delta = { role: "assistant", content: text ?? null };
  delta.tool_calls = calls?.map(({ id, name, args }, index) => {
    return { index, id, type: "function", function: { name, arguments: JSON.stringify(args) } };
  });
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  const chunks = [
    { choices: [{ index: 0, delta, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }], usage },
  ];
  const header = { id: "scripted", object: "chat.completion.chunk", created: 0, model: "scripted" };
  const events = [...chunks.map((chunk) => JSON.stringify({ ...header, ...chunk })), "[DONE]"];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `data: ${event}\n\n`).join(""));
}
