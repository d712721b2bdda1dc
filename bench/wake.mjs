// How soon a wait ends once the child's end is on disk.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { readFileSync, renameSync, watch, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { waitSession } from "../index.js";
import { FRONT_ENDS } from "./front-ends.mjs";
import { median, ms, now, samplesInTurns, spread, times, withState } from "./measure.mjs";
import { startWriter } from "./writer.mjs";

/** Lets a wait finish its first look. It varies, so that the end falls anywhere in the wait's pace. */
export const settle = () => sleep(60 + Math.random() * 50);

export default async function* ({ quick }) {
  const rounds = quick ? 9 : 21;
  for (const layout of ["2026.7", "2026.9.6"]) yield* onBusyDatabase(layout, rounds);
  yield* withState("2026.9.6", (state) => recordRenamed(state, rounds));
}

/** Starts waits that nothing ends. Resolves, once all have looked, with the function that stops them. */
export async function crowd(keys, stateDir) {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const look = (key) => new Promise((onProgress) => void waitSession(key, { stateDir, signal: controller.signal, onProgress }).catch(onProgress));
  await Promise.all(keys.map(look));
  return () => controller.abort();
}

/** The time from just before a new child's last commit until `hear(key)` has resolved with the time of hearing. */
export const trial = (order, hear) => async () => {
  const keys = await order("spawn", 1);
  await order("answer", keys);
  const heardAt = hear(keys[0]);
  await settle();
  const endedAt = await order("end", keys);
  return (await heardAt) - endedAt;
};

export const byWait = (wait) => async (key) => {
  const { result } = await wait(key);
  const heardAt = now();
  assert.equal(result, "Done.");
  return heardAt;
};

async function* onBusyDatabase(layout, rounds) {
  const { order, stop } = await startWriter(layout);
  const { dir, database } = await order("places");
  const spinner = fork(new URL("./spinner.mjs", import.meta.url), [database]);
  const spinning = trial(order, async (key) => (spinner.send(key), (await once(spinner, "message"))[0]));
  const frontEnds = await Promise.all(Object.values(FRONT_ENDS).map((open) => open(dir)));
  const trials = Object.fromEntries(Object.keys(FRONT_ENDS).map((name, n) => [name, trial(order, byWait(frontEnds[n].wait))]));

  async function* rows(setting, chosen) {
    const [floor, ...ours] = await samplesInTurns(rounds, spinning, ...chosen.map((name) => trials[name]));
    for (const [n, name] of chosen.entries()) {
      yield [`${layout}, ${setting}, ${name}`, spread(ours[n]), `a spinning reader: ${spread(floor)}`, `${ms(median(ours[n]) - median(floor))} later`];
    }
  }
  await order("chatter", 300);
  yield* rows("300 commits a second, 1 wait", Object.keys(trials));
  const disperse = await crowd(await order("spawn", 199), dir);
  // Time saved up while it was quiet would flatter the first rounds.
  await sleep(2000);
  yield* rows("300 commits a second, 200 waits", ["library"]);
  disperse();
  spinner.disconnect();
  await Promise.all([stop(), ...frontEnds.map(({ close }) => close())]);
}

async function* recordRenamed(state, rounds) {
  const open = () => state.record().prompt().say("Let me look.", "The answer is 42.");
  for (let count = 0; count < 5000; count++) open().close();

  /** `begin` gives a promise of the end. The time runs from just before the rename. */
  const renaming = (begin) => async () => {
    const record = open();
    const closed = { ...JSON.parse(readFileSync(record.path)), closed: true, closed_at: new Date().toISOString() };
    writeFileSync(`${record.path}.tmp`, JSON.stringify(closed, null, 2));
    const ended = begin(record);
    await settle();
    const began = now();
    renameSync(`${record.path}.tmp`, record.path);
    assert.equal(await ended, "closed");
    return now() - began;
  };
  const bare = ({ path }) =>
    new Promise((resolve) => {
      const watcher = watch(state.recordsDir, (_, name) => {
        if (name !== basename(path) || !JSON.parse(readFileSync(path)).closed) return;
        resolve("closed");
        watcher.removeAllListeners("change");
        setImmediate(() => watcher.close());
      });
    });
  const library = async ({ key }) => (await waitSession(key, state.options)).status;
  const [ours, floor] = await samplesInTurns(rounds, renaming(library), renaming(bare));
  yield ["an acpx record among 5,000, idle, library", spread(ours), `\`fs.watch\` and read: ${spread(floor)}`, times(median(ours) / median(floor))];
}
