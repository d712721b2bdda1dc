// Clocks, statistics and process accounting (Linux) for the benchmarks.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { State } from "../__test__/support/state.js";
import { native } from "../js/native.js";

export const EXECUTABLE = native().executable;

/** Milliseconds on a clock that all processes share. */
export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
export const median = (values) => percentile(values, 0.5);
export const ms = (value) => `${value.toFixed(Math.abs(value) < 10 ? 2 : 0)} ms`;
export const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`;

export async function timed(work) {
  const began = now();
  await work();
  return now() - began;
}

/** The medians of several trials, taken in turns so that noise falls on all alike. */
export async function inTurns(rounds, ...trials) {
  const results = trials.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, trial] of trials.entries()) results[index].push(await trial());
  }
  return results.map(median);
}

/** Yields what `use` yields, with a scratch state folder that is removed afterwards. */
export async function* withState(layout, use) {
  const state = new State(layout);
  try {
    yield* use(state);
  } finally {
    state.dispose();
  }
}

/** The totals of this process and its reader. */
export function footprint() {
  const tasksOf = (pid) => readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}`);
  const read = (path) => readFileSync(path, "utf8");
  const children = tasksOf("self").flatMap((task) => read(`${task}/children`).split(" ").filter(Boolean));
  const pids = ["self", ...children.filter((pid) => read(`/proc/${pid}/cmdline`).includes("\0reader\0"))];
  const tasks = pids.flatMap(tasksOf);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  return {
    cpuMs: sum(tasks.map((task) => Number(read(`${task}/schedstat`).split(" ")[0]))) / 1e6,
    megabytes: sum(pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))[1]))) / 1024,
    threads: tasks.length,
    watchers: readdirSync("/proc/self/fd").filter(isWatcher).length,
  };
}

function isWatcher(descriptor) {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`).includes("inotify");
  } catch {
    return false; // the descriptor of the listing itself
  }
}
