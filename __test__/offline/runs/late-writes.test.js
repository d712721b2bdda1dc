// Writes that the host makes late, twice or to the wrong run. The random test on real gateways found each of these.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { aLookLater, assertFields, assertUnfinished, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";

const cancelled = { outcome: "cancelled", result: null };
const transcriptOf = (session) => session.sessions.transcriptPath(session.id);

function lock(session) {
  const path = `${transcriptOf(session)}.lock`;
  writeFileSync(path, JSON.stringify({ pid: process.pid }));
  return () => rmSync(path);
}

for (const [name, kept] of [["emptied", 0], ["half written", 200]]) {
  test(`2026.7: a transcript that is ${name} while it is rewritten ends no wait`, async (t) => {
    const state = scratch(t, "2026.7");
    const session = state.ago(600, () => state.session().finish("Earlier."));
    state.ago(60, () => session.start().useTool());
    const { run_id } = await check(state, session);
    const waiting = await begin(state, run_id);
    const [unlock, whole] = [lock(session), readFileSync(transcriptOf(session))];
    writeFileSync(transcriptOf(session), whole.subarray(0, kept));
    await aLookLater(state);
    writeFileSync(transcriptOf(session), whole);
    session.finish("Later.");
    unlock();
    assertFields(await woken(waiting.report), { ...ok("Later."), run_id });
  });
}

test("2026.5: a success waits for its text for as long as the transcript is locked", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(30, () => state.spawn().finish(null));
  const unlock = lock(child);
  await assertUnfinished(state, child);
  unlock();
  assertFields(await check(state, child), ok(null));
});

test("2026.5: a success waits for a transcript that is locked and not yet made", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(30, () => state.spawn().finish(null));
  const [unlock, whole] = [lock(child), readFileSync(transcriptOf(child))];
  rmSync(transcriptOf(child));
  await assertUnfinished(state, child);
  const waiting = await begin(state, child);
  writeFileSync(transcriptOf(child), whole);
  state.ago(30, () => child.writeReply("Late."));
  unlock();
  assertFields(await woken(waiting.report), ok("Late."));
});

test("2026.5: a stop that is recorded as a timeout is cancelled", async (t) => {
  const state = scratch(t, "2026.5");
  const session = state.ago(60, () => state.session().useTool());
  session.writeSessionEnd("timeout");
  session.writeReply("Let me look first.", { model: "gateway-injected", openclawAbort: { aborted: true, origin: "rpc" } });
  assertFields(await check(state, session), cancelled);
});

for (const [error, outcome] of [["This operation was aborted", "cancelled"], ["request timed out", "timed_out"]]) {
  test(`2026.5: a timeout that is then noted as "${error}" is ${outcome}`, async (t) => {
    const state = scratch(t, "2026.5");
    const session = state.ago(60, () => state.session().useTool());
    const waiting = await begin(state, session);
    session.writeSessionEnd("timeout");
    await aLookLater(state);
    session.writeEvent(() => ({ type: "custom", customType: "openclaw:prompt-error", data: { error } }));
    assertFields(await waiting.report, { outcome });
  });
}

test("2026.5: a CLI backend's run is waited for while only its prompt is written", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(30, () => state.queue());
  state.ago(29, () => child.writeSessionStart());
  state.ago(12, () => [child.writeSessionEnd(), child.writeRunEnd(), child.writeTaskEnd()]);
  child.writePrompt("Do the job.");
  await assertUnfinished(state, child.runId);
  child.writeReply("At last.", { api: "cli" });
  assertFields(await check(state, child.runId), ok("At last."));
});

for (const [end, text] of [["finish", "First."], ["cancel", "Let me look."]]) {
  test(`2026.5: "${text}", copied after the next turn's prompt, is not that turn's answer`, async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.ago(90, () => state.spawn().useTool("Let me look.")[end]("First."));
    const after = new Date(Date.now() - 80_000);
    state.ago(70, () => [child.writePrompt("Another job."), child.writeReply(text, { api: "cli" })]);
    await assertUnfinished(state, child.key);
    assertFields(await check(state, child.key, { after }), { status: "running" });
    child.writeReply("Second.");
    assertFields(await check(state, child.key), ok("Second."));
  });
}

test("2026.5: a failure that is recorded late does not end the next run", async (t) => {
  const state = scratch(t, "2026.5");
  const session = state.ago(90, () => state.session().fail());
  const { endedAt } = session.entry;
  state.ago(60, () => session.start().useTool().writeEntry({ status: "failed", endedAt }));
  await assertUnfinished(state, session, { phase: "running" });
  assertFields(await check(state, session.finish("Second.")), ok("Second."));
});

