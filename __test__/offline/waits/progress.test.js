import assert from "node:assert/strict";
import { test } from "node:test";
import { waitSessions } from "../../../index.js";
import { aLookLater, assertFields, begin, check, ok, scratch, until, wait, woken } from "../../support/harness.js";
import { runScript } from "../../support/processes.js";
import { LAYOUTS } from "../../support/state.js";

for (const layout of LAYOUTS) {
  test(`${layout}: onProgress follows the phase and the latest text`, async (t) => {
    const state = scratch(t, layout);
    const child = state.queue();
    const { report, sees } = await begin(state, child);
    await sees({ status: "running", session_key: child.key, phase: "queued" });
    child.start();
    await sees({ phase: "running" });
    child.useTool("Reading the tests.");
    await sees({ last_message: "Reading the tests.", message_count: 3 });
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });

  test(`${layout}: a timeout tells how the child is doing, and what to do`, async (t) => {
    const state = scratch(t, layout);
    const child = state.ago(120, () => state.spawn({ label: "builder" }).useTool("Running the tests."));
    const report = await wait(state, child, { timeoutSeconds: 0.3 });
    const expected = {
      status: "timeout",
      timeout_seconds: 0.3,
      last_closed: false,
      phase: "running",
      last_message: "Running the tests.",
    };
    assertFields(report, { ...expected, run_id: child.runId, label: "builder", hint: /again.*spawn|spawn.*again/is });
    assert.equal(Math.floor(report.idle_seconds / 30 + 0.1), 4);
    assert.equal(Math.round((Date.now() - Date.parse(report.last_used_at)) / 60_000), 2);
    assert.ok(report.waited_seconds >= 0.3, `waited ${report.waited_seconds} s`);
  });

  test(`${layout}: an ACP child's latest text comes from its record`, async (t) => {
    const state = scratch(t, layout);
    const child = state.spawnAcp();
    const { report, sees } = await begin(state, child);
    child.narrate("Editing the parser.");
    await sees({ last_message: "Editing the parser." });
    child.fail();
    await report;
  });
}

test("the latest text is only a start, and never thinking or tool output", async (t) => {
  const state = scratch(t);
  const child = state.spawn().useTool("🙂".repeat(50_000), { output: "tool output" });
  child.writeReply([{ type: "thinking", thinking: "private thought" }], { stopReason: "toolUse" });
  assertFields(await check(state, child), { last_message: /^(🙂){20,1000}(…|\.\.\.)?$/u });
});

test("other sessions' writes and the passing of time are no progress", async (t) => {
  const state = scratch(t);
  const child = state.spawn();
  const { report, progress } = await begin(state, child, { pollInterval: 0.05, timeoutSeconds: 1.5 });
  state.spawn().useTool().finish();
  await report;
  assert.equal(progress.length, 1);
});

test("no progress comes after the wait has ended", async (t) => {
  const state = scratch(t);
  const child = state.spawn();
  const controller = new AbortController();
  const { report, progress } = await begin(state, child, { signal: controller.signal });
  child.useTool();
  controller.abort();
  await assert.rejects(report);
  const count = progress.length;
  child.useTool("Later.");
  await aLookLater(state);
  assert.equal(progress.length, count);
});

test("a group reports each child as it changes", async (t) => {
  const state = scratch(t);
  const children = [state.spawn(), state.spawn()];
  const latest = new Map();
  const group = waitSessions(
    children.map(({ key }) => key),
    { ...state.options, timeoutSeconds: 30, onProgress: (report) => latest.set(report.session_key, report) },
  );
  await until("both are reported", () => latest.size === 2);
  children[0].finish();
  await until("the first is reported closed", () => latest.get(children[0].key).status === "closed");
  children[1].finish();
  assertFields(await woken(group), { status: "closed" });
});

test("an onProgress that throws doesn't bring the process down", async (t) => {
  const state = scratch(t);
  const source = `
    const onProgress = () => { throw new Error("a bug in the caller"); };
    await api.waitSession(input.key, { ...input.options, timeoutSeconds: 0.3, onProgress }).then(print, print);`;
  const [answer] = await runScript(source, { key: state.spawn().key, options: state.options });
  assert.match(answer.status ?? answer.message, /^(timeout|a bug in the caller)$/);
});
