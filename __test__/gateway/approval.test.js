// A session whose command waits for a person's approval. It is a chat, as 2026.9.6 lets no sub-agent here ask for one.
import { releases, Session, since } from "./rig/index.js";
import { assertHas, onEachRelease } from "./scenarios.js";

const exec = { host: "gateway", security: "allowlist", ask: "always" };
const setup = () => ({ config: { tools: { exec, sessions: { visibility: "all" } } } });
const only = releases().filter((release) => since(release, "2026.9"));

onEachRelease("A command that needs an approval", { setup, only }, (scenario) => {
  scenario("wakes a caller once, which then waits for the end", async (gateway, { check }) => {
    const [caller, worker] = [gateway.session(), new Session(gateway, { key: "agent:main:main" })];
    await worker.chat(worker.prompt);
    await worker.asked();
    const waitWhile = (meanwhile) => caller.callWhile("sessions_wait", { session_key: worker.key }, meanwhile);
    const woken = await waitWhile(() => worker.begin("exec", { command: "echo approved" }));
    assertHas(woken, { status: "running", woke_for: "approval", needs: "approval" });
    assertHas(await caller.call("sessions_wait", { session_key: worker.key, timeout_seconds: 1 }), { status: "timeout", needs: "approval" });

    const report = await waitWhile(async () => {
      const [{ id }] = await gateway.rpc("exec.approval.list", {});
      await gateway.rpc("exec.approval.resolve", { id, decision: "allow-once" });
      await worker.asked();
      assertHas(await check(worker.key), { status: "running", needs: undefined });
      await worker.say("It ran.");
    });
    assertHas(report, { outcome: "ok", result: "It ran." });
  });
});
