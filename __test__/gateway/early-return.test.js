// Waits that must end before their child does.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Session, since, until } from "./rig/index.js";
import { assertHas, onEachRelease } from "./scenarios.js";

const setup = () => ({
  config: { tools: { sessions: { visibility: "all" } }, agents: { defaults: { subagents: { maxConcurrent: 1 } } } },
});

onEachRelease("A long wait", { setup, concurrency: 1 }, (scenario, release) => {
  scenario("ends at /stop, and leaves the child at work", async (gateway, { waitThrough }) => {
    // The child is another session's, because from 2026.8 the host itself stops a session's own.
    const child = await gateway.session().spawn();
    await child.asked();
    const waiter = new Session(gateway, { key: "agent:main:impatient" });
    // Only the connection that began a run may stop it.
    const send = (message) => gateway.rpc("chat.send", { sessionKey: waiter.key, message, idempotencyKey: randomUUID() });
    await send(waiter.prompt);
    await waiter.enter("sessions_wait", { session_key: child.key, timeoutSeconds: 300 });

    assertHas(await send("/stop"), { aborted: true });
    // A message that arrives while the host is still winding the run down is dropped.
    await until("the session takes another message", async () => {
      await send("Are you free now?");
      return waiter.asked({ seconds: 3 }).catch(() => false);
    });

    const report = await waitThrough(child, () => child.say("Undisturbed."));
    assertHas(report, { outcome: "ok", result: "Undisturbed." });
  });

  scenario("ends within 30 s when its caller holds the slot that the child needs, with advice that frees it", async (gateway, { wait }) => {
    // Earlier releases resume only a child that they will announce.
    const child = await gateway.session().spawn({ expectsCompletionMessage: !since(release, "2026.9") });
    const queued = await child.spawn();
    const report = await child.call("sessions_wait", { session_key: queued.key, timeoutSeconds: 300 });
    assertHas(report, { status: "running", woke_for: "queued", phase: "queued", hint: /one more child.*sessions_yield/ });
    assert.ok(report.waited_seconds <= 30, `it waited ${report.waited_seconds} s`);

    const announcing = await child.spawn({ expectsCompletionMessage: undefined });
    await child.begin("sessions_yield");
    await queued.say("Deep answer.");
    await announcing.say("OK");
    assertHas(await child.call("sessions_wait", { session_key: queued.key }), { result: "Deep answer." });
    await child.say("Passed on.");
    assertHas(await wait(child.key), { result: "Passed on." });
  });
});
