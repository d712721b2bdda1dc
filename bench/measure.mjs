// Clocks, statistics and process accounting (Linux) for the benchmarks.
import { readdirSync, readFileSync } from "node:fs";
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

const read = (path) => readFileSync(path, "utf8");
const sum = (values) => values.reduce((total, value) => total + value, 0);
const tasksOf = (pid) => readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}`);

/** A reader's timer thread may end at any moment. */
function ofTask(path) {
  try {
    return read(path).split(" ").filter(Boolean);
  } catch {
    return [];
  }
}

function withReaders(parent) {
  const children = tasksOf(parent).flatMap((task) => ofTask(`${task}/children`));
  return [parent, ...children.filter((pid) => read(`/proc/${pid}/cmdline`).includes("\0reader\0"))];
}

/** The CPU time of a process and its readers, to 10 ms, with the threads and readers that have ended. */
export function cpuMsEver(parent) {
  const ticks = (pid) => read(`/proc/${pid}/stat`).split(") ").at(-1).split(" ").slice(11, 15).map(Number);
  return sum(withReaders(parent).flatMap(ticks)) * 10;
}

/** The totals of this process and its readers. The CPU time is exact, but only that of the threads that live. */
export function footprint() {
  const pids = withReaders(process.pid);
  const tasks = pids.flatMap(tasksOf);
  return {
    cpuMs: sum(tasks.map((task) => Number(ofTask(`${task}/schedstat`)[0] ?? 0))) / 1e6,
    megabytes: sum(pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))[1]))) / 1024,
    threads: tasks.length,
  };
}
