// A tool call with no target means the children that the caller has not heard the end of.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memory } from "../../../js/loop/memory.js";
import { aLookLater, assertFields, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";
import { LAYOUTS } from "../../support/state.js";

const keysOf = (group) => group.sessions.map((report) => report.session_key);

/** A controller whose tool calls land in its transcript, and whose gateway then forgets them, as at a restart. */
function controllerIn(state) {
  const session = state.ago(3 * 86_400, () => state.session());
  const tools = toolsFor(state, session.key);
  const recorded = (name) => async (args) => {
    const { content, details } = await tools.call(name, args);
    session.useTool("", { name, output: content[0].text, details });
    memory().sessions.delete(session.key);
    return JSON.parse(content[0].text);
  };
  return { session, wait: recorded("sessions_wait"), check: recorded("sessions_check") };
}

for (const layout of LAYOUTS) {
  describe(layout, { concurrency: true }, () => {
    test("one call collects eight children, and the next only a ninth that ended in between", async (t) => {
      const state = scratch(t, layout);
      const controller = controllerIn(state);
      const children = Array.from({ length: 8 }, (_, n) => (n % 2 ? state.spawnAcp() : state.spawn()));
      const group = controller.wait({ timeout_seconds: 30 });
      await aLookLater(state);
      children.forEach((child, n) => child.finish(`Answer ${n}.`));
      assert.deepEqual(
        (await woken(group)).sessions.map(({ result }) => result),
        children.map((_, n) => `Answer ${n}.`),
      );
      const ninth = state.spawn().finish("Ninth.");
      assert.deepEqual(keysOf(await controller.wait()), [ninth.key]);
      assertFields(await controller.wait(), { status: "closed", sessions: [], pending: [], hint: /child/ });
    });

    test("announced, day-old and other sessions' children are left out", async (t) => {
      const state = scratch(t, layout);
      const stillRunning = state.ago(2 * 86_400, () => state.spawn());
      state.ago(25 * 3600, () => state.spawn().finish());
      const recent = state.ago(23 * 3600, () => state.spawn().finish());
      state.spawn({ announce: true }).finish().deliver();
      const undelivered = state.spawn({ announce: true }).fail();
      state.spawn({ parent: "agent:main:other" });
      state.spawn({ parent: stillRunning.key });
      assert.deepEqual(keysOf(await controllerIn(state).wait({ timeout_seconds: 0 })), [
        stillRunning.key,
        recent.key,
        undelivered.key,
      ]);
    });

    test("a child that was reported unfinished comes again, and one reported closed doesn't", async (t) => {
      const state = scratch(t, layout);
      const controller = controllerIn(state);
      const [quick, slow] = [state.spawn().finish(), state.spawn()];
      assert.deepEqual(keysOf(await controller.wait({ timeout_seconds: 0 })), [quick.key, slow.key]);
      slow.finish();
      assert.deepEqual(keysOf(await controller.wait()), [slow.key]);
    });

    test("a child that was heard comes again after a follow-up", async (t) => {
      const state = scratch(t, layout);
      const controller = controllerIn(state);
      const child = state.ago(60, () => state.spawn().finish("First."));
      await controller.wait({ session_key: child.key });
      await aLookLater(state);
      child.followUp().finish("Second.");
      assert.deepEqual(
        (await controller.wait()).sessions.map(({ result }) => result),
        ["Second."],
      );
    });

    test("a check lists the children without their answers, which a wait then still gives", async (t) => {
      const state = scratch(t, layout);
      const controller = controllerIn(state);
      const [done, running] = [state.spawn().finish("The answer."), state.spawn()];
      const listing = await controller.check();
      assertFields(listing, { status: "running", pending: [running.key] });
      assert.deepEqual(keysOf(listing).sort(), [done.key, running.key].sort());
      assert.doesNotMatch(JSON.stringify(listing), /The answer/);
      assertFields((await controller.wait({ timeout_seconds: 0 })).sessions[0], ok("The answer."));
    });

    test("a reused label means the only unfinished child, or else the newest", async (t) => {
      const state = scratch(t, layout);
      const tools = toolsFor(state);
      const [first, second, third] = [300, 200, 100].map((seconds) =>
        state.ago(seconds, () => state.spawn({ label: "builder" })),
      );
      third.finish("Third.");
      assertFields(await tools.check({ session_key: "builder" }), { status: "ambiguous" });
      second.finish("Second.");
      assertFields(await tools.check({ session_key: "builder" }), { status: "running", session_key: first.key });
      first.finish("First.");
      assertFields(await tools.check({ session_key: "builder" }), ok("Third."));
    });
  });
}

test("an answer that did not fit is still news after a restart", async (t) => {
  const state = scratch(t);
  const controller = controllerIn(state);
  const keys = state.fill(2, () => state.spawn().finish("x".repeat(10_000))).map(({ key }) => key);
  assertFields((await controller.wait()).sessions[1], { unread: true });
  assert.deepEqual(keysOf(await controller.wait()), keys.slice(1));
});

test("a child's key in some other tool's output is not a report", async (t) => {
  const state = scratch(t);
  const controller = controllerIn(state);
  const child = state.spawn().finish();
  controller.session.useTool("", {
    name: "read",
    output: JSON.stringify({ status: "closed", session_key: child.key, run_id: child.runId }),
  });
  assert.deepEqual(keysOf(await controller.wait()), [child.key]);
});

test("a sibling's report quoted in a child's answer is not a report", async (t) => {
  const state = scratch(t);
  const controller = controllerIn(state);
  const quoted = state.spawn().finish();
  await controller.wait({ session_key: state.spawn().finish(JSON.stringify(await check(state, quoted))).key });
  assert.deepEqual(keysOf(await controller.wait()), [quoted.key]);
});

test("of more than 50 children a call takes the oldest and says so, and the next takes the rest", async (t) => {
  const state = scratch(t);
  const controller = controllerIn(state);
  const keys = state.fill(60, () => state.spawn().finish()).map(({ key }) => key);
  const first = await controller.wait();
  assert.deepEqual(keysOf(first), keys.slice(0, 50));
  assert.match(first.hint, /50/);
  assert.deepEqual(keysOf(await controller.wait()), keys.slice(50));
});

test("a child whose announce failed gives two waits at once and a later check the same report", async (t) => {
  const state = scratch(t);
  const child = state.spawn({ announce: true }).finish("Built.");
  child.writeRecord({ delivery: { status: "failed", lastError: "the parent did not wake" } });
  const reports = [...(await Promise.all([wait(state, child), wait(state, child)])), await check(state, child)];
  for (const report of reports)
    assertFields(report, { ...ok("Built."), closed_at: reports[0].closed_at, run_id: child.runId });
});
