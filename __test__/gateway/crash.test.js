// A child is `lost` when its gateway is dead, and never because it is quiet.
import assert from "node:assert/strict";
import { until } from "./rig/index.js";
import { assertHas, narrate, onEachRelease } from "./scenarios.js";

const setup = () => ({ plugin: false });

onEachRelease("A gateway that is killed", { setup, concurrency: 1 }, (scenario) => {
  scenario("loses its children within 25 s, having kept them through a longer silence", async (gateway, { check, wait }) => {
    const parent = gateway.session();
    const children = [await parent.spawn(), await parent.spawnAcp()];
    await Promise.all(children.map((child) => child.asked()));
    const waits = children.map((child) => wait(child.key));

    const silent = await Promise.all(children.map((child) => wait(child.key, { timeoutSeconds: 26 })));
    for (const report of silent) assertHas(report, { status: "timeout", phase: "running" });

    await gateway.kill();
    const killedAt = performance.now();
    for (const child of children) assertHas(await check(child.key), { status: "closed", outcome: "lost" });
    for (const report of await Promise.all(waits)) {
      assertHas(report, { status: "closed", outcome: "lost", result: null, error: /gateway/i });
    }
    const seconds = (performance.now() - killedAt) / 1000;
    assert.ok(seconds < 25, `lost came after ${seconds} s`);
  });
});

async function killAndRestart(gateway, { waitThrough }) {
  const child = await gateway.session().spawn();
  await narrate(child);
  const report = await waitThrough(child, async () => {
    await gateway.kill();
    await gateway.start();
  });
  return { child, report };
}

onEachRelease("A gateway that restarts within the grace", { setup }, (scenario, release) => {
  // These two go on calling an interrupted run "running" for a minute.
  if (/^2026\.[58]\./.test(release)) {
    scenario("loses a child that it doesn't take up again", async (gateway, outside) => {
      const { report } = await killAndRestart(gateway, outside);
      assertHas(report, { status: "closed", outcome: "lost", result: null, error: /gateway/i });
    });
  } else {
    scenario("gives its own outcome for the child", async (gateway, outside) => {
      let { child, report } = await killAndRestart(gateway, outside);
      const task = await child.endedTask();
      // A slow machine can take longer than the grace to start a gateway.
      if (report.outcome === "lost" && report.waited_seconds >= 20) {
        await until("the end is on record", async () => (report = await outside.check(child.key)).outcome !== "lost");
      }
      assertHas(report, { status: "closed", outcome: "failed", result: null });
      // The host shows only the start of a long error.
      assert.ok(report.error.startsWith(task.error.replace(/…$/, "")), `${report.error} is not ${task.error}`);
    });
  }
});
