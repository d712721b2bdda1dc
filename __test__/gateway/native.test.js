// Every way that a native session ends, seen by a wait in another process that began before it did.
import { since, until } from "./rig/index.js";
import { assertHas, LONG_ANSWER, narrate, onEachRelease } from "./scenarios.js";

const setup = (release) => ({
  plugin: false,
  config: since(release, "2026.8") ? { tools: { swarm: { enabled: true } } } : {},
});

onEachRelease("A native child", { setup }, (scenario, release) => {
  scenario("gives its final answer, and not its narration", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawn({ label: "plain-success" });
    const report = await waitThrough(child, async () => {
      await narrate(child);
      await child.say("The build is green.");
    });
    const expected = { status: "closed", outcome: "ok", result: "The build is green.", session_key: child.key };
    assertHas(report, { ...expected, run_id: child.runId, label: "plain-success" });
    for (const target of [child.key, child.runId, "plain-success"]) assertHas(await check(target), expected);
  });

  scenario("gives all 200 KB of a long answer", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawn();
    const report = await waitThrough(child, () => child.say(LONG_ANSWER));
    assertHas(report, { outcome: "ok", result: LONG_ANSWER, result_partial: undefined });
  });

  scenario("is silent when it answers NO_REPLY", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawn();
    const report = await waitThrough(child, async () => {
      await narrate(child);
      child.always({ text: "NO_REPLY" });
    });
    assertHas(report, { status: "closed", outcome: "ok", silent: true, result: null });
  });

  scenario("fails with its provider's error", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawn();
    const report = await waitThrough(child, async () => {
      await narrate(child);
      child.always({ status: 400, error: "The scripted provider refuses." });
    });
    assertHas(report, { status: "closed", outcome: "failed", result: null, error: /scripted provider refuses/ });
  });

  scenario("succeeds when a retry follows a provider's error", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawn();
    const report = await waitThrough(child, async () => {
      await child.fail(500, "The scripted provider stumbles.");
      await child.say("Second time lucky.");
    });
    assertHas(report, { outcome: "ok", result: "Second time lucky.", error: undefined });
  });

  scenario("is cancelled by an operator", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawn();
    await narrate(child);
    const report = await waitThrough(child, () => child.cancel());
    assertHas(report, { status: "closed", outcome: "cancelled", result: null });
    assertHas(await check(child.key), { outcome: "cancelled" });
  });

  // In the releases between these, the `subagents` tool can only list.
  if (!since(release, "2026.6") || since(release, "2026.8")) {
    scenario("is cancelled by its parent", async (gateway, { check, waitThrough }) => {
      const parent = gateway.session();
      const child = await parent.spawn();
      await narrate(child);
      const report = await waitThrough(child, async () => {
        const stop = since(release, "2026.8")
          ? { action: "cancel", taskId: await child.taskId() }
          : { action: "kill", target: child.key };
        await parent.call("subagents", stop);
      });
      assertHas(report, { status: "closed", outcome: "cancelled", result: null });
      assertHas(await check(child.key), { outcome: "cancelled" });
    });
  }

  scenario("is paused, not closed, while it yields to its own child", async (gateway, { check, wait }) => {
    const { child } = await spawnNested(gateway);
    const waiting = wait(child.runId, { timeoutSeconds: 15 });
    await child.begin("sessions_yield", {}, { text: "Waiting for my helper." });
    await until("the child is paused", async () => (await check(child.key)).phase === "paused");
    assertHas(await waiting, { status: "timeout", outcome: undefined });
    assertHas(await wait(child.key, { timeoutSeconds: 1 }), { status: "timeout", phase: "paused" });
  });

  // On 2026.8, its own child's end doesn't wake a child that has yielded.
  if (!release.startsWith("2026.8.")) {
    scenario("gives its last answer to its first run id after a yield", async (gateway, { check, wait }) => {
      const { child, grandchild } = await spawnNested(gateway);
      const waiting = wait(child.runId);
      await child.begin("sessions_yield", {}, { text: "Waiting for my helper." });
      await until("the child is paused", async () => (await check(child.key)).phase === "paused");
      await grandchild.say("My part is done.");
      await narrate(child);
      await child.say("Both parts are done.");
      const expected = { status: "closed", outcome: "ok", result: "Both parts are done." };
      assertHas(await waiting, expected);
      assertHas(await check(child.runId), expected);
    });
  }

  scenario("gives a follow-up's answer, not an earlier or automatic turn's", async (gateway, { check, wait, waitThrough }) => {
    const parent = gateway.session();
    const child = await parent.spawn();
    assertHas(await waitThrough(child, () => child.say("First answer.")), { result: "First answer." });

    await parent.call("sessions_send", { sessionKey: child.key, message: "One more thing.", timeoutSeconds: 0 });
    const waiting = wait(child.key);
    assertHas(await check(child.key), { status: "running" });
    await child.say("Second answer.");
    assertHas(await waiting, { outcome: "ok", result: "Second answer." });

    parent.always({ text: "Thank you." });
    child.always({ text: "You are welcome." });
    // Before 2026.9 the host has the two chat on, and ends with a turn that asks the child to announce.
    if (!since(release, "2026.9")) {
      const isAnnounce = ({ messages }) => messages.some(({ text }) => text.includes("Agent-to-agent announce step"));
      await until("the automatic turns have run", () => child.requests.some(isAnnounce));
    }
    assertHas(await wait(child.key), { outcome: "ok", result: "Second answer." });
  });

  scenario("gives all of its answer although its session is deleted", async (gateway, { wait, waitThrough }) => {
    const child = await gateway.session().spawn({ cleanup: "delete" });
    const expected = { status: "closed", outcome: "ok", result: LONG_ANSWER, result_partial: undefined };
    assertHas(await waitThrough(child, () => child.say(LONG_ANSWER)), expected);

    await until("the host has deleted the session", async () => {
      const { sessions } = await gateway.rpc("sessions.list", { search: child.key });
      return sessions.every(({ key }) => key !== child.key);
    });
    assertHas(await wait(child.key), expected);
  });

  if (since(release, "2026.8")) {
    scenario("gives its answer when it is a collector", async (gateway, { waitThrough }) => {
      const child = await gateway.session().spawn({ collect: true, expectsCompletionMessage: undefined });
      const report = await waitThrough(child, () => child.say("Collected."));
      assertHas(report, { status: "closed", outcome: "ok", result: "Collected." });
    });
  }

  scenario("may be an ordinary session, such as a chat channel", async (gateway, { check, waitThrough }) => {
    const channel = gateway.session("agent:main:slack:channel:c042");
    const report = await waitThrough(channel, async () => {
      await narrate(channel);
      await channel.say("Posted.");
    });
    assertHas(report, { status: "closed", outcome: "ok", result: "Posted." });
    assertHas(await check("slack:channel:c042"), { session_key: channel.key, result: "Posted." });
  });
});

/** A child with a child of its own. Both announce, as before 2026.9 a quiet child is never resumed. */
async function spawnNested(gateway) {
  const parent = gateway.session();
  const child = await parent.spawn({ expectsCompletionMessage: true });
  parent.always({ text: "Noted." });
  const grandchild = await child.spawn({ expectsCompletionMessage: true });
  await grandchild.asked();
  return { child, grandchild };
}
