// Everything that takes real time to run out. The tests are idle, so they run side by side.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { startGateway } from "../../support/gateway.js";
import { assertFields, begin, ok, scratch, wait } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";
import { connect } from "../../support/mcp.js";

/** Resolves with the value or the error of `work`, if it took between `least` and `most` seconds. */
async function takes(least, most, work) {
  const began = performance.now();
  const answer = await work().catch((error) => error);
  const seconds = (performance.now() - began) / 1000;
  assert.ok(
    seconds >= least && seconds <= most,
    `took ${seconds} s, not ${least} to ${most}: ${answer.message ?? JSON.stringify(answer)}`,
  );
  return answer;
}

const LONG = { timeoutSeconds: 55 };

describe("deadlines", { concurrency: true }, () => {
  test("a timeout is kept while the state never rests", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    const work = setInterval(() => child.useTool(), 5);
    const report = await takes(1, 8, () => wait(state, child, { timeoutSeconds: 1 })).finally(() =>
      clearInterval(work),
    );
    assertFields(report, { status: "timeout" });
  });

  test("an unknown target gets 5 s to appear", async (t) => {
    assertFields(await takes(4.9, 15, () => wait(scratch(t), "nobody", LONG)), { status: "not_found" });
  });

  test("with after, it gets the whole timeout", async (t) => {
    const report = await takes(7, 20, () => wait(scratch(t), "agent:main:next", { after: "now", timeoutSeconds: 7 }));
    assertFields(report, { status: /^(timeout|not_found)$/ });
  });

  test("an unreadable store gets 5 s to mend", async (t) => {
    const state = scratch(t);
    const record = state.record().prompt();
    writeFileSync(record.path, "{ torn");
    assertFields(await takes(4.9, 15, () => wait(state, record, LONG)), { code: "STATE_UNREADABLE" });
  });

  for (const layout of ["2026.5", "2026.9.6", "later"]) {
    test(`a killed gateway of ${layout} gets 20 s to restart, though no file changes`, async (t) => {
      const state = scratch(t, layout);
      const gateway = startGateway(state);
      const { report } = await begin(state, state.spawn(), LONG).finally(gateway.kill);
      assertFields(await takes(19, 30, () => report), { outcome: "lost" });
    });
  }

  test("an ACP child's text is waited for, but not for ever", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawnAcp();
    child.writeAgentEnd("succeeded", { answer: "x".repeat(9000) });
    child.writeHostEnd();
    assertFields(await takes(2, 30, () => wait(state, child, LONG)), { ...ok(/^x{7000}/), result_partial: true });
  });

  test("a sub-agent whose child is stuck in the queue is told within 30 s", async (t) => {
    const state = scratch(t);
    const caller = state.spawn();
    const args = { session_key: state.queue({ parent: caller.key }).key, ...LONG };
    const report = await takes(2, 33, () => toolsFor(state, caller.key).wait(args));
    assertFields(report, { status: "running", phase: "queued", woke_for: "queued" });
  });

  test("a top-level caller holds no slot, and waits on for a queued child", async (t) => {
    const state = scratch(t);
    const report = await takes(35, 50, () =>
      toolsFor(state).wait({ session_key: state.queue().key, timeout_seconds: 35 }),
    );
    assertFields(report, { status: "timeout", phase: "queued" });
  });

  test("a call that may run under Codex on 2026.5 returns before its 30 s, and the next gets the result", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn();
    const tools = toolsFor(state, undefined, {
      version: "2026.5.18",
      activeModel: { provider: "openai", modelId: "gpt-5.5" },
    });
    const args = { session_key: child.key, timeoutSeconds: 900 };
    const report = await takes(24, 30, () => tools.wait(args));
    assertFields(report, { status: "timeout", timeout_seconds: 900, hint: /again/ });
    assert.equal(Math.floor(report.waited_seconds / 5), 5);
    child.finish("Built.");
    assertFields(await tools.wait(args), ok("Built."));
  });

  test("an MCP call returns before a client's 60 s, and the next gets the result", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    const server = await connect(t, state);
    const args = { session_key: child.key, timeout_seconds: 900 };
    assertFields(await takes(49, 59, () => server.wait(args)), {
      status: "timeout",
      timeout_seconds: 900,
      hint: /again/,
    });
    child.finish("Built.");
    assertFields(await server.wait(args), ok("Built."));
  });
});
