// Runs that are not plain children: collectors, resets, local runs, heartbeats, questions and the like.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { listSessions } from "../../../index.js";
import { writeLock } from "../../support/gateway.js";
import { assertFields, assertUnfinished, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { textBlock } from "../../support/session.js";
import { LAYOUTS } from "../../support/state.js";

const internal = (sourceTool) => ({ provenance: { kind: "internal_system", sourceTool } });
const heartbeat = (session) => session.start("[OpenClaw heartbeat poll]", session.state.since("2026.8") ? internal("heartbeat") : {});
const since = (first) => LAYOUTS.slice(LAYOUTS.indexOf(first));

for (const layout of LAYOUTS) {
  describe(layout, { concurrency: true }, () => {
    test("a reset cancels the run that it cuts off, and leaves an earlier end as it was", async (t) => {
      const state = scratch(t, layout);
      const session = state.ago(60, () => state.session().finish("Old."));
      const old = await check(state, session);
      const { report, progress } = await begin(state, session.start().useTool());
      session.reset();
      const cancelled = { outcome: "cancelled", error: /reset/, result: null };
      assertFields(await woken(report), cancelled);
      for (const target of [session.key, progress[0].run_id]) assertFields(await check(state, target), cancelled);
      assertFields(await check(state, old.run_id), ok("Old."));
      assertFields(await check(state, session.start().finish("New.")), ok("New."));
      assertFields(await check(state, progress[0].run_id), cancelled);
    });

    test("a finished session that is reset keeps its answer", async (t) => {
      const state = scratch(t, layout);
      for (const [n, start] of [() => state.session(), () => state.spawn()].entries()) {
        assertFields(await check(state, state.ago(60 - n, () => start().finish("Built.").reset())), ok("Built."));
      }
    });

    test("a local run, which writes only messages, is a run of its own", async (t) => {
      const state = scratch(t, layout);
      const session = state.ago(600, () => state.session().finish("Through the gateway."));
      const local = () => (session.newRun(), session.writePrompt("Again."), session.newRun());
      local();
      const { report } = await begin(state, session, { after: new Date(Date.now() - 60_000) });
      await assertUnfinished(state, session, { phase: "running" });
      session.writeReply("Local.");
      assertFields(await woken(report), ok("Local."));
      local();
      session.writeReply([], { stopReason: "error", errorMessage: "400 no", idempotencyKey: "x:terminal-error" });
      assertFields(await check(state, session), { outcome: "failed", error: "400 no" });
    });

    test("what a run sent with the message tool is its answer, unless that went elsewhere or failed", async (t) => {
      const state = scratch(t, layout);
      const send = (session, message, { args, ...result } = {}) => {
        const call = { type: "toolCall", name: "message", arguments: { action: "send", message, ...args } };
        session.writeReply([call], { stopReason: "toolUse" });
        if (state.since("2026.9.6") && !args && !result.isError) {
          session.writeReply(message, { model: "delivery-mirror", idempotencyKey: `${randomUUID()}:message-tool:x` });
        }
        session.writeMessage({ role: "toolResult", toolName: "message", content: [textBlock("Sent.")], ...result });
        return session;
      };
      const session = state.session();
      send(send(send(session, "Starting.").useTool(), "Part one."), "Part two.");
      assertFields(await check(state, session.finish("NO_REPLY")), { ...ok("Part one.\n\nPart two."), silent: undefined });
      assertFields(await check(state, send(session.start(), "Found 3.").finish(null)), ok("Found 3."));
      for (const how of [{ args: { target: "#other" } }, { isError: true }]) {
        assertFields(await check(state, send(session.start(), "Psst.", how).finish("NO_REPLY")), { silent: true });
      }
    });

    test("a heartbeat replaces the answer only if it says something", async (t) => {
      const state = scratch(t, layout);
      const session = state.ago(60, () => state.session().finish("The report."));
      for (const end of [(beat) => beat.finish("NO_REPLY"), (beat) => beat.useTool().finish("HEARTBEAT_OK"), (beat) => beat.fail()]) {
        assertFields(await check(state, end(heartbeat(session))), ok("The report."));
      }
      const next = wait(state, session, { after: new Date(Date.now() - 30_000) });
      heartbeat(session).finish("The build broke.");
      assertFields(await woken(next), ok("The build broke."));
    });

    test("thinking, wrappers and directives are not shown, but for those in code", async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn().finish("[[reply_to_current]] <think>hm</think><final>Use `<think>`.");
      assertFields(await check(state, child), ok("Use `<think>`."));
    });

    test("a child that asks needs an answer, wakes those who attend, and then gives its answer", async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(600, () => state.spawn({ record: { taskName: "migration" } }));
      const { report } = await begin(state, "migration", { attention: true });
      child.ask("Which database?");
      const asking = { phase: "paused", needs: "answer", question: "Which database?", task_name: "migration" };
      assertFields(await woken(report), { ...asking, status: "running", woke_for: "question" });
      await assertUnfinished(state, child, { ...asking, woke_for: undefined });
      await assertUnfinished(state, child.acceptFollowUp(), { needs: undefined });
      child.startFollowUp("PostgreSQL.").useTool().useTool().finish("Migrated.");
      for (const target of [child.key, child.runId]) assertFields(await check(state, target), { ...ok("Migrated."), run_id: child.runId });
    });

    test("a question may be in the call's arguments, and outlasts a restart", async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(600, () => state.spawn().ask("", { message: "Which port?" }));
      writeLock(state, { startedAt: Date.now() - 300_000 });
      await assertUnfinished(state, child, { needs: "answer", question: "Which port?" });
    });

    test("a closed run names its children that are still at work", async (t) => {
      const state = scratch(t, layout);
      const session = state.session();
      const [working, done] = [state.spawn({ announce: true }), state.spawn()];
      done.finish();
      assertFields(await check(state, session.finish("Hold on.")), { ...ok("Hold on."), pending_children: [working.key] });
      working.finish();
      assertFields(await check(state, session), { pending_children: undefined });
    });

    test("a hung model, a long command and a loop of failing calls look different", async (t) => {
      const state = scratch(t, layout);
      const [hung, busy, looping] = state.ago(120, () => [state.spawn().useTool(), state.spawn().useTool(), state.spawn()]);
      busy.writeReply([{ type: "toolCall", name: "exec", arguments: {} }], { stopReason: "toolUse" });
      for (let n = 0; n < 4; n++) looping.useTool("Again.", { name: "edit", isError: true });
      assertFields(await check(state, hung), { activity: undefined, tool_calls: 1, hint: /still at work/ });
      assertFields(await check(state, busy), { activity: "exec", tool_calls: 2, hint: /still at work/ });
      assertFields(await check(state, looping), { tool_calls: 4, hint: /same failing call of edit 4 times/ });
      assertFields(await woken(wait(state, hung, { maxIdleSeconds: 60 })), { status: "running", woke_for: "idle" });
      assertFields(await woken(wait(state, looping, { maxIdleSeconds: 0.5 })), { woke_for: "idle" });
    });
  });
}

