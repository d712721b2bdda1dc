// Anthropic's Messages API, as Claude Code speaks it.
import { randomUUID } from "node:crypto";
import { textOf } from "../../gateway/rig/model.js";
import { sendError, sendEvents } from "./wire.js";

/** OpenClaw's tools reach Claude Code over MCP, which puts the server's name before theirs. */
const plainName = ({ name }) => name.replace(/^mcp__.*?__/, "");

function messagesOf({ role, content }) {
  const results = Array.isArray(content) ? content.filter(({ type }) => type === "tool_result") : [];
  const shown = results.map((result) => {
    const text = textOf(result.content).replace(/\s*<system-reminder>.*$/s, "");
    return { role: "tool", text, callId: result.tool_use_id };
  });
  return [...shown, { role, text: textOf(content) }];
}

export const messages = {
  read: (body) => ({ tools: (body.tools ?? []).map(plainName), messages: body.messages.flatMap(messagesOf) }),

  /** Beside the usual steps it takes `{ refuses: true }`. */
  write(response, step, body) {
    if (step.error) return sendError(response, step);
    const blocks = (step.calls ?? []).map(({ id, name, args }) => {
      const offered = body.tools.find((tool) => plainName(tool) === name)?.name ?? name;
      return [{ type: "tool_use", id, name: offered, input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(args) }];
    });
    if (step.text) blocks.unshift([{ type: "text", text: "" }, { type: "text_delta", text: step.text }]);
    const usage = { input_tokens: 100, output_tokens: 10 };
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: body.model, content: [], usage };
    const ending = step.calls ? "tool_use" : "end_turn";
    sendEvents(response, [
      { type: "message_start", message },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: step.refuses ? "refusal" : ending }, usage },
      { type: "message_stop" },
    ]);
  },
};
