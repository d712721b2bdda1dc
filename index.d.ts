// The functions of the Node API. The shapes of their options and replies are generated from the Rust source.
import type * as Shape from "./js/shapes.js";

export type { Artifact, ErrorCode, Needs, Outcome, Phase, Usage, WokeFor } from "./js/shapes.js";

/** Blocks until the session and all its descendants have finished, or the timeout is over. */
export function waitSession(target: string, options: GroupOptions & { tree: true }): Promise<Group>;
/** Blocks until the session has finished, or the timeout is over. */
export function waitSession(target: string, options?: WaitOptions): Promise<Report>;

/** Looks once at the session and all its descendants. */
export function checkSession(target: string, options: Omit<CheckOptions, "tree"> & { tree: true }): Promise<Group>;
/** Looks at the session once. */
export function checkSession(target: string, options?: CheckOptions): Promise<Report>;

/** Blocks until all of the sessions have finished, or as `minFinished` and `failFast` say. */
export function waitSessions(targets: readonly string[], options?: GroupOptions): Promise<Group>;

/** Gives a report whenever a run starts, comes to need something, or ends. With targets it ends when all have closed. */
export function watchSessions(targets?: string | readonly string[], options?: WatchOptions): AsyncIterableIterator<Report>;
/** Follows every session, or those of `parent`, until it is stopped. */
export function watchSessions(options: WatchOptions): AsyncIterableIterator<Report>;

/** Newest first, and without result text. */
export function listSessions(options?: ListOptions): Promise<ListedReport[]>;

/** Misuse, or state that cannot be read. A failed child or a timeout is a report, and no error. */
export class SessionsWaitError extends Error {
  constructor(code: Shape.ErrorCode, message: string);
  name: "SessionsWaitError";
  code: Shape.ErrorCode;
}

export type CheckOptions = Shape.CheckOptions & Abortable & { tree?: false };
export type WaitOptions = Shape.WaitOptions & Followed & { tree?: false };
export type GroupOptions = Shape.GroupOptions & Followed;
export type WatchOptions = Shape.WatchOptions & Followed;
export type ListOptions = Shape.ListOptions & Abortable;

interface Abortable {
  /** Aborting rejects with the signal's reason and ends the call, never the child. */
  signal?: AbortSignal;
}

interface Followed extends Abortable {
  /** Gets a report at the first look, and at each change. */
  onProgress?: (report: Report) => void;
}

/** The state of one session. `timeout` comes from a wait and `running` from a check: both mean "still at work". */
export type Report = OneOf<Answered | Unanswered | Exclude<Shape.Report, Closed>>;
export type ListedReport = OneOf<Omit<Closed, "result" | "structured"> | Exclude<Shape.Report, Closed>>;

/** Several sessions: in the order in which they were named, and in a tree each before its children. */
export type Group = Omit<Shape.Group, "sessions"> & { sessions: Report[] };

type Closed = Extract<Shape.Report, { status: "closed" }>;

interface Answered extends Closed {
  outcome: "ok" | "unknown";
  /** The run's final answer. It is null if the run gave none. */
  result: string | null;
}

interface Unanswered extends Closed {
  outcome: Exclude<Shape.Outcome, Answered["outcome"]>;
  result: null;
}

/** Lets a field be read before `status` is known: on the other members of the union it is undefined. */
type OneOf<Union, Keys extends PropertyKey = Union extends unknown ? keyof Union : never> = Union extends unknown
  ? Union & { [Key in Exclude<Keys, keyof Union>]?: undefined }
  : never;

declare const plugin: { id: string; name: string; description: string; register(api: unknown): void };
export default plugin;
