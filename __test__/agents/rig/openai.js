// OpenAI's Responses API, as Codex speaks it.
import { randomUUID } from "node:crypto";
import { textOf } from "../../gateway/rig/model.js";
import { sendError, sendEvents } from "./wire.js";

const USAGE = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };

/** The newest models get their tools as an input item, and in namespaces. */
function toolsOf({ tools = [], input }) {
  return [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap((tool) =>
    tool.type === "namespace" ? tool.tools.map((inner) => ({ ...inner, namespace: tool.name })) : tool,
  );
}

function messageOf({ type, role, content, call_id, output }) {
  if (type?.endsWith("_call_output")) return { role: "tool", text: textOf(output), callId: call_id };
  // What one Codex agent tells another.
  if (type === "agent_message") return { role: "user", text: JSON.stringify(content) };
  return { role, text: textOf(content) };
}

export const responses = {
  read: (body) => ({ tools: toolsOf(body).map(({ name }) => name), messages: body.input.map(messageOf) }),

  write(response, step, body) {
    if (step.error) return sendError(response, step);
    const output = (step.calls ?? []).map(({ id, name, args }) => {
      const { type, namespace } = toolsOf(body).find((tool) => tool.name === name) ?? {};
      const call = { id: randomUUID(), call_id: id, name, namespace };
      // A custom tool, such as the `exec` of code mode, takes free text.
      return type === "custom"
        ? { ...call, type: "custom_tool_call", input: args }
        : { ...call, type: "function_call", arguments: JSON.stringify(args) };
    });
    if (step.text) {
      const phase = step.calls ? "commentary" : "final_answer";
      const content = [{ type: "output_text", text: step.text, annotations: [] }];
      output.unshift({ type: "message", id: randomUUID(), role: "assistant", phase, content });
    }
    const id = randomUUID();
    sendEvents(response, [
      { type: "response.created", response: { id } },
      ...output.flatMap(itemEvents),
      { type: "response.completed", response: { id, status: "completed", output, usage: USAGE } },
    ]);
  },
};

function itemEvents(item, output_index) {
  const deltas = (item.content ?? []).map(({ text }, content_index) => {
    return { type: "response.output_text.delta", output_index, item_id: item.id, content_index, delta: text };
  });
  return [
    { type: "response.output_item.added", output_index, item: { ...item, content: item.content && [] } },
    ...deltas,
    { type: "response.output_item.done", output_index, item },
  ];
}
