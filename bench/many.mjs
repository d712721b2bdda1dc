// What many waits cost while nothing of theirs happens, and how fast they all end.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { checkSession, waitSession } from "../index.js";
import { footprint, median, ms, now, times } from "./measure.mjs";

/** Each size gets a new process, so that its memory and threads are its own. */
export default async function* ({ quick }) {
  for (const count of quick ? [1000] : [1000, 10_000]) {
    const child = fork(new URL(import.meta.url), [count, quick ? 10 : 20], { execArgv: ["--expose-gc"] });
    const [rows] = await once(child, "message");
    yield* rows;
  }
}

async function* measure(count, seconds) {
  const writer = fork(new URL("./writer.mjs", import.meta.url));
  const order = async (name, argument) => {
    writer.send({ name, argument });
    return (await once(writer, "message"))[0];
  };
  const { stateDir, keys } = await order("spawn", count);
  const share = async (work) => {
    const before = footprint().cpuMs;
    const value = await work();
    return { value, percent: (footprint().cpuMs - before) / seconds / 10 };
  };
  const idle = () => share(() => sleep(seconds * 1000));
  const busy = () => share(() => order("chatter", seconds));
  const loopDelay = async () => {
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    await order("chatter", seconds / 2);
    delay.disable();
    return delay.percentile(99) / 1e6;
  };
  const settled = async () => {
    await sleep(6000);
    globalThis.gc();
    return footprint();
  };

  const alone = { busy: await busy(), delay: await loopDelay(), size: await settled(), idle: await idle() };
  const waits = keys.map((key) => waitSession(key, { stateDir }));
  // This queues behind the waits' first looks, which are no part of their idle cost.
  await checkSession(keys[0], { stateDir });
  const waiting = { size: await settled(), idle: await idle(), busy: await busy(), delay: await loopDelay() };
  const added = (field) => waiting.size[field] - alone.size[field];
  const cpu = (phase) => `${Math.max(0, waiting[phase].percent - alone[phase].percent).toFixed(2)}% of a core`;
  const name = `${count.toLocaleString("en")} waits`;
  yield [`${name}, idle`, cpu("idle"), "no waits", `+${added("megabytes").toFixed(0)} MB, +${added("threads")} threads, +${added("watchers")} watcher`];
  yield [
    `${name}, 300 unrelated commits a second`,
    cpu("busy"),
    "no waits",
    `commit ${times(waiting.busy.value / alone.busy.value)} as long; event-loop delay p99 ${ms(waiting.delay - alone.delay)} more`,
  ];

  const resolvedAt = Promise.all(waits.slice(0, 21).map((wait) => wait.then(now)));
  const endedAt = await order("finishSomeAmidChatter", 21);
  const lags = (await resolvedAt).map((at, index) => at - endedAt[index]);
  yield [`${name}, a child ends amid those commits`, `p50 ${ms(median(lags))}, at worst ${ms(Math.max(...lags))}`, "", ""];

  await sleep(4000);
  const allResolved = Promise.all(waits).then((reports) => ({ reports, at: now() }));
  const committedAt = await order("finishAll");
  const { reports, at } = await allResolved;
  assert.ok(reports.every((report) => report.result === "Done."));
  yield [`${name}, all children end in one commit`, `all resolved in ${ms(at - committedAt)}`, "", ""];
  writer.disconnect();
}

if (process.send) {
  const rows = [];
  for await (const row of measure(Number(process.argv[2]), Number(process.argv[3]))) rows.push(row);
  process.send(rows, () => process.disconnect());
}
