// Written by `npm run generate` from the Rust source. Do not edit.

export const identity = {
  "id": "sessions-wait",
  "name": "Sessions Wait",
  "description": "Wait for OpenClaw child agents in one call, and get how they ended and their whole answers."
};

export const activation = {
  "onStartup": true,
  "onCommands": [
    "sessions-wait"
  ]
};

export const configSchema = {
  "type": "object",
  "additionalProperties": false,
  "properties": {
    "defaultTimeoutSeconds": {
      "type": "number",
      "description": "How long sessions_wait waits when the call does not say. The default is 600.",
      "minimum": 0,
      "maximum": 604800
    },
    "defaultPollInterval": {
      "type": "number",
      "description": "Seconds between safety re-reads when the call does not say. The default is 5.",
      "minimum": 0
    }
  }
};

export const tools = [
  {
    "name": "sessions_wait",
    "label": "Wait for sessions",
    "description": "Wait for child agents, and get how each ended and its whole answer. Use this instead of sessions_yield, sleeping or polling. Put it in the same message as your sessions_spawn or sessions_send calls, after them, and spawn with expectsCompletionMessage: false so that each answer arrives once. With no target it waits for all of your children. Returns JSON. status \"closed\": read outcome (ok, failed, timed_out, cancelled, lost, unknown), then result or error. \"timeout\": still at work, so call this again and do not respawn. woke_for: it returned early, as your user wrote or a child needs you. Follow the hint.",
    "parameters": {
      "type": "object",
      "properties": {
        "session_key": {
          "type": "string",
          "description": "One child: its label, childSessionKey or runId."
        },
        "session_keys": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Several children, up to 50."
        },
        "agent_id": {
          "type": "string",
          "description": "Rarely needed: the owner of a key without \"agent:\"."
        },
        "timeout_seconds": {
          "type": "number",
          "description": "The longest to wait, 600 by default."
        },
        "max_idle_seconds": {
          "type": "number",
          "description": "Return if a child has done nothing for this long."
        },
        "poll_interval": {
          "type": "number",
          "description": "Rarely needed: seconds between safety re-reads."
        },
        "min_finished": {
          "type": "integer",
          "minimum": 0,
          "description": "Return once this many have finished. By default, all."
        },
        "fail_fast": {
          "type": "boolean",
          "description": "Return as soon as one ends badly or is not found."
        },
        "artifacts": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Globs, under the child's cwd, of files that it was to write. The reply says which it wrote."
        }
      }
    }
  },
  {
    "name": "sessions_check",
    "label": "Check sessions",
    "description": "Look at child agents without waiting. Returns JSON: status \"running\" with what each is doing, or \"closed\" with outcome and result. With no target it lists your children. It also reads on in a long result. To wait, call sessions_wait once instead of calling this in a loop.",
    "parameters": {
      "type": "object",
      "properties": {
        "session_key": {
          "type": "string",
          "description": "One child: its label, childSessionKey or runId."
        },
        "session_keys": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Several children, up to 50."
        },
        "agent_id": {
          "type": "string",
          "description": "Rarely needed: the owner of a key without \"agent:\"."
        },
        "artifacts": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Globs, under the child's cwd, of files that it was to write. The reply says which it wrote."
        },
        "result_offset": {
          "type": "integer",
          "minimum": 0,
          "description": "To read on in a long text: the next_offset of the last reply."
        }
      }
    }
  }
];
