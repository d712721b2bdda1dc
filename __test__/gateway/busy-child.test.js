// Messages and steering that reach a child while it is at work.
import { since } from "./rig/index.js";
import { assertHas, onEachRelease } from "./scenarios.js";

async function spawnAndSend(gateway, ...messages) {
  const parent = gateway.session();
  const child = await parent.spawn();
  await child.asked();
  const runIds = [child.runId];
  for (const message of messages) {
    runIds.push((await parent.call("sessions_send", { sessionKey: child.key, message, timeoutSeconds: 0 })).runId);
  }
  parent.always({ text: "REPLY_SKIP" });
  return { child, runIds };
}

onEachRelease("A busy child", { setup: () => ({ plugin: false }) }, (scenario, release) => {
  scenario("is not closed between its run and a follow-up that waits", async (gateway, { wait, waitThrough }) => {
    const { child } = await spawnAndSend(gateway, "Job two.");
    const report = await waitThrough(child, async () => {
      await child.say("One.");
      await child.say("Two.");
      child.always({ text: "REPLY_SKIP" });
    });
    assertHas(report, { outcome: "ok", result: "Two." });
    assertHas(await wait(child.runId), { outcome: "ok", result: "One." });
  });

  // Earlier releases keep a waiting message, and its run id, in memory only.
  if (since(release, "2026.8")) {
    scenario("keeps each queued run's answer apart", async (gateway, { wait }) => {
      const { child, runIds } = await spawnAndSend(gateway, "Job two.", "Job three.");
      const waits = runIds.map((runId) => wait(runId));
      const answers = ["One.", "Two.", "Three."];
      for (const answer of answers) await child.say(answer);
      child.always({ text: "REPLY_SKIP" });
      for (const [n, result] of answers.entries()) assertHas(await waits[n], { outcome: "ok", result });
      for (const [n, result] of answers.entries()) assertHas(await wait(runIds[n]), { result, run_id: runIds[n] });
    });

  }

  scenario("keeps a good run apart from the failed one behind it", async (gateway, { wait, waitThrough }) => {
    const { child } = await spawnAndSend(gateway, "Job two.");
    const report = await waitThrough(child, async () => {
      await child.say("One.");
      child.always({ status: 400, error: "Job two broke." });
    });
    assertHas(report, { outcome: "failed", result: null, error: /Job two broke/ });
    assertHas(await wait(child.runId), { outcome: "ok", result: "One." });
  });

  const steer = {
    "2026.5.18": (_, parent, { key, prompt }) => parent.call("subagents", { action: "steer", target: key, message: prompt }),
    "2026.9.6": (gateway, _, { key, prompt }) => gateway.rpc("sessions.steer", { key, message: prompt }),
  }[release];
  if (steer) {
    scenario("is followed through a steer", async (gateway, { wait }) => {
      const parent = gateway.session();
      const child = await parent.spawn();
      await child.asked();
      const waits = [wait(child.key), wait(child.runId)];
      await steer(gateway, parent, child);
      // Longer than any hold.
      assertHas(await wait(child.runId, { timeoutSeconds: 21 }), { status: "timeout" });
      child.always({ text: "Steered." });
      for (const report of await Promise.all(waits)) assertHas(report, { outcome: "ok", result: "Steered." });
    });
  }
});
