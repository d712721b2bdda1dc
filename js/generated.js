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
    "description": "Block until child agents started with sessions_spawn have finished, then return how each ended and its whole final answer. Use this instead of sleeping or polling. Pass the childSessionKey (or runId, or label) as session_key, several as session_keys, or neither to wait for all of your children. Returns JSON. status \"closed\": read outcome (ok, failed, timed_out, cancelled, lost, unknown), then result or error. status \"timeout\": the child is still at work, so call this again and do not respawn it. If next_offset is present, read on with sessions_check. Waiting never stops or changes a child.",
    "parameters": {
      "type": "object",
      "properties": {
        "session_key": {
          "type": "string",
          "description": "One child: its childSessionKey, runId or label from sessions_spawn."
        },
        "session_keys": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Several children, up to 50. The reply lists them under \"sessions\"."
        },
        "agent_id": {
          "type": "string",
          "description": "Rarely needed: the agent that owns a key that does not start with \"agent:\"."
        },
        "timeout_seconds": {
          "type": "number",
          "description": "The longest to wait, 600 by default. The call returns as soon as the child finishes."
        },
        "timeoutSeconds": {
          "type": "number",
          "description": "The same as timeout_seconds. Use this name under the Codex harness."
        },
        "poll_interval": {
          "type": "number",
          "description": "Rarely needed: seconds between safety re-reads."
        },
        "min_finished": {
          "type": "integer",
          "minimum": 0,
          "description": "Return once this many children have finished. By default, all."
        },
        "fail_fast": {
          "type": "boolean",
          "description": "Return as soon as one child ends badly or cannot be found."
        },
        "artifacts": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Globs, relative to the child's cwd, of files that it was to write. The reply says which it wrote."
        },
        "result_offset": {
          "type": "integer",
          "minimum": 0,
          "description": "To read on in a long result: the next_offset of the last reply."
        }
      }
    }
  },
  {
    "name": "sessions_check",
    "label": "Check sessions",
    "description": "Look at child agents started with sessions_spawn, without waiting. Returns JSON: status \"running\" with the phase and latest text, or \"closed\" with outcome and result. Pass session_key or session_keys, or neither to list your children. With result_offset it reads the next page of a long result. To wait for a child, call sessions_wait once instead of calling this in a loop.",
    "parameters": {
      "type": "object",
      "properties": {
        "session_key": {
          "type": "string",
          "description": "One child: its childSessionKey, runId or label from sessions_spawn."
        },
        "session_keys": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Several children, up to 50. The reply lists them under \"sessions\"."
        },
        "agent_id": {
          "type": "string",
          "description": "Rarely needed: the agent that owns a key that does not start with \"agent:\"."
        },
        "artifacts": {
          "type": "array",
          "items": {
            "type": "string"
          },
          "description": "Globs, relative to the child's cwd, of files that it was to write. The reply says which it wrote."
        },
        "result_offset": {
          "type": "integer",
          "minimum": 0,
          "description": "To read on in a long result: the next_offset of the last reply."
        }
      }
    }
  }
];
