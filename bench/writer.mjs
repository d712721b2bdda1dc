// Stands for a 2026.9.6 gateway, in a process of its own so that its work is not counted as the waits'.
import { setTimeout as sleep } from "node:timers/promises";
import { writeLock } from "../__test__/support/gateway.js";
import { State } from "../__test__/support/state.js";
import { median, now } from "./measure.mjs";

const COMMITS_PER_SECOND = 300;

/** Nobody waits on the twin. It gets the same commits in turns, to show what being watched costs a writer. */
const [state, twin] = [new State("2026.9.6"), new State("2026.9.6")];
const unrelated = [state.spawn(), twin.spawn()];
writeLock(state);
let children;

/** Gives a commit's median time over the twin's. Three in four go to the agent's database, as in a busy gateway. */
async function chatter(seconds) {
  const [began, costs] = [now(), [[], []]];
  for (let count = 0; count < seconds * COMMITS_PER_SECOND; count++) {
    for (const side of [0, 1]) {
      await sleep(Math.max(1, began + ((count + side / 2) * 1000) / COMMITS_PER_SECOND - now()));
      const before = now();
      if (count % 4) unrelated[side].writeEntry();
      else unrelated[side].writeRecord({ lastEventAt: count });
      costs[side].push(now() - before);
    }
  }
  return median(costs[0]) / median(costs[1]);
}

const ORDERS = {
  chatter,
  spawn(count) {
    [children] = [state, twin].map((each) => each.batch(() => Array.from({ length: count }, () => each.spawn().useTool())));
    return { stateDir: state.dir, keys: children.map((child) => child.key) };
  },
  async finishSomeAmidChatter(count) {
    const [noise, endedAt] = [chatter(4 + count), []];
    await sleep(3000);
    for (const child of children.splice(0, count)) {
      await sleep(977);
      child.finish();
      endedAt.push(now());
    }
    await noise;
    return endedAt;
  },
  async finishAll() {
    state.batch(() => children.forEach((child) => (child.writeReply("Done."), child.writeSessionEnd())));
    state.batch(() => children.forEach((child) => child.writeRunEnd("ok", { text: "Done." })));
    return now();
  },
};

process.on("message", async ({ name, argument }) => process.send(await ORDERS[name](argument)));
process.on("disconnect", () => [state, twin].forEach((each) => each.dispose()));
