// A reset gives a session a new transcript, and must neither hide a run nor change how it ended.
import assert from "node:assert/strict";
import { test } from "node:test";
import { aLookLater, assertFields, assertUnfinished, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

const cancelled = { outcome: "cancelled", result: null };

test("2026.7: a wait sits out the moment in a reset when the old transcript cannot be found", async (t) => {
  const state = scratch(t, "2026.7");
  const session = state.ago(60, () => state.session().useTool());
  const waiting = await begin(state, (await check(state, session)).run_id);
  session.sessions.save({ key: session.key, id: "new", entry: { sessionId: "new", updatedAt: Date.now() } });
  await aLookLater(state);
  session.reset();
  assertFields(await woken(waiting.report), cancelled);
});

test("2026.5: a reset that is half done does not give a key's wait the run before", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(90, () => state.spawn().finish("Earlier."));
  state.ago(80, () => [child.writeTrace(), child.reset()]);
  state.ago(70, () => [child.writeSessionStart(), child.writePrompt("From a person."), child.useTool(), child.writeTrace()]);
  const waiting = await begin(state, child.key);
  child.sessions.save({ key: child.key, id: "new", entry: { sessionId: "new", updatedAt: Date.now() } });
  await aLookLater(state);
  child.reset();
  assertFields(await woken(waiting.report), cancelled);
});

test("2026.5: narration that is copied into the new transcript after a reset is no answer", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(90, () => state.spawn().useTool("Let me look first.").timeOut());
  state.ago(80, () => child.reset());
  state.ago(70, () => child.writeReply("Let me look first.", { api: "cli" }));
  assertFields(await check(state, child), { outcome: "timed_out", result: null });
});

test("2026.5: what the host writes for a run after its reset hides that run from no key", async (t) => {
  const state = scratch(t, "2026.5");
  const session = state.ago(90, () => state.session().useTool());
  const { id } = session;
  session.writeTrace();
  const { run_id } = await check(state, session);
  state.ago(80, () => session.reset());
  const at = Date.now() - 75_000;
  state.ago(75, () => session.writeEntry({ status: "timeout", startedAt: at, endedAt: at }));
  assertFields(await check(state, session), { ...cancelled, run_id });
  Object.assign(session, { id, events: [] });
  state.ago(70, () => session.writeReply("Let me look first.", { api: "cli" }));
  state.ago(60, () => session.reset());
  assertFields(await check(state, session), { ...cancelled, run_id });
});

test("2026.5: where a late write has undone a reset, the next turn's answer is its own or missing, and not the one before", async (t) => {
  const state = scratch(t, "2026.5");
  const session = state.ago(90, () => state.spawn().finish("Earlier."));
  const { id } = session;
  session.writeTrace();
  state.ago(80, () => session.reset());
  const unnamed = { id: session.id, events: session.events };
  Object.assign(session, { id, events: [] });
  state.ago(70, () => [session.writeReply("Earlier.", { api: "cli" }), session.writeEntry({ sessionId: id, sessionFile: undefined })]);
  assertFields(await check(state, session), ok("Earlier."));
  state.ago(60, () => session.writeSessionStart());
  state.ago(50, () => [session.newRun(), session.writeSessionEnd()]);
  assertFields(await check(state, session), { outcome: "ok", result: null, result_partial: true });
  Object.assign(session, unnamed);
  state.ago(58, () => [session.writePrompt("From a person."), session.useTool(), session.writeEntry({ status: "running", endedAt: undefined })]);
  const { run_id, status } = await check(state, session, { after: new Date(Date.now() - 75_000) });
  assert.equal(status, "running");
  state.ago(55, () => [session.writeReply("Later."), session.writeSessionEnd()]);
  for (const target of [session, run_id]) assertFields(await check(state, target), ok("Later."));
  Object.assign(session, { id });
  state.ago(40, () => session.reset());
  for (const target of [session, run_id]) assertFields(await check(state, target), ok("Later."));
});

test("2026.5: a turn after a reset is not taken for the run before, whose task has ended late", async (t) => {
  const state = scratch(t, "2026.5");
  const earlier = "Longer than any copy. ".repeat(1000).trim();
  const child = state.ago(90, () => state.spawn().finish(earlier));
  state.ago(80, () => child.reset());
  state.ago(79, () => child.writeSessionStart());
  state.ago(78, () => child.writeTaskEnd("failed", { tasks: child.tasks.slice(1) }));
  state.ago(70, () => [child.newRun(), child.writeSessionEnd("timeout")]);
  assertFields(await check(state, child.key), { outcome: "timed_out", result: null });
  assertFields(await check(state, child.runId), ok(earlier));
});

test("2026.5: an abort that is recorded again after a child's reset is no new run", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(90, () => state.spawn().finish("Earlier."));
  state.ago(85, () => [child.newRun(), child.writeSessionStart(), child.writePrompt("From a person."), child.useTool()]);
  state.ago(80, () => child.reset());
  const at = Date.now() - 75_000;
  state.ago(75, () => child.writeEntry({ status: "timeout", startedAt: at + 1, endedAt: at }));
  assertFields(await check(state, child.key), cancelled);
  assertFields(await check(state, child.key, { after: new Date(at - 1000) }), { status: "running", phase: "queued" });
});

