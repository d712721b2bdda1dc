// Clocks, statistics and process accounting (Linux) for the benchmarks.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { State } from "../__test__/support/state.js";
import { native } from "../js/native.js";

export const EXECUTABLE = native().executable;

/** Milliseconds on a clock that all processes share. */
export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
export const median = (values) => percentile(values, 0.5);
export const ms = (value) => `${value.toFixed(Math.abs(value) < 10 ? 2 : 0)} ms`;
export const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`;

export async function timed(work) {
  const began = now();
  await work();
  return now() - began;
}

/** A median, and the range of the middle half. */
export function spread(values) {
  const [low, high] = [0.25, 0.75].map((share) => ms(percentile(values, share)).replace(" ms", ""));
  return `${ms(median(values))} (${low} to ${high})`;
}

/** The results of several trials, taken in turns so that noise falls on all alike. */
export async function samplesInTurns(rounds, ...trials) {
  const results = trials.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, trial] of trials.entries()) results[index].push(await trial());
  }
  return results;
}

export const inTurns = async (rounds, ...trials) => (await samplesInTurns(rounds, ...trials)).map(median);

/** Yields what `use` yields, with a scratch state folder that is removed afterwards. */
export async function* withState(layout, use) {
  const state = new State(layout);
  try {
    yield* use(state);
  } finally {
    state.dispose();
  }
}

/** The totals of a process and its readers. */
export function footprint(parent = process.pid) {
  const tasksOf = (pid) => readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}`);
  const read = (path) => readFileSync(path, "utf8");
  const children = tasksOf(parent).flatMap((task) => read(`${task}/children`).split(" ").filter(Boolean));
  const pids = [parent, ...children.filter((pid) => read(`/proc/${pid}/cmdline`).includes("\0reader\0"))];
  const tasks = pids.flatMap(tasksOf);
  // A reader's timer thread may end at any moment, having used next to nothing.
  const nanoseconds = (task) => (existsSync(task) ? Number(read(`${task}/schedstat`).split(" ")[0]) : 0);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  return {
    cpuMs: sum(tasks.map(nanoseconds)) / 1e6,
    megabytes: sum(pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))[1]))) / 1024,
    threads: tasks.length,
  };
}
