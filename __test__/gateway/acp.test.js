// Every way that an ACP child ends, seen by a wait in another process that began before it did.
import { assertHas, LONG_ANSWER, narrate, onEachRelease } from "./scenarios.js";

onEachRelease("An ACP child", { setup: () => ({ plugin: false }) }, (scenario) => {
  scenario("gives its answer, without its thoughts or its tools' output", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawnAcp();
    const report = await waitThrough(child, async () => {
      await narrate(child);
      await child.say("The answer is 42.");
    });
    const expected = { status: "closed", outcome: "ok", result: /^(Let me look first\.\s*)?The answer is 42\.$/ };
    assertHas(report, { ...expected, session_key: child.key, run_id: child.runId });
    assertHas(await check(child.runId), expected);
  });

  scenario("is not closed by the empty record that its spawn leaves", async (gateway, { wait }) => {
    const parent = gateway.session();
    await parent.asked();
    const waiting = wait("acp-from-birth", { after: "now" });
    const child = await parent.spawnAcp({ label: "acp-from-birth" });
    await child.say("Worth the wait.");
    assertHas(await waiting, { outcome: "ok", result: "Worth the wait.", session_key: child.key });
  });

  scenario("gives all 200 KB of an answer that acpx cuts", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawnAcp();
    const report = await waitThrough(child, () => child.say(LONG_ANSWER));
    assertHas(report, { outcome: "ok", result: LONG_ANSWER, result_partial: undefined });
  });

  scenario("fails with its agent's error", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawnAcp();
    const report = await waitThrough(child, async () => {
      await narrate(child);
      child.always({ error: "The scripted agent is out of credit." });
    });
    assertHas(report, { status: "closed", outcome: "failed", result: null, error: /out of credit/ });
  });

  scenario("is cancelled by an operator", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawnAcp();
    await narrate(child);
    const report = await waitThrough(child, () => child.cancel());
    assertHas(report, { status: "closed", outcome: "cancelled", result: null });
    assertHas(await check(child.key), { outcome: "cancelled" });
  });

  scenario("closes with no result when it says nothing", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawnAcp();
    const report = await waitThrough(child, () => child.say(""));
    assertHas(report, { status: "closed", outcome: "ok", result: null });
  });
});