for (const layout of since("2026.8")) {
  describe(layout, { concurrency: true }, () => {
    test("a collector has the host's final word, and its value", async (t) => {
      const state = scratch(t, layout);
      const judged = (collectorCompletion, end = (child) => child.finish("Submitted.")) => {
        const child = end(state.spawn({ record: { collect: true } }));
        child.writeRecord({ collectorCompletion });
        return check(state, child);
      };
      const structured = { verdict: "ship-it", scores: [1, null] };
      const valid = { ...ok(JSON.stringify(structured)), structured };
      assertFields(await judged({ status: "done", structured }), valid);
      assertFields(await judged({ status: "done", structured }, (child) => child.fail("completed")), { ...valid, error: undefined });
      assertFields(await judged({ status: "failed", schemaError: "not called" }), { outcome: "failed", error: "not called", result: null });
      assertFields(await judged({ status: "killed" }), { outcome: "cancelled" });
    });

    test("a run needs an approval while one is pending for its session", async (t) => {
      const state = scratch(t, layout);
      const [child, other] = [state.spawn(), state.spawn()];
      const approval = (status, seconds = 600) => {
        const row = { approval_id: "a", status, source_session_key: child.key, expires_at_ms: Date.now() + seconds * 1000 };
        state.database.put(["operator_approvals", row]);
      };
      const { report } = await begin(state, child, { attention: true });
      approval("pending");
      assertFields(await woken(report), { status: "running", needs: "approval", woke_for: "approval" });
      assertFields(await check(state, other), { needs: undefined });
      for (const over of [["allowed"], ["pending", -1]]) {
        approval(...over);
        assertFields(await check(state, child), { needs: undefined });
      }
    });

    test("a message that steers a run is part of it", async (t) => {
      const state = scratch(t, layout);
      for (const marked of [true, false]) {
        const session = state.session(`agent:main:steered-${marked}`).useTool();
        const [runId, steerId] = [session.currentRunId, randomUUID()];
        session.writePrompt("Also this.", { idempotencyKey: `${steerId}:user`, __openclaw: marked ? { steerTargetRunId: runId } : {} });
        await assertUnfinished(state, runId);
        session.finish("Both.");
        for (const target of [runId, steerId]) assertFields(await check(state, target), { ...ok("Both."), run_id: runId });
      }
    });
  });
}

describe("after 2026.9.6", () => {
  test("a graceful restart interrupts a session, and its resume is the same run", async (t) => {
    const state = scratch(t, "later");
    const session = state.ago(600, () => state.session().useTool());
    const runId = session.currentRunId;
    state.ago(500, () => session.writeSessionEnd("killed", { resumeAfterRestart: { reason: "restart" }, abortedLastRun: true }));
    await assertUnfinished(state, session);
    session.entry.resumeAfterRestart = undefined;
    session.start("Go on.", internal("restart")).finish("Resumed.");
    for (const target of [session.key, runId]) assertFields(await check(state, target), { ...ok("Resumed."), run_id: runId });
  });

  test("the registry's notice is the question", async (t) => {
    const state = scratch(t, "later");
    const child = state.spawn().ask("");
    child.writeRecord({ requesterSettleWake: { pauseNotice: { acknowledgment: "Which region?" } } });
    await assertUnfinished(state, child, { needs: "answer", question: "Which region?" });
  });
});

test("Codex's own child is known by its task row alone", async (t) => {
  const state = scratch(t);
  const parent = state.session().key;
  const row = { task_id: "t", runtime: "subagent", task_kind: "codex-native", run_id: "codex-thread:7", requester_session_key: parent, owner_key: parent };
  state.saveTask({ ...row, label: "builder", status: "running", created_at: state.now() });
  assert.deepEqual((await listSessions({ stateDir: state.dir, parent })).map(({ phase }) => phase), ["running"]);
  state.saveTask({ ...row, status: "succeeded", created_at: Date.now() - 60_000, ended_at: Date.now(), terminal_summary: "Built." });
  assertFields(await check(state, row.run_id), { ...ok("Built."), parent });
});
