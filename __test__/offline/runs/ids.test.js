// A run's id goes on meaning that run, whatever its session does next.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { writeLock } from "../../support/gateway.js";
import { assertFields, assertUnfinished, check, ok, scratch, wait } from "../../support/harness.js";
import { seeded } from "../../support/random.js";
import { LAYOUTS } from "../../support/state.js";

const ENDS = [
  [(session, text) => session.finish(text), ok],
  [(session, text) => session.useTool().useTool().finish(text), ok],
  [(session) => session.useTool().finish("NO_REPLY"), () => ({ ...ok(null), silent: true })],
  [(session, text) => session.useTool().fail(text), (text) => ({ outcome: "failed", result: null, error: new RegExp(text) })],
  [(session) => session.useTool().timeOut(), () => ({ outcome: "timed_out", result: null })],
  [(session) => session.cancel(), () => ({ outcome: "cancelled", result: null })],
];

/** The task row of a message that the gateway has accepted. Gives the function that ends it. */
function accept({ state, key }, runId) {
  const task = { task_id: runId, runtime: "cli", run_id: runId, owner_key: key, child_session_key: key, status: "running", created_at: state.now() };
  state.saveTask(task);
  return () => state.saveTask({ ...task, status: "succeeded", ended_at: state.now() });
}

for (const layout of LAYOUTS) {
  describe(layout, { concurrency: true }, () => {
    for (const [kind, first, next] of [
      ["a child", (state) => state.spawn(), (child) => child.followUp()],
      ["an ordinary session", (state) => state.session(`agent:main:${randomUUID()}`), (session) => session.start()],
    ]) {
      test(`every run of ${kind} gives the same report later, by its id and by its time`, async (t) => {
        const [state, random] = [scratch(t, layout), seeded()];
        for (let round = 0; round < 6; round++) {
          const runs = [];
          let session;
          for (let hoursAgo = 5; hoursAgo > 0; hoursAgo--) {
            const [[end, expect], text] = [random.pick(ENDS), `Text ${round}-${hoursAgo}`];
            state.ago(hoursAgo * 3600, () => end((session = session ? next(session) : first(state)), text));
            const report = await check(state, session);
            assertFields(report, expect(text));
            runs.push([report.run_id, new Date(Date.now() - hoursAgo * 3_600_000 - 60_000), expect(text)]);
          }
          for (const [run_id, after, expected] of runs) {
            assertFields(await check(state, run_id), { ...expected, run_id });
            assertFields(await wait(state, session, { after }), { ...expected, run_id });
          }
        }
      });
    }

    test("a run keeps its id through hundreds of tool calls and later runs", async (t) => {
      const state = scratch(t, layout);
      const work = (session) => state.batch(() => (Array.from({ length: 450 }, () => session.useTool()), session));
      const session = state.ago(600, () => work(state.session()).finish("First."));
      const { run_id } = await check(state, session);
      state.ago(300, () => work(session.start()).finish("Second."));
      assertFields(await check(state, run_id), { ...ok("First."), run_id });
    });

    test("an id whose messages are gone never borrows the next run's answer", async (t) => {
      const state = scratch(t, layout);
      const monday = state.ago(600, () => {
        const end = accept({ state, key: "agent:main:main" }, "monday");
        const session = state.session("agent:main:main", { runId: "monday" }).finish("Monday's.");
        end();
        return session;
      });
      state.ago(60, () => state.session(monday.key).finish("Tuesday's."));
      // From 2026.8 the host keeps the transcripts that a session has had.
      assertFields(await check(state, "monday"), state.since("2026.8") ? ok("Monday's.") : { ...ok(null), result_partial: true });
    });

    test("with after, an older namesake doesn't count, and the first later one does", async (t) => {
      const state = scratch(t, layout);
      for (const hours of [30, 6, 5]) state.ago(hours * 3600, () => state.spawn({ label: "builder" }).finish(`${hours} hours ago.`));
      assertFields(await wait(state, "builder", { after: new Date(Date.now() - 8 * 3_600_000) }), ok("6 hours ago."));
    });

    test("a paused child lives through a restart for as long as its own child does", async (t) => {
      const state = scratch(t, layout);
      const lead = state.ago(600, () => state.spawn());
      const worker = state.ago(590, () => state.spawn({ parent: lead.key, announce: true }));
      state.ago(580, () => lead.pause());
      writeLock(state, { startedAt: Date.now() - 120_000 });
      assertFields(await check(state, lead), { outcome: "lost" });
      state.ago(100, () => worker.useTool());
      await assertUnfinished(state, lead, { phase: "paused" });
    });
  });
}

for (const layout of ["2026.9.6", "later"]) {
  test(`${layout}: each queued message is a run of its own, and a key lasts until the queue is empty`, async (t) => {
    const state = scratch(t, layout);
    const session = state.ago(600, () => state.session());
    const ids = ["second", "third", "dropped"];
    state.ago(590, () => ids.forEach((id) => session.writeQueued(id, id === "dropped" ? "cancelled" : "queued")));
    const phases = () => Promise.all([session.key, ...ids].map(async (id) => (await check(state, id)).phase));
    const takeUp = (id) => (session.newRun(id), session.start());
    state.ago(500, () => (session.finish("One."), takeUp("second")));
    assert.deepEqual(await phases(), ["running", "running", "queued", undefined]);
    state.ago(400, () => session.finish("Two."));
    assert.deepEqual(await phases(), ["queued", undefined, "queued", undefined]);
    takeUp("third").finish("Three.");
    for (const [target, result] of [[session.key, "Three."], ["second", "Two."], ["third", "Three."]]) {
      assertFields(await check(state, target), ok(result));
    }
    assertFields(await check(state, "dropped"), { outcome: "cancelled" });
  });
}

describe("drift fails safe", () => {
  test("a new outcome word with an error is a failure", async (t) => {
    const state = scratch(t, "later");
    const [child, session] = state.ago(60, () => [state.spawn().useTool(), state.session()]);
    child.writeRunEnd("aborted", { error: { message: "boom" } });
    session.writeSessionEnd("evaporated", { error: "boom" });
    for (const target of [child, session]) assertFields(await check(state, target), { outcome: "failed", error: "boom" });
  });

  test("an odd receipt spoils only itself", async (t) => {
    const state = scratch(t, "later");
    const child = state.spawn({ record: { label: 7, taskName: {}, delivery: "soon" } });
    child.writeReply("Built.", { usage: "lots", model: 4 });
    child.finish(null).writeEntry({ inputTokens: 10.4, estimatedCostUsd: 0.25, model: [], systemPromptReport: 1 });
    assertFields(await check(state, child), { ...ok("Built."), usage: { input_tokens: 10, output_tokens: 10, cost_usd: 0.25 } });
  });
});