test("2026.5: a run is found in a transcript that began with a copy, after that is set aside", async (t) => {
  const state = scratch(t, "2026.5");
  const session = state.ago(90, () => state.session().finish("Earlier.").reset());
  session.writeTrace();
  state.ago(80, () => session.writeReply("Earlier.", { api: "cli" }));
  state.ago(70, () => session.start().finish("Later."));
  const { run_id } = await check(state, session);
  for (const seconds of [60, 50]) state.ago(seconds, () => session.reset());
  assertFields(await check(state, run_id), ok("Later."));
});

test("2026.7: a key finds its last run after two resets", async (t) => {
  const state = scratch(t, "2026.7");
  const session = state.ago(90, () => state.session().useTool());
  session.writeTrace();
  state.ago(80, () => session.reset());
  state.ago(70, () => session.reset());
  assertFields(await check(state, session), cancelled);
});

test("2026.9.6: a reset does not cancel a run that had already failed", async (t) => {
  const state = scratch(t, "2026.9.6");
  const child = state.ago(90, () => state.spawn().finish());
  const error = { stopReason: "error", errorMessage: "Refused.", idempotencyKey: "run:terminal-error" };
  state.ago(80, () => child.followUp().writeReply([], error));
  state.ago(70, () => child.writeTaskEnd("cancelled"));
  state.ago(69, () => child.reset());
  assertFields(await check(state, child), { outcome: "failed", error: /Refused/ });
});

test("2026.9.6: the message after a reset does not continue the run that the reset cut off", async (t) => {
  const state = scratch(t, "2026.9.6");
  const child = state.ago(90, () => state.spawn().useTool());
  const runId = child.currentRunId;
  state.ago(80, () => child.reset().writeRecord({ execution: { ...child.record.execution, status: "interrupted" } }));
  state.ago(70, () => {
    child.followUp().writeReply("Second.");
    child.writeSessionEnd();
    child.writeTaskEnd("succeeded", { tasks: child.tasks.slice(-1) });
  });
  assertFields(await check(state, runId), cancelled);
  assertFields(await check(state, child), ok("Second."));
  // A restart ends the row that the reset left open.
  child.newRun(runId);
  child.writeRunEnd("error", { error: "Interrupted by a Gateway restart." });
  const details = { runId, error: "Interrupted by a Gateway restart." };
  child.writeEvent(() => ({ type: "custom_message", customType: "run-failed-before-reply", details }));
  child.writeEntry({ status: "failed", endedAt: child.endTime() });
  assertFields(await check(state, runId), cancelled);
  assertFields(await check(state, child), ok("Second."));
});

test("2026.9.6: a person's message after a reset does not continue the run that the reset cut off", async (t) => {
  const state = scratch(t, "2026.9.6");
  const child = state.ago(90, () => state.spawn().useTool());
  state.ago(80, () => child.reset().writeRecord({ execution: { ...child.record.execution, status: "interrupted" } }));
  state.ago(70, () => [child.writeSessionStart(), child.writePrompt("Another job.")]);
  await assertUnfinished(state, child, { run_id: child.currentRunId });
  assertFields(await check(state, child.runId), cancelled);
});

for (const [end, expected] of [["finish", ok("Latest.")], ["cancel", cancelled]]) {
  test(`2026.9.6: a restart's failure for a resume that was reset long ago is not the latest run's (${end})`, async (t) => {
    const state = scratch(t, "2026.9.6");
    const child = state.ago(300, () => state.spawn().pause());
    state.ago(280, () => child.resume());
    const runId = child.currentRunId;
    state.ago(270, () => child.reset());
    state.ago(200, () => {
      child.newRun();
      child.writeSessionStart();
      child.writePrompt("Another job.");
      child.useTool();
      if (end === "finish") child.writeReply("Latest.");
      else child.writeReply([], { stopReason: "aborted" });
    });
    const latestId = child.currentRunId;
    const error = "Interrupted by a Gateway restart.";
    child.newRun(runId);
    child.writeRunEnd("error", { error });
    child.writeEvent(() => ({ type: "custom_message", customType: "run-failed-before-reply", details: { runId, error } }));
    child.writeEntry({ status: "failed", endedAt: child.endTime(), lifecycleRunId: undefined, lastRunId: latestId });
    assertFields(await check(state, child), { ...expected, run_id: latestId });
    assertFields(await check(state, child.runId), cancelled);
  });
}

for (const layout of LAYOUTS) {
  test(`${layout}: a key and a time both find the run that a reset cut off`, async (t) => {
    const state = scratch(t, layout);
    const child = state.ago(600, () => state.spawn().finish("Old."));
    const after = new Date(Date.now() - 400_000);
    state.ago(300, () => {
      child.newRun();
      child.writeSessionStart();
      child.writePrompt("Another job.");
      child.useTool();
    });
    state.ago(200, () => child.reset());
    const report = await check(state, child);
    assertFields(report, cancelled);
    assertFields(await wait(state, child, { after }), { ...cancelled, run_id: report.run_id });
  });
}
