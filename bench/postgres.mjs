// Waits on a real PostgreSQL on this machine: how soon they wake, and how much they ask of the server.
import { setTimeout as sleep } from "node:timers/promises";
import { FRONT_ENDS } from "./front-ends.mjs";
import { samplesInTurns, spread } from "./measure.mjs";
import { byWait, crowd, trial } from "./wake.mjs";
import { startWriter } from "./writer.mjs";

const COUNTING_SECONDS = 2;

export default async function* ({ quick }) {
  const { order, stop } = await startWriter("2026.9.6", "postgres");
  const { dir } = await order("places");
  const wake = trial(order, byWait(FRONT_ENDS.library(dir).wait));
  for (const [count, name] of [[1, "1 wait"], [1000, "1,000 waits"]]) {
    const disperse = await crowd(await order("spawn", count), dir);
    for (const commits of [0, 30]) {
      await order("chatter", commits);
      await sleep(1000);
      const before = await order("statements");
      await sleep(COUNTING_SECONDS * 1000);
      const perSecond = ((await order("statements")) - before) / COUNTING_SECONDS;
      const [wakes] = await samplesInTurns(quick ? 7 : 15, wake);
      yield [`PostgreSQL, ${commits} commits a second, ${name}`, spread(wakes), "", `${perSecond.toFixed(0)} statements a second`];
    }
    await order("chatter", 0);
    disperse();
  }
  await stop();
}
