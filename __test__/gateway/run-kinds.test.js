// Runs that are not plain sub-agents: cron jobs, collectors, resets, heartbeats and the like.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { Session, since, until } from "./rig/index.js";
import { assertHas, narrate, onEachRelease } from "./scenarios.js";

const setup = (release) => ({
  plugin: false,
  cliAgent: true,
  config: since(release, "2026.8")
    ? { tools: { alsoAllow: ["message"], swarm: { enabled: true } } }
    : { tools: { alsoAllow: ["message"] }, cron: { maxConcurrentRuns: 8 } },
});

const answered = (result) => ({ status: "closed", outcome: "ok", result });
const dashboardKey = () => `agent:main:dashboard:${randomUUID()}`;

/** A web chat whose first turn has ended with `answer`, and that turn's report. */
async function finishedChat(gateway, { waitThrough }, answer) {
  const session = new Session(gateway, { key: dashboardKey() });
  await session.chat(session.prompt);
  const report = await waitThrough(session, () => session.say(answer));
  assertHas(report, answered(answer));
  return { session, report };
}

function cronScenarios(scenario) {
  scenario("a cron job's runs keep their own answers", async (gateway, { check, wait }) => {
    const job = await gateway.cronJob();
    const earlier = [];
    for (const answer of ["Monday's digest.", "Tuesday's digest."]) {
      const runId = await job.run();
      await narrate(job);
      const waits = [job.key, job.id, job.name, runId].map((target) => wait(target));
      assertHas(await check(job.key), { status: "running" });
      await job.say(answer);
      for (const report of await Promise.all(waits)) assertHas(report, answered(answer));
      const { sessionKey } = await job.logged(runId);
      earlier.push(...[runId, sessionKey, (await waits[0]).run_id].map((target) => [target, answer]));
    }
    for (const [target, answer] of earlier) assertHas(await check(target), answered(answer));
  });

  scenario("a cron run fails", async (gateway, { waitThrough }) => {
    const job = await gateway.cronJob();
    await job.run();
    const report = await waitThrough(job, () => job.always({ status: 400, error: "The provider refuses." }));
    assertHas(report, { status: "closed", outcome: "failed", result: null });
  });

  scenario("a cron run times out", async (gateway, { wait }) => {
    const job = await gateway.cronJob({ timeoutSeconds: 15 });
    const waiting = wait(job.key, { after: new Date() });
    await job.run();
    assertHas(await waiting, { status: "closed", outcome: "timed_out", result: null });
  });

  scenario("a cron run's opening remark is not its answer", async (gateway, { waitThrough }) => {
    const job = await gateway.cronJob();
    await job.run();
    const report = await waitThrough(job, async () => {
      await job.say("On it, give me a few minutes.");
      await narrate(job);
      await job.say("The digest: 3 items.");
    });
    assertHas(report, answered("The digest: 3 items."));
  });
}

function collectorScenarios(scenario) {
  const outputSchema = { type: "object", properties: { verdict: { type: "string" } }, required: ["verdict"] };
  const spawn = (gateway) => gateway.session().spawn({ collect: true, expectsCompletionMessage: undefined, outputSchema });

  scenario("a collector gives its structured value", async (gateway, { waitThrough }) => {
    const child = await spawn(gateway);
    const structured = { verdict: "ship it" };
    const report = await waitThrough(child, async () => {
      await child.begin("structured_output", { result: structured });
      child.always({ text: "Submitted." });
    });
    assertHas(report, { ...answered(JSON.stringify(structured)), structured });
  });

  scenario("a collector that gives no value has failed", async (gateway, { waitThrough }) => {
    const child = await spawn(gateway);
    const report = await waitThrough(child, () => child.always({ text: "Looks fine to me." }));
    assertHas(report, { status: "closed", outcome: "failed", result: null, error: /structured_output/ });
  });
}

function resetScenarios(scenario) {
  scenario("a reset cancels the run that it cuts off", async (gateway, outside) => {
    const { session } = await finishedChat(gateway, outside, "An old answer.");
    await session.chat("Now the real job.");
    await narrate(session);
    const cancelled = { status: "closed", outcome: "cancelled", result: null };
    assertHas(await outside.waitThrough(session, () => session.reset()), cancelled);
    assertHas(await outside.wait(session.key), cancelled);
  });

  scenario("a reset leaves an earlier end as it was", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawn();
    assertHas(await waitThrough(child, () => child.say("Before the reset.")), answered("Before the reset."));
    await child.reset();
    for (const target of [child.key, child.runId]) assertHas(await check(target), answered("Before the reset."));
  });
}

