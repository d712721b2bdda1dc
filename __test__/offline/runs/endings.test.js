// Every ending and phase, in every layout.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertFields, assertUnfinished, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

const LONG = `START ${"é漢🙂 0123456789\n".repeat(10_000)}END`;
const bad = (outcome, fields) => ({ status: "closed", outcome, result: null, ...fields });
const SILENT = { ...ok(null), silent: true };

const thinking = { type: "thinking", thinking: "private thought" };
const retried = (child) => {
  child.writeReply([], { stopReason: "error", errorMessage: "500 overloaded" });
  child.finish("Second try.");
};

const NATIVE = {
  "an answer": [
    (child) => child.finish("Built."),
    { ...ok("Built."), silent: undefined, result_partial: undefined, error: undefined },
  ],
  "an answer after a tool call": [(child) => child.useTool().finish("Built."), ok("Built.")],
  "an answer beside thinking": [(child) => child.finish([thinking, { type: "text", text: "Built." }]), ok("Built.")],
  "an answer of 200 KB": [
    (child) => child.finish(LONG),
    { ...ok(LONG), result_partial: undefined, next_offset: undefined },
  ],
  "an answer that mentions NO_REPLY": [
    (child) => child.finish("I never say NO_REPLY here."),
    ok("I never say NO_REPLY here."),
  ],
  "a provider error and a good retry": [retried, ok("Second try.")],
  "NO_REPLY after narration": [(child) => child.useTool().finish("NO_REPLY"), SILENT],
  ANNOUNCE_SKIP: [(child) => child.finish("ANNOUNCE_SKIP"), SILENT],
  "a provider error": [
    (child) => child.useTool().fail("400 bad schema"),
    bad("failed", { error: /400 bad schema/, last_message: "Let me look first." }),
  ],
  "a run timeout": [(child) => child.useTool().timeOut(), bad("timed_out")],
  "a cancel": [(child) => child.useTool().cancel(), bad("cancelled")],
};

const ACP = {
  "an answer": [(child) => child.narrate().finish("It is 42."), ok("It is 42.")],
  "an answer longer than acpx keeps": [(child) => child.finish(LONG), { ...ok(LONG), result_partial: undefined }],
  "an error": [
    (child) => child.narrate().fail("quota exceeded"),
    bad("failed", { error: /quota exceeded/, last_message: /^Let me look/ }),
  ],
  "a cancel": [(child) => child.narrate().cancel(), bad("cancelled")],
};

for (const layout of LAYOUTS) {
  describe(layout, { concurrency: true }, () => {
    for (const [kind, spawn, endings] of [
      ["native", "spawn", NATIVE],
      ["ACP", "spawnAcp", ACP],
    ]) {
      for (const [name, [end, expected]] of Object.entries(endings)) {
        test(`${kind} child ends with ${name}`, async (t) => {
          const state = scratch(t, layout);
          const child = state[spawn]();
          const { report } = await begin(state, child);
          end(child);
          assertFields(await woken(report), { session_key: child.key, ...expected });
          assertFields(await check(state, child.runId), { session_key: child.key, ...expected });
        });
      }
    }

    test("a child that only called tools has no result", async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(60, () => state.spawn().useTool("").finish(null));
      assertFields(await check(state, child), { ...ok(null), silent: undefined });
    });

    test("an ACP child that said nothing has no result", async (t) => {
      const state = scratch(t, layout);
      assertFields(
        await check(
          state,
          state.ago(60, () => state.spawnAcp().finish(null)),
        ),
        ok(null),
      );
    });

    test("a persistent ACP child is closed when its turn ends, though its record stays open", async (t) => {
      const state = scratch(t, layout);
      const child = state.spawnAcp({ persistent: true });
      const { report } = await begin(state, child);
      child.finish("It is 42.");
      assertFields(await woken(report), ok("It is 42."));
    });

    test("an ACP child stored with the requester's agent", async (t) => {
      const state = scratch(t, layout);
      assertFields(await check(state, state.spawnAcp({ agent: "main" }).finish("It is 42.")), ok("It is 42."));
    });

    test("an ordinary session ends in each way", async (t) => {
      const state = scratch(t, layout);
      const endings = {
        finish: ok("Hello."),
        fail: bad("failed", { error: /Hello/ }),
        timeOut: bad("timed_out"),
        cancel: bad("cancelled"),
      };
      for (const [end, expected] of Object.entries(endings)) {
        const session = state.session(`agent:main:slack:channel:${end.toLowerCase()}`);
        const { report } = await begin(state, session);
        session[end]("Hello.");
        assertFields(await woken(report), expected);
      }
    });

    test("a child is queued, then running", async (t) => {
      const state = scratch(t, layout);
      const child = state.queue();
      await assertUnfinished(state, child, { phase: "queued", message_count: 0 });
      child.start();
      await assertUnfinished(state, child, { phase: "running", message_count: 1 });
    });

    test("a yielded child is paused, and its first run id gives the text after the resume", async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(600, () => state.spawn());
      const worker = state.ago(590, () => state.spawn({ parent: child.key, announce: true }));
      state.ago(580, () => child.pause());
      await assertUnfinished(state, child, { phase: "paused" });
      const { report, sees } = await begin(state, child.runId);
      worker.finish("Worker's text.");
      child.resume();
      worker.deliver();
      await sees({ phase: "running" });
      child.finish("Orchestrated.");
      assertFields(await woken(report), ok("Orchestrated."));
    });

    test("a key means the follow-up once there is one", async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(60, () => state.spawn().finish("First.")).followUp();
      await assertUnfinished(state, child, { phase: "running" });
      const { report } = await begin(state, child);
      child.finish("Second.");
      assertFields(await woken(report), ok("Second."));
    });

    test("a follow-up that fails or has no text doesn't inherit the first answer", async (t) => {
      const state = scratch(t, layout);
      const followed = (end) => state.ago(60, () => end(state.spawn().finish("First.").followUp()));
      assertFields(
        await check(
          state,
          followed((child) => child.fail("400 no")),
        ),
        bad("failed", { error: /400 no/ }),
      );
      assertFields(
        await check(
          state,
          followed((child) => child.useTool("").finish(null)),
        ),
        ok(null),
      );
      assertFields(
        await check(
          state,
          followed((child) => child.finish("NO_REPLY")),
        ),
        SILENT,
      );
    });

    test("a silent second turn doesn't inherit the first turn's answer", async (t) => {
      const state = scratch(t, layout);
      assertFields(await check(state, state.session().finish("First.").start().finish("NO_REPLY")), SILENT);
    });

    test("a wait gets the whole answer of a child that is deleted as it ends", async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn({ record: { cleanup: "delete" } });
      const { report } = await begin(state, child);
      child.finish(LONG).remove();
      assertFields(await woken(report), { status: "closed", result: LONG });
    });

    test("a closed report carries its receipts", async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(90, () => state.spawn({ label: "builder", cwd: "/repo" }));
      state.ago(60, () => child.useTool().finish("Built."));
      const report = await wait(state, child);
      assertFields(report, {
        run_id: child.runId,
        label: "builder",
        cwd: "/repo",
        pid: null,
        message_count: 4,
        phase: undefined,
      });
      assert.equal(Date.parse(report.closed_at), child.endedAt);
      assert.equal(Math.round(report.duration_ms / 10_000), 3);
      assert.ok(report.file.startsWith(state.dir), report.file);
      assert.ok(Object.values(report.usage).includes(100), JSON.stringify(report.usage));
    });
  });
}

