// A model server on loopback that hands each request to the actor whose prompt began the session.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** Epoch milliseconds, with a fraction. */
export const now = () => performance.timeOrigin + performance.now();

const MARK = /\[actor (\d+)\]/;
// The host lists a session's children in this block, with their tasks and so their marks.
const HOST_CONTEXT = /<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>/gs;

/** Speaks OpenAI's chat completions under `/v1`, and plain JSON steps to the ACP and CLI agents at `/step`. */
export async function startModel() {
  const actors = [];
  const server = createServer(async (incoming, response) => {
    const write = { "/v1/chat/completions": writeCompletion, "/step": writeStep }[incoming.url];
    const body = await buffer(incoming).catch(() => null);
    if (!write || !body) return response.writeHead(404).end();
    const request = readRequest(body, response, write);
    // The host's own errands, such as naming a session, quote its prompt but offer no tools.
    const errand = write === writeCompletion && request.tools.length === 0;
    const actor = errand ? undefined : actors[markOf(request.messages)];
    if (actor) actor.receive(request);
    else await request.answer({ text: "NO_REPLY" });
  });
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

function readRequest(body, response, write) {
  const receivedAt = now();
  const { messages, tools = [] } = JSON.parse(body);
  const request = {
    receivedAt,
    answeredAt: undefined,
    bytes: body.length,
    tools: tools.map((tool) => tool.function.name),
    messages: messages.map(({ role, content, tool_call_id }) => ({ role, text: textOf(content), callId: tool_call_id })),
    open: true,
    async answer(step) {
      request.open = false;
      write(response, step);
      await closed;
      request.answeredAt = now();
    },
  };
  // A cancelled or timed-out run hangs up, and its request must not take the next answer.
  const closed = once(response, "close").then(() => (request.open = false));
  return request;
}

const textOf = (content) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : (content ?? ""));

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