function answerScenarios(scenario, release) {
  scenario("an answer may be sent with the message tool", async (gateway, { waitThrough }) => {
    const session = new Session(gateway, { key: dashboardKey() });
    const turn = { sessionKey: session.key, message: session.prompt, channel: "webchat", idempotencyKey: randomUUID() };
    await gateway.rpc("agent", { ...turn, sourceReplyDeliveryMode: "message_tool_only" });
    const report = await waitThrough(session, async () => {
      await session.begin("message", { action: "send", message: "Three problems." });
      session.always({ text: "NO_REPLY" });
    });
    assertHas(report, answered("Three problems."));
  });

  scenario("what the host hides of an answer stays hidden", async (gateway, { waitThrough }) => {
    const parent = gateway.session();
    const code = "Write:\n```\n<think>so</think>\n```";
    for (const [text, result] of [["<think>Hidden.</think><final>Seven.</final>", "Seven."], [code, code]]) {
      const child = await parent.spawn();
      assertHas(await waitThrough(child, () => child.always({ text })), answered(result));
    }
  });

  if (!since(release, "2026.9")) return;
  scenario("a child on a CLI backend is running, and not queued", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawnCli();
    const report = await waitThrough(child, async () => {
      assertHas(await check(child.key), { phase: "running" });
      await child.say("Reviewed.");
    });
    assertHas(report, answered("Reviewed."));
  });

  scenario("a silent turn after a command's exit does not replace the answer", async (gateway, { wait, waitThrough }) => {
    const session = new Session(gateway, { key: dashboardKey() });
    await session.chat(session.prompt);
    const first = await waitThrough(session, async () => {
      // The command ends once the test has made this file.
      await session.call("exec", { command: `until [ -e ${gateway.home}/go ]; do sleep 1; done; echo built`, background: true });
      await session.say("The report is ready.");
    });
    assertHas(first, answered("The report is ready."));
    writeFileSync(`${gateway.home}/go`, "");
    await session.say("NO_REPLY");
    session.always({ text: "NO_REPLY" });
    await until("the turn has ended", async () => {
      const { sessions } = await gateway.rpc("sessions.list", { search: session.key });
      return sessions.every(({ status }) => status !== "running");
    }, { everyMs: 500 });
    for (const target of [session.key, first.run_id ?? session.key]) assertHas(await wait(target), answered("The report is ready."));
  });

  scenario("a child asks, is found by its task's name, and is answered", async (gateway, { wait }) => {
    const parent = gateway.session();
    const child = await parent.spawn({ taskName: "migration" });
    const [asking, ending] = [wait("migration", { attention: true }), wait(child.runId)];
    await child.begin("sessions_yield", { waitFor: "message" }, { text: "Which database?" });
    assertHas(await asking, { status: "running", woke_for: "question", needs: "answer", question: "Which database?" });
    await parent.call("sessions_send", { sessionKey: child.key, message: "PostgreSQL.", timeoutSeconds: 0 });
    await child.say("Migrated.");
    assertHas(await ending, answered("Migrated."));
    assertHas(await wait("migration"), answered("Migrated."));
  });
}

onEachRelease("Among the kinds of run", { setup }, (scenario, release) => {
  cronScenarios(scenario);
  if (since(release, "2026.8")) collectorScenarios(scenario);
  resetScenarios(scenario);
  answerScenarios(scenario, release);
});

// A local run needs the gateway stopped.
onEachRelease("With `openclaw agent --local`", { setup: () => ({ plugin: false }) }, (scenario) => {
  scenario("a new run is not taken for the gateway's last", async (gateway, outside) => {
    const { session } = await finishedChat(gateway, outside, "An old answer.");
    const local = await session.localRunner();
    await gateway.kill("SIGTERM");

    let command = local("Once more.");
    assertHas(await outside.waitThrough(session, () => session.say("A new answer.")), answered("A new answer."));
    await command;

    command = local("And again.");
    const report = await outside.waitThrough(session, () => session.always({ status: 400, error: "The provider refuses." }));
    assertHas(report, { status: "closed", outcome: "failed", result: null });
    await command;
  });
});
