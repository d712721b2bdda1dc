// Written by `npm run generate` from the Rust source. Do not edit.

/** Blocks until the session has finished, or the timeout is over. */
export function waitSession(target: string, options?: Options): Promise<Report>;

/** Looks at the session once. */
export function checkSession(target: string, options?: Options): Promise<Report>;

/** Blocks until all of the sessions have finished, or as `minFinished` and `failFast` say. */
export function waitSessions(targets: readonly string[], options?: Options): Promise<Group>;

/** Newest first, and without result text. */
export function listSessions(options?: Options): Promise<Report[]>;

declare const plugin: { id: string; name: string; description: string; register(api: unknown): void };
export default plugin;

/** Lets a field be read before `status` is known: on the other members of the union it is undefined. */
type OneOf<Union, Keys extends PropertyKey = Union extends unknown ? keyof Union : never> = Union extends unknown
  ? Union & { [Key in Exclude<Keys, keyof Union>]?: undefined }
  : never;

export type Options = {
  /** The state folder. By default, the one that OpenClaw would use. */
  stateDir?: string;
  /** Scopes a key that does not start with `agent:`. */
  agentId?: string;
  /** How long to wait: 600 by default, and 0 looks once. */
  timeoutSeconds?: number;
  /** Seconds between safety re-reads, 5 by default. File events wake a wait without them. */
  pollInterval?: number;
  /** In a group, return once this many are closed. By default, all. */
  minFinished?: number;
  /** In a group, return as soon as one ends badly or cannot be found. */
  failFast?: boolean;
  /** Return when a child needs an answer or an approval. */
  attention?: boolean;
  /** Return when a child has done nothing for this many seconds. Off by default. */
  maxIdleSeconds?: number;
  /** An RFC 3339 time or `now`: take the first run that starts after it, even of a session that does not exist yet. */
  after?: string | Date;
  /** Globs, under the child's `cwd`, of the files that it was to write. */
  artifacts?: string[];
  /** Where in the result to start, in code points. */
  resultOffset?: number;
  /** The most code points of result to return, shared across a group. */
  maxResultChars?: number;
  /** In a list, only the children of this session. */
  parent?: string;
  /** In a list, only unfinished sessions. */
  active?: boolean;
  /** Aborting rejects the promise and ends the wait, never the child. */
  signal?: AbortSignal;
  /** Gets a report at each change. */
  onProgress?: (report: Report) => void;
};

/** Several sessions, in the order in which they were named. */
export type Group = {
  /** `closed`: all have settled, enough have finished, or one has failed fast. */
  status: "closed" | "timeout" | "running";
  woke_for?: WokeFor;
  sessions: Report[];
  /** The keys of those still at work. */
  pending: string[];
  hint?: string;
};

/** Why a wait returned early. `message`: someone wrote to the caller. */
export type WokeFor = "message" | "question" | "approval" | "idle" | "queued";

/** The state of one session. `timeout` comes from a wait and `running` from a check: both mean "still at work". */
export type Report = OneOf<{
  status: "closed";
  outcome: Outcome;
  session_key: string;
  run_id?: string;
  label?: string;
  task_name?: string;
  /** The key of the session that spawned it. */
  parent?: string;
  model?: string;
  started_at?: string;
  message_count: number;
  /** The record or store that was read. */
  file?: string | null;
  cwd?: string | null;
  pid?: number | null;
  /** The start of its latest text, while it is unfinished or after a bad end. */
  last_message?: string;
  last_used_at?: string;
  idle_seconds?: number;
  waited_seconds?: number;
  /** What to do next. */
  hint?: string;
  closed_at: string | null;
  /** Why it failed, or the evidence for `lost`. */
  error?: string;
  /** The child chose to say nothing. */
  silent?: boolean;
  /** Only a copy that its writer had cut could be found. */
  result_partial?: boolean;
  duration_ms?: number;
  usage?: Usage;
  /** The keys of its children that are still at work. */
  pending_children?: string[];
  /** A collector's value for its `outputSchema`. `result` holds the same as JSON text. */
  structured?: undefined;
  /** The files that match a glob and changed during the run. */
  artifacts?: Artifact[];
  /** How many more there are than fit in a tool's reply. */
  more_artifacts?: number;
  /** The globs that matched no such file. */
  missing_artifacts?: string[];
  /** The length of the whole result in code points, if this is only a page of it. */
  result_chars?: number;
  /** Where the next page starts, if there is one. */
  next_offset?: number;
  /** The run's final answer, for `ok` and `unknown`. Lists leave it out. */
  result?: string | null;
} | {
  status: "timeout";
  phase: Phase;
  woke_for?: WokeFor;
  needs?: Needs;
  /** What it asked, if it needs an answer. */
  question?: string;
  /** The tool that it is in. */
  activity?: string;
  /** How many tools it has called. */
  tool_calls?: number;
  session_key: string;
  run_id?: string;
  label?: string;
  task_name?: string;
  /** The key of the session that spawned it. */
  parent?: string;
  model?: string;
  started_at?: string;
  message_count: number;
  /** The record or store that was read. */
  file?: string | null;
  cwd?: string | null;
  pid?: number | null;
  /** The start of its latest text, while it is unfinished or after a bad end. */
  last_message?: string;
  last_used_at?: string;
  idle_seconds?: number;
  waited_seconds?: number;
  /** What to do next. */
  hint?: string;
  /** What was asked for. `waited_seconds` is what was spent. */
  timeout_seconds: number;
  last_closed: boolean;
} | {
  status: "running";
  phase: Phase;
  woke_for?: WokeFor;
  needs?: Needs;
  /** What it asked, if it needs an answer. */
  question?: string;
  /** The tool that it is in. */
  activity?: string;
  /** How many tools it has called. */
  tool_calls?: number;
  session_key: string;
  run_id?: string;
  label?: string;
  task_name?: string;
  /** The key of the session that spawned it. */
  parent?: string;
  model?: string;
  started_at?: string;
  message_count: number;
  /** The record or store that was read. */
  file?: string | null;
  cwd?: string | null;
  pid?: number | null;
  /** The start of its latest text, while it is unfinished or after a bad end. */
  last_message?: string;
  last_used_at?: string;
  idle_seconds?: number;
  waited_seconds?: number;
  /** What to do next. */
  hint?: string;
} | {
  status: "not_found";
  session_key: string;
  files_found: number;
  hint?: string;
} | {
  status: "ambiguous";
  session_key: string;
  candidates?: string[];
  hint?: string;
} | {
  status: "error";
  session_key: string;
  code: string;
  error: string;
}>;

/** How a run ended. `lost`: its gateway is gone. `unknown`: the only record of it holds no outcome. */
export type Outcome = "ok" | "failed" | "timed_out" | "cancelled" | "lost" | "unknown";

/** What the run spent. */
export type Usage = {
  input_tokens: number;
  output_tokens: number;
  /** The host's estimate, where it knows the model's prices. */
  cost_usd?: number;
};

export type Artifact = {
  /** Relative to the child's `cwd`. */
  path: string;
  bytes: number;
  modified_at: string;
};

/** What an unfinished child is doing. `paused`: it has yielded, to its own children or for an answer. */
export type Phase = "queued" | "running" | "paused";

/** What a child cannot go on without. */
export type Needs = "answer" | "approval";
