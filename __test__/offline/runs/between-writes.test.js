// The moments between two of the host's writes, when the state looks finished and is not.
import { describe, test } from "node:test";
import { assertFields, assertUnfinished, begin, check, ok, scratch, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

const LONG = "An answer that no copy holds whole. ".repeat(600).trim();

describe("between two writes", { concurrency: true }, () => {
  for (const layout of ["2026.5", "2026.7"]) {
    test(`${layout}: a yield that reads as success is paused`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn({ announce: true });
      const worker = state.spawn({ parent: child.key, announce: true });
      const { report, sees } = await begin(state, child);
      child.pause({ flagged: false });
      await sees({ phase: "paused" });
      // The worker ends before the flag is written, and nothing has woken its parent yet.
      worker.finish("Worker's text.");
      await assertUnfinished(state, child, { phase: "paused" });
      child.resume();
      worker.deliver();
      child.finish("Orchestrated.");
      assertFields(await woken(report), ok("Orchestrated."));
    });

    test(`${layout}: a child that left a silent worker running is closed`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      state.spawn({ parent: child.key, announce: false });
      assertFields(await check(state, child.finish("Started it.")), ok("Started it."));
    });

    test(`${layout}: an end with no copy of the text yet gives the transcript's`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      const { report } = await begin(state, child);
      child.writeReply("Built.");
      child.writeSessionEnd();
      child.writeRunEnd();
      child.writeTaskEnd();
      assertFields(await woken(report), ok("Built."));
    });

    test(`${layout}: the closed empty record of an ACP spawn is not its end`, async (t) => {
      const state = scratch(t, layout);
      const child = state.queueAcp();
      await assertUnfinished(state, child);
      await assertUnfinished(state, child.start());
    });
  }

  test("2026.5: a timeout that the host takes for a crash is followed into its new run", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn().timeOut();
    const writes = [
      () => child.writeEntry({ abortedLastRun: true }),
      () => child.writeReplacementRecord("second-run"),
      () => child.writeSessionStart(),
      () => child.writePrompt("[Sun 14:31 UTC] [System] Your previous turn was interrupted by a gateway reload."),
    ];
    for (const write of writes) {
      write();
      for (const target of [child.key, child.runId]) await assertUnfinished(state, target);
    }
    child.finish("Second wind.");
    for (const target of [child.key, child.runId]) assertFields(await check(state, target), ok("Second wind."));
  });

  for (const layout of ["2026.7", "2026.8", "later"]) {
    test(`${layout}: a queued turn whose start is dated back is not the run before it`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      const startedAt = state.now();
      child.finish("One.").newRun();
      child.startFollowUp().writeReply([], { stopReason: "error", errorMessage: "Job two broke." });
      child.writeSessionEnd("failed", { startedAt });
      assertFields(await check(state, child), { outcome: "failed", error: /Job two broke/ });
      assertFields(await check(state, child.runId), ok("One."));
    });
  }

  test("2026.7: a run's late end and copy do not speak for the turn that was queued behind it", async (t) => {
    const state = scratch(t, "2026.7");
    const child = state.spawn();
    child.writeReply("One.");
    child.writeSentPrompt("Job two.", child.parent);
    child.writeReply("One.", { api: "cli" });
    child.writeRunEnd();
    child.writeTaskEnd();
    await assertUnfinished(state, child);
    assertFields(await check(state, child.runId), ok("One."));
    child.newRun();
    child.writeReply("Two.");
    child.writeSessionEnd();
    assertFields(await check(state, child), ok("Two."));
  });

  test("2026.5: a queued follow-up that dies before its prompt is a failure, not the answer before it", async (t) => {
    const state = scratch(t, "2026.5");
    const sentToAndEnded = (secondsAgo) => {
      const [parent, child] = state.ago(90, () => [state.session(), state.spawn()]);
      const receipt = JSON.stringify({ status: "accepted", sessionKey: child.key });
      state.ago(80, () => parent.useTool("", { name: "sessions_send", output: receipt }));
      return state.ago(secondsAgo, () => child.finish("One."));
    };
    // The host writes the failure 15 s after it happened.
    assertFields(await check(state, sentToAndEnded(21)), { status: "running" });
    const child = sentToAndEnded(70);
    state.ago(64, () => child.writeSessionEnd("failed", { endedAt: state.now() }));
    assertFields(await check(state, child), { outcome: "failed", result: null });
    assertFields(await check(state, child.runId), ok("One."));
  });

  test("2026.5: a kill stays a cancel while it is rewritten to success", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn().useTool();
    const writes = [
      () => child.writeRunEnd("error", { error: "killed", reason: "subagent-killed" }),
      () => child.writeReply([], { stopReason: "aborted", errorMessage: "Request was aborted." }),
      () => child.writeRunEnd("ok"),
      () => child.writeTaskEnd("succeeded"),
      () => child.writeSessionEnd("done", { abortedLastRun: false }),
      () => child.writeEntry({ abortedLastRun: true }),
    ];
    for (const write of writes) {
      write();
      const report = await check(state, child);
      if (report.status !== "running" || write === writes.at(-1))
        assertFields(report, { outcome: "cancelled", result: null });
    }
  });

  for (const layout of LAYOUTS) {
    test(`${layout}: a final message alone doesn't end the run`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      child.writeReply("I think that I am done.");
      await assertUnfinished(state, child, { phase: "running" });
    });

    test(`${layout}: an ACP child's text trails its task and its record`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawnAcp();
      const { report } = await begin(state, child);
      child.writeAgentEnd("succeeded", { answer: LONG });
      await assertUnfinished(state, child);
      child.writeTranscript();
      child.writeHostEnd();
      assertFields(await woken(report), { ...ok(LONG), result_partial: undefined });
    });

    test(`${layout}: a closed record doesn't turn a failing ACP child into an unknown one`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawnAcp().narrate();
      const { report } = await begin(state, child);
      child.acpx.close();
      await assertUnfinished(state, child);
      child.fail("quota exceeded");
      assertFields(await woken(report), { outcome: "failed", error: /quota exceeded/ });
    });

    test(`${layout}: the empty record of a later sweep hides nothing`, async (t) => {
      const state = scratch(t, layout);
      const [finished, running] = [state.spawnAcp().finish("It is 42."), state.spawnAcp()];
      state.record({ key: finished.key });
      state.record({ key: running.key }).close();
      assertFields(await check(state, finished), ok("It is 42."));
      await assertUnfinished(state, running);
    });
  }

  test("2026.5: an ACP child's text trails even the session's end", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawnAcp();
    const { report } = await begin(state, child);
    child.writeAgentEnd("succeeded", { answer: LONG });
    child.writeHostEnd();
    await assertUnfinished(state, child);
    child.writeTranscript();
    assertFields(await woken(report), { ...ok(LONG), result_partial: undefined });
  });

  test("2026.9.6: an ACP child with no task row yet is not unknown", async (t) => {
    const state = scratch(t, "2026.9.6");
    const child = state.queueAcp();
    await assertUnfinished(state, child.runId, { session_key: child.key });
  });

  for (const layout of LAYOUTS) {
    test(`${layout}: just after sessions_send, the last answer is not the result`, async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(60, () => state.spawn().finish("First.")).acceptFollowUp();
      await assertUnfinished(state, child);
      const { report } = await begin(state, child);
      child.startFollowUp().finish("Second.");
      assertFields(await woken(report), ok("Second."));
    });
  }

  for (const layout of ["2026.5", "2026.7", "2026.8"]) {
    const replies = {
      "skip words": ["REPLY_SKIP", "ANNOUNCE_SKIP"],
      "real text": ["You are welcome.", "I did one more thing."],
    };
    for (const [name, [reply, announcement]] of Object.entries(replies)) {
      test(`${layout}: automatic turns with ${name} don't replace a follow-up's answer`, async (t) => {
        const state = scratch(t, layout);
        const parent = state.session().finish("Sent.");
        const child = state.spawn().finish("First.").followUp().finish("Second.");
        // The host passes the answer to the sender and the sender's reply back, then asks for an announcement.
        parent.writeSentPrompt("Second.", child.key);
        parent.writeReply("Thank you.");
        child.followUp("Thank you.").finish(reply);
        assertFields(await check(state, child), ok("Second."));
        child.followUp("Agent-to-agent announce step.").finish(announcement);
        assertFields(await check(state, child), ok("Second."));
        assertFields(await check(state, child.followUp("A real request.").finish("Third.")), ok("Third."));
      });
    }
  }

  test("a verdict is not held back where no window exists", async (t) => {
    const state = scratch(t, "2026.9.6");
    assertFields(await check(state, state.spawn().finish(null)), ok(null));
    assertFields(await check(state, state.spawnAcp().finish(null)), ok(null));
    assertFields(await check(state, state.spawnAcp().fail()), { outcome: "failed" });
    assertFields(await check(state, state.spawn({ announce: true }).finish("Built.")), ok("Built."));
  });
});
