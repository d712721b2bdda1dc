// Written by `npm run generate` from the Rust source. Do not edit.

export type Shapes =
  | CheckOptions
  | WaitOptions
  | GroupOptions
  | WatchOptions
  | ListOptions
  | Group
  | WokeFor
  | Report
  | Outcome
  | Usage
  | Artifact
  | Phase
  | Needs
  | ErrorCode;
/**
 * Why a wait returned early. `message`: someone wrote to the caller.
 */
export type WokeFor = "message" | "question" | "approval" | "idle" | "queued";
/**
 * The state of one session. `timeout` comes from a wait and `running` from a check: both mean "still at work".
 */
export type Report =
  | {
      status: "closed";
      outcome: Outcome;
      session_key: string;
      run_id?: string;
      label?: string;
      task_name?: string;
      /**
       * The key of the session that spawned it.
       */
      parent?: string;
      model?: string;
      started_at?: string;
      message_count: number;
      /**
       * The record or store that was read.
       */
      file?: string | null;
      cwd?: string | null;
      pid?: number | null;
      /**
       * The start of its latest text, while it is unfinished or after a bad end.
       */
      last_message?: string;
      last_used_at?: string;
      idle_seconds?: number;
      waited_seconds?: number;
      /**
       * What to do next.
       */
      hint?: string;
      closed_at: string | null;
      /**
       * Why it failed, or the evidence for `lost`.
       */
      error?: string;
      /**
       * The child chose to say nothing.
       */
      silent?: boolean;
      /**
       * Only a copy that its writer had cut could be found.
       */
      result_partial?: boolean;
      duration_ms?: number;
      usage?: Usage;
      /**
       * The keys of its children that are still at work.
       */
      pending_children?: string[];
      /**
       * A collector's value for its `outputSchema`. `result` holds the same as JSON text.
       */
      structured?: unknown;
      /**
       * The files that match a glob and changed during the run.
       */
      artifacts?: Artifact[];
      /**
       * How many more there are than fit in a tool's reply.
       */
      more_artifacts?: number;
      /**
       * The globs that matched no such file.
       */
      missing_artifacts?: string[];
      /**
       * The length of the whole result in code points, if this is only a page of it.
       */
      result_chars?: number;
      /**
       * Where the next page starts, if there is one.
       */
      next_offset?: number;
      /**
       * The run's final answer, for `ok` and `unknown`. Lists leave it out.
       */
      result?: string | null;
    }
  | {
      status: "timeout";
      phase: Phase;
      woke_for?: WokeFor;
      needs?: Needs;
      /**
       * What it asked, if it needs an answer.
       */
      question?: string;
      /**
       * The tool that it is in.
       */
      activity?: string;
      /**
       * How many tools it has called.
       */
      tool_calls?: number;
      session_key: string;
      run_id?: string;
      label?: string;
      task_name?: string;
      /**
       * The key of the session that spawned it.
       */
      parent?: string;
      model?: string;
      started_at?: string;
      message_count: number;
      /**
       * The record or store that was read.
       */
      file?: string | null;
      cwd?: string | null;
      pid?: number | null;
      /**
       * The start of its latest text, while it is unfinished or after a bad end.
       */
      last_message?: string;
      last_used_at?: string;
      idle_seconds?: number;
      waited_seconds?: number;
      /**
       * What to do next.
       */
      hint?: string;
      /**
       * What was asked for. `waited_seconds` is what was spent.
       */
      timeout_seconds: number;
      last_closed: boolean;
    }
  | {
      status: "running";
      phase: Phase;
      woke_for?: WokeFor;
      needs?: Needs;
      /**
       * What it asked, if it needs an answer.
       */
      question?: string;
      /**
       * The tool that it is in.
       */
      activity?: string;
      /**
       * How many tools it has called.
       */
      tool_calls?: number;
      session_key: string;
      run_id?: string;
      label?: string;
      task_name?: string;
      /**
       * The key of the session that spawned it.
       */
      parent?: string;
      model?: string;
      started_at?: string;
      message_count: number;
      /**
       * The record or store that was read.
       */
      file?: string | null;
      cwd?: string | null;
      pid?: number | null;
      /**
       * The start of its latest text, while it is unfinished or after a bad end.
       */
      last_message?: string;
      last_used_at?: string;
      idle_seconds?: number;
      waited_seconds?: number;
      /**
       * What to do next.
       */
      hint?: string;
    }
  | {
      status: "not_found";
      session_key: string;
      files_found: number;
      hint?: string;
    }
  | {
      status: "ambiguous";
      session_key: string;
      candidates?: string[];
      hint?: string;
    }
  /**
   * Only in a group or a list, where one bad target must not spoil the others.
   */
  | {
      status: "error";
      session_key: string;
      code: ErrorCode;
      error: string;
    };
/**
 * How a run ended. `lost`: its gateway is gone. `unknown`: the only record of it holds no outcome.
 */
export type Outcome = "ok" | "failed" | "timed_out" | "cancelled" | "lost" | "unknown";
/**
 * What an unfinished child is doing. `paused`: it has yielded, to its own children or for an answer.
 */
export type Phase = "queued" | "running" | "paused";
/**
 * What a child cannot go on without.
 */
export type Needs = "answer" | "approval";
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "LIMIT_EXCEEDED"
  | "REFUSED"
  | "STATE_UNREADABLE"
  | "UNSUPPORTED_STORE"
  | "BINARY_MISSING"
  | "INTERNAL";