test("2026.5: a failed turn whose entry stays running has failed, unless the host is trying again", async (t) => {
  const state = scratch(t, "2026.5");
  const [failed, retried, compacting] = ["a", "b", "c"].map((name) => state.ago(90, () => state.session(`agent:main:${name}`)));
  for (const session of [failed, retried, compacting]) {
    state.ago(80, () => session.writeReply([], { stopReason: "error", errorMessage: "Refused." }));
  }
  state.ago(70, () => retried.writeSessionStart());
  lock(compacting);
  assertFields(await check(state, failed), { outcome: "failed", error: /Refused/ });
  for (const session of [retried, compacting]) await assertUnfinished(state, session);
  // A local run writes no start and no end of its own.
  state.ago(60, () => [failed.writePrompt("Another job."), failed.writeReply("Local."), failed.writeEntry()]);
  assertFields(await check(state, failed), ok("Local."));
  state.ago(50, () => [failed.writePrompt("A third job."), failed.useTool(), failed.writeReply("After a tool."), failed.writeEntry()]);
  const { run_id } = await check(state, failed);
  for (const target of [failed, run_id]) assertFields(await check(state, target), ok("After a tool."));
});

test("2026.5: a run that has ended is not paused for good by a wake that never comes", async (t) => {
  const state = scratch(t, "2026.5");
  const marked = (seconds, end = "finish", work = () => {}) => {
    const child = state.ago(seconds + 2, () => state.spawn());
    state.ago(seconds + 1, () => work(child));
    state.ago(seconds, () => child[end]("Passed on."));
    child.writeRecord({ cleanupCompletedAt: undefined, wakeOnDescendantSettle: true });
    return child;
  };
  const [old, recent, withWorker] = [marked(120), marked(1), marked(120, "finish", ({ key }) => state.spawn({ parent: key }))];
  assertFields(await check(state, old), ok("Passed on."));
  assertFields(await check(state, marked(120, "fail")), { outcome: "failed" });
  for (const child of [recent, withWorker]) await assertUnfinished(state, child, { phase: "paused" });
  for (const child of [old, withWorker]) {
    child.newRun();
    child.writeSessionStart();
    child.writePrompt("Another job.");
    child.writeReply("Later.");
    child.writeSessionEnd();
  }
  assertFields(await check(state, old), ok("Later."));
  await assertUnfinished(state, withWorker, { phase: "paused" });
});

test("2026.7: a spawn keeps its failure when its row takes on a later turn's end", async (t) => {
  const state = scratch(t, "2026.7");
  const child = state.ago(90, () => state.spawn().fail("Refused."));
  const runId = child.currentRunId;
  state.ago(80, () => child.startFollowUp().useTool());
  state.ago(70, () => {
    child.newRun(runId);
    child.writeRunEnd("timeout");
  });
  assertFields(await check(state, runId), { outcome: "failed", error: /Refused/ });
});

test("2026.7: a cancelled spawn that was slow to stop stays cancelled after a follow-up", async (t) => {
  const state = scratch(t, "2026.7");
  const child = state.ago(90, () => state.spawn().cancel());
  state.ago(60, () => {
    child.newRun(child.runId);
    child.writeTaskEnd("failed", { error: "Command lane timed out.", tasks: child.tasks.slice(1) });
  });
  state.ago(50, () => child.followUp());
  assertFields(await check(state, child.runId), cancelled);
});

test("2026.7: a cancelled child that answers all the same stays cancelled when its registry row is swept", async (t) => {
  const state = scratch(t, "2026.7");
  const child = state.ago(900, () => state.spawn());
  state.ago(890, () => child.writeTaskEnd("cancelled", { tasks: child.tasks.slice(0, 1) }));
  state.ago(880, () => {
    child.newRun(child.runId);
    child.writeReply("Too late.");
    child.writeSessionEnd();
    child.writeTaskEnd();
  });
  state.removeRun(child.runId);
  assertFields(await check(state, child.runId), cancelled);
});

test("2026.7: an abort that is recorded once more is no run of its own", async (t) => {
  const state = scratch(t, "2026.7");
  const session = state.ago(90, () => state.session().useTool().cancel());
  const { run_id } = await check(state, session);
  const after = new Date(Date.now() - 80_000);
  session.writeEntry({ status: "killed", abortedLastRun: true, startedAt: Date.now() - 60_000, endedAt: undefined });
  session.writeEntry({ endedAt: session.entry.startedAt });
  assertFields(await check(state, session), { ...cancelled, run_id });
  assertFields(await wait(state, session, { after, timeoutSeconds: 0.01 }), { status: "timeout" });
});