describe("what only some releases do", () => {
  test("a collector is queued by the registry's word", async (t) => {
    const state = scratch(t, "2026.9.6");
    const child = state.queue({ record: { collect: true, execution: { status: "queued" } } });
    await assertUnfinished(state, child, { phase: "queued" });
    child.writeRecord({ execution: { status: "running", startedAt: state.now() } });
    assertFields(await check(state, child.start().finish("Collected.")), ok("Collected."));
  });

  test("2026.9.6 keeps a record under parentCompletion", async (t) => {
    const state = scratch(t, "2026.9.6");
    const child = state.spawn({ record: { completionTarget: "parent" } }).pause();
    await assertUnfinished(state, child, { phase: "paused" });
    assertFields(await check(state, child.resume().finish("Built.")), ok("Built."));
  });

  for (const layout of ["2026.9.6", "later"]) {
    test(`in ${layout} a run id still means its own run after a follow-up`, async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(60, () => state.spawn().finish("First.")).followUp();
      assertFields(await check(state, child.runId), ok("First."));
      child.finish("Second.");
      assertFields(await check(state, child.runId), ok("First."));
    });
  }

  test("2026.5 leaves the task failed although a fallback model answered", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn();
    child.writeTaskEnd("failed", { error: "500 overloaded" });
    child.endedAt = undefined;
    await assertUnfinished(state, child);
    retried(child);
    assertFields(await check(state, child), ok("Second try."));
  });

  test("2026.5 appends narration as a final message after a timeout", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn().useTool().timeOut();
    child.writeReply("Let me look first.");
    assertFields(await check(state, child), bad("timed_out"));
  });

  test("a task that the host's wording test calls blocked is still a success", async (t) => {
    const state = scratch(t, "2026.9.6");
    const child = state.spawnAcp().finish("Let me look... it is 42.");
    state.saveTask({ ...child.tasks[0], terminal_outcome: "blocked" });
    assertFields(await check(state, child), ok("Let me look... it is 42."));
  });

  for (const layout of LAYOUTS) {
    test(`in ${layout} a deleted child's answer is whole or marked partial`, async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(60, () => state.spawn().finish(LONG).remove());
      // With no task row, only the key leads to the archive.
      const report = await check(state, state.since("later") ? child.key : child.runId);
      if (state.since("2026.8") || !report.result_partial) assertFields(report, ok(LONG));
      else assertFields(report, { ...ok(/^START é漢🙂/), result_partial: true });
    });
  }

  test("with the transcript gone cold, the registry's cut copy is marked partial", async (t) => {
    const state = scratch(t, "later");
    const [short, long] = state.ago(60, () => [state.spawn().finish("Built."), state.spawn().finish(LONG)]);
    state.sessionsOf("main").store.exec("UPDATE transcript_events SET event_json = NULL, event_zstd = NULL");
    assertFields(await check(state, short), { ...ok("Built."), result_partial: undefined });
    assertFields(await check(state, long), { ...ok(/^START é漢🙂/), result_partial: true });
  });

  test("a frozen task row outvotes nothing", async (t) => {
    const state = scratch(t, "later");
    const child = state.spawn().finish("Built.");
    state.database.put(["task_runs", { ...child.tasks[0], status: "running", ended_at: null }]);
    assertFields(await check(state, child), ok("Built."));
  });

  test("a session that a restart interrupted has not succeeded", async (t) => {
    const state = scratch(t, "later");
    const session = state.ago(60, () => state.session());
    state.ago(50, () => session.writeSessionEnd("interrupted"));
    assertFields(await check(state, session), bad(/^(failed|lost)$/));
  });
});
