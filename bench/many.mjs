// What 1,000 waits cost while nothing of theirs happens, and how fast they end.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { checkSession, waitSession } from "../index.js";
import { FRONT_ENDS } from "./front-ends.mjs";
import { footprint, ms, now, samplesInTurns, spread } from "./measure.mjs";
import { byWait, trial } from "./wake.mjs";
import { startWriter } from "./writer.mjs";

const COUNT = 1000;

/** In a new process, so that its memory and threads are its own. */
export default async function* ({ quick }) {
  const child = fork(new URL(import.meta.url), ["many", quick ? 5 : 10], { execArgv: ["--expose-gc"] });
  const [rows] = await once(child, "message");
  yield* rows;
}

async function* measure(seconds) {
  const { order, stop } = await startWriter("2026.9.6");
  const [{ dir: stateDir }, keys] = [await order("places"), await order("spawn", COUNT)];
  async function share() {
    const before = footprint().cpuMs;
    await sleep(seconds * 1000);
    return `${((footprint().cpuMs - before) / seconds / 10).toFixed(2)}% of a core`;
  }
  async function settled(pause) {
    globalThis.gc();
    await sleep(pause);
    return footprint();
  }

  const [alone, idleAlone] = [await settled(500), await share()];
  const waits = keys.map((key) => waitSession(key, { stateDir }));
  // This queues behind the waits' first looks, which are no part of their idle cost.
  await checkSession(keys[0], { stateDir });
  // V8 goes on collecting for over half a minute after the heap has grown.
  const waiting = await settled(50_000);
  const added = (field) => (waiting[field] - alone[field]).toFixed(0);
  yield ["1,000 waits, idle", await share(), `no waits: ${idleAlone}`, `+${added("megabytes")} MB, +${added("threads")} threads`];

  await order("chatter", 300);
  await sleep(1000);
  yield ["1,000 waits, 300 commits a second", await share(), "", ""];
  const [wakes] = await samplesInTurns(15, trial(order, byWait(FRONT_ENDS.library(stateDir).wait)));
  yield ["the same, one child's wake", spread(wakes), "", ""];

  await order("chatter", 0);
  await order("answer", keys);
  await sleep(2000);
  const resolved = Promise.all(waits).then((reports) => ({ reports, at: now() }));
  const [endedAt, { reports, at }] = [await order("end", keys), await resolved];
  assert.ok(reports.every((report) => report.result === "Done."));
  yield ["1,000 children end in one commit", `all resolved in ${ms(at - endedAt)}`, "", ""];
  await stop();
}

if (process.argv[2] === "many" && process.send) {
  const rows = [];
  for await (const row of measure(Number(process.argv[3]))) rows.push(row);
  process.send(rows, () => process.disconnect());
}