for (const layout of ["2026.9.6", "later"]) {
  test(`${layout}: an earlier turn whose transcript shows no end has the outcome in the audit log`, async (t) => {
    const state = scratch(t, layout);
    const outcomes = { blocked: "failed", failed: "failed", timed_out: "timed_out", cancelled: "cancelled" };
    let sequence = 0;
    for (const [status, outcome] of Object.entries(outcomes)) {
      const session = state.ago(90, () => state.session(`agent:main:${status}`).useTool());
      const run_id = session.currentRunId;
      const finished = { occurred_at: Date.now() - 80_000, action: "agent.run.finished", run_id };
      state.database.put(["audit_events", { ...finished, sequence: ++sequence, status, session_key: session.key }]);
      state.database.put(["audit_events", { ...finished, sequence: ++sequence, status: "timed_out", session_key: "agent:main:other" }]);
      session.newRun();
      state.ago(70, () => session.start().finish("Later."));
      assertFields(await check(state, run_id), { outcome, result: null });
      assertFields(await check(state, session), ok("Later."));
    }
  });
}

test("2026.9.6: a child that was cancelled as it resumed stays cancelled when the host tells it the news again", async (t) => {
  const state = scratch(t, "2026.9.6");
  const child = state.ago(900, () => state.spawn().pause());
  child.newRun();
  state.ago(880, () => child.writeTaskEnd("cancelled"));
  state.ago(800, () => {
    child.resume().writeReply("NO_REPLY");
    child.writeSessionEnd();
  });
  state.removeRun(child.record.runId);
  for (const target of [child.runId, child.key]) assertFields(await check(state, target), cancelled);
});

test("2026.9.6: a run's id outlasts the host taking the run off the conversation", async (t) => {
  const state = scratch(t, "2026.9.6");
  const session = state.ago(300, () => state.session().finish("First."));
  const takenOff = { rewound: (run) => run.finish("Rewound."), stopped: (run) => run.writeSessionEnd("killed") };
  const ids = Object.values(takenOff).map((end, index) => {
    const first = session.events.length;
    state.ago(200 - 50 * index, () => end(session.start()));
    for (let seq = first; seq < session.events.length; seq++) session.sessions.store.remove("session_transcript_active_events", "event_seq", seq);
    return session.currentRunId;
  });
  state.ago(90, () => session.start().finish("Latest."));
  assertFields(await check(state, ids[0]), ok("Rewound."));
  assertFields(await check(state, ids[1]), cancelled);
  assertFields(await check(state, session), ok("Latest."));
});

test("2026.5: a CLI backend's turn that is written after its end is that run's, and a later one is not", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(90, () => state.queue());
  const writeTurn = (answer) => {
    child.writePrompt("Do the job.");
    child.writeReply(answer, { api: "cli" });
  };
  state.ago(89, () => child.writeSessionStart());
  state.ago(80, () => [child.writeSessionEnd(), child.writeRunEnd(), child.writeTaskEnd()]);
  state.ago(78, () => writeTurn("First."));
  assertFields(await check(state, child.runId), ok("First."));
  state.ago(76, () => [child.newRun(), child.writeSessionStart()]);
  state.ago(74, () => child.writeSessionEnd());
  state.ago(72, () => writeTurn("Second."));
  assertFields(await check(state, child.runId), ok("First."));
  assertFields(await check(state, child), ok("Second."));
});

test("2026.5: the abort that a yield causes is no cancel", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.spawn();
  state.spawn({ parent: child.key, announce: true });
  child.useTool("Waiting.", { name: "sessions_yield", output: '{"status":"yielded"}' });
  child.writeReply([], { stopReason: "aborted" });
  child.writeSessionEnd();
  child.writeRunEnd();
  await assertUnfinished(state, child, { phase: "paused" });
});

test("2026.9.6: a run is not cut off while the turn that takes it up has yet to write its prompt", async (t) => {
  const state = scratch(t, "2026.9.6");
  const session = state.ago(300, () => state.session().useTool());
  const runId = session.currentRunId;
  session.writeEntry({ lifecycleRunId: "recovery", startedAt: session.entry.startedAt + 1000 });
  await assertUnfinished(state, runId);
});

test("2026.7: a follow-up does not take on the failure of the one before it", async (t) => {
  const state = scratch(t, "2026.7");
  const child = state.ago(90, () => state.spawn().finish("First."));
  state.ago(60, () => child.followUp().writeReply([], { stopReason: "error", errorMessage: "The provider refused." }));
  state.ago(50, () => child.followUp().useTool());
  child.endedAt = Date.now() - 60_000;
  child.writeRunEnd("error", { error: "The provider refused." });
  await assertUnfinished(state, child);
  state.ago(40, () => child.reset());
  assertFields(await check(state, child), cancelled);
});