export interface CheckOptions {
  /**
   * The state folder. By default, the one that OpenClaw would use.
   */
  stateDir?: string;
  /**
   * Scopes a key that does not start with `agent:`.
   */
  agentId?: string;
  /**
   * Take the target and all its descendants, later ones too.
   */
  tree?: boolean;
  /**
   * Count only what starts after this time, even in a session that does not exist yet.
   */
  after?: string | Date;
  /**
   * Globs, under the child's `cwd`, of the files that it was to write.
   */
  artifacts?: readonly string[];
  /**
   * Where in the result to start, in code points.
   */
  resultOffset?: number;
  /**
   * The most code points of result to return, shared across a group.
   */
  maxResultChars?: number;
}
export interface WaitOptions {
  /**
   * The state folder. By default, the one that OpenClaw would use.
   */
  stateDir?: string;
  /**
   * Scopes a key that does not start with `agent:`.
   */
  agentId?: string;
  /**
   * Take the target and all its descendants, later ones too.
   */
  tree?: boolean;
  /**
   * Count only what starts after this time, even in a session that does not exist yet.
   */
  after?: string | Date;
  /**
   * Globs, under the child's `cwd`, of the files that it was to write.
   */
  artifacts?: readonly string[];
  /**
   * Where in the result to start, in code points.
   */
  resultOffset?: number;
  /**
   * The most code points of result to return, shared across a group.
   */
  maxResultChars?: number;
  /**
   * How long to wait: 600 by default, and 0 looks once.
   */
  timeoutSeconds?: number;
  /**
   * Seconds between safety re-reads, 5 by default. File events wake a wait without them.
   */
  pollInterval?: number;
  /**
   * Return when a child needs an answer or an approval. Each need wakes this process once.
   */
  attention?: boolean;
  /**
   * Return when a child has done nothing for this many seconds. Off by default.
   */
  maxIdleSeconds?: number;
}
export interface GroupOptions {
  /**
   * The state folder. By default, the one that OpenClaw would use.
   */
  stateDir?: string;
  /**
   * Scopes a key that does not start with `agent:`.
   */
  agentId?: string;
  /**
   * Take the target and all its descendants, later ones too.
   */
  tree?: boolean;
  /**
   * Count only what starts after this time, even in a session that does not exist yet.
   */
  after?: string | Date;
  /**
   * Globs, under the child's `cwd`, of the files that it was to write.
   */
  artifacts?: readonly string[];
  /**
   * Where in the result to start, in code points.
   */
  resultOffset?: number;
  /**
   * The most code points of result to return, shared across a group.
   */
  maxResultChars?: number;
  /**
   * How long to wait: 600 by default, and 0 looks once.
   */
  timeoutSeconds?: number;
  /**
   * Seconds between safety re-reads, 5 by default. File events wake a wait without them.
   */
  pollInterval?: number;
  /**
   * Return when a child needs an answer or an approval. Each need wakes this process once.
   */
  attention?: boolean;
  /**
   * Return when a child has done nothing for this many seconds. Off by default.
   */
  maxIdleSeconds?: number;
  /**
   * Return once this many are closed. By default, all.
   */
  minFinished?: number;
  /**
   * Return as soon as one ends badly or cannot be found.
   */
  failFast?: boolean;
}
export interface WatchOptions {
  /**
   * The state folder. By default, the one that OpenClaw would use.
   */
  stateDir?: string;
  /**
   * Scopes a key that does not start with `agent:`.
   */
  agentId?: string;
  /**
   * Take the target and all its descendants, later ones too.
   */
  tree?: boolean;
  /**
   * Count only what starts after this time, even in a session that does not exist yet.
   */
  after?: string | Date;
  /**
   * Globs, under the child's `cwd`, of the files that it was to write.
   */
  artifacts?: readonly string[];
  /**
   * In place of targets: follow this session's children, or with `tree` its whole tree, until stopped.
   */
  parent?: string;
  /**
   * Stop after this long. By default, never.
   */
  timeoutSeconds?: number;
  /**
   * Seconds between safety re-reads, 5 by default.
   */
  pollInterval?: number;
}
export interface ListOptions {
  /**
   * The state folder. By default, the one that OpenClaw would use.
   */
  stateDir?: string;
  /**
   * Scopes a key that does not start with `agent:`.
   */
  agentId?: string;
  /**
   * Take the target and all its descendants, later ones too.
   */
  tree?: boolean;
  /**
   * Only this session's children or, with `tree`, itself and its descendants.
   */
  parent?: string;
  /**
   * Only unfinished sessions.
   */
  active?: boolean;
  /**
   * Only sessions that were at work at some time since this.
   */
  since?: string | Date;
  /**
   * Only sessions that ended in this way, or in one of these.
   */
  outcome?: Outcome | readonly Outcome[];
}
/**
 * Several sessions, in the order in which they were named.
 */
export interface Group {
  /**
   * `closed`: all have settled, enough have finished, or one has failed fast.
   */
  status: "closed" | "timeout" | "running";
  woke_for?: WokeFor;
  sessions: Report[];
  /**
   * The keys of those still at work.
   */
  pending: string[];
  hint?: string;
}
/**
 * What the run spent.
 */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  /**
   * The host's estimate, where it knows the model's prices.
   */
  cost_usd?: number;
}
export interface Artifact {
  /**
   * Relative to the child's `cwd`.
   */
  path: string;
  bytes: number;
  modified_at: string;
}
