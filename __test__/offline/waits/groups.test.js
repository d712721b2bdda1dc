import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { listSessions, waitSessions } from "../../../index.js";
import { PATIENCE_SECONDS, aLookLater, assertFields, ok, scratch, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

const keyOf = (target) => target.key ?? target;
const waitAll = (state, targets, options) =>
  waitSessions(targets.map(keyOf), { ...state.options, timeoutSeconds: PATIENCE_SECONDS, ...options });
const endsOf = (group) => group.sessions.map((report) => report.outcome ?? report.status);
const BRIEFLY = { timeoutSeconds: 0.2 };

describe("a group", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    test(`of ${layout} closes with its last child, and keeps the order asked for`, async (t) => {
      const state = scratch(t, layout);
      const children = [state.spawn(), state.spawnAcp(), state.session("agent:ops:main")];
      const group = waitAll(state, children);
      for (const n of [2, 0, 1]) {
        await aLookLater(state);
        children[n].finish(`Answer ${n}.`);
      }
      const { status, sessions, pending } = await woken(group);
      assert.deepEqual([status, pending], ["closed", []]);
      assert.deepEqual(
        sessions.map((report) => [report.session_key, report.result]),
        children.map(({ key }, n) => [key, `Answer ${n}.`]),
      );
    });
  }

  test("with one child ok, one failed and one that never ends", async (t) => {
    const state = scratch(t);
    const children = [state.spawn().finish("Built."), state.spawn().fail(), state.spawn()];
    const pending = [children[2].key];
    for (const options of [{ minFinished: 1 }, { minFinished: 2 }, { failFast: true }]) {
      assertFields(await woken(waitAll(state, children, options)), { status: "closed", pending });
    }
    const all = await waitAll(state, children, BRIEFLY);
    assertFields(all, { status: "timeout", pending });
    assertFields(all.sessions[0], ok("Built."));
    assertFields(all.sessions[1], { outcome: "failed" });
    assertFields(all.sessions[2], { status: /^(timeout|running)$/, phase: "running" });
  });

  test("returns at minFinished and no sooner", async (t) => {
    const state = scratch(t);
    const children = [state.spawn(), state.spawn().finish(), state.spawn()];
    assertFields(await waitAll(state, children, { minFinished: 2, ...BRIEFLY }), { status: "timeout" });
    const group = waitAll(state, children, { minFinished: 2 });
    await aLookLater(state);
    children[2].finish();
    assertFields(await woken(group), { status: "closed", pending: [children[0].key] });
  });

  for (const end of ["fail", "timeOut", "cancel"]) {
    test(`with failFast returns when a child does ${end}`, async (t) => {
      const state = scratch(t);
      const children = [state.spawn(), state.spawn()];
      const group = waitAll(state, children, { failFast: true });
      await aLookLater(state);
      children[1][end]();
      assertFields(await woken(group), { status: "closed", pending: [children[0].key] });
    });
  }

  test("with failFast goes on after a success or an unknown outcome", async (t) => {
    const state = scratch(t);
    const children = [state.spawn().finish(), state.record().prompt().say("Built.").close(), state.spawn()];
    assertFields(await waitAll(state, children, { failFast: true, ...BRIEFLY }), {
      status: "timeout",
      pending: [children[2].key],
    });
  });

  test("is not spoiled by a target that is missing or ambiguous", async (t) => {
    const state = scratch(t);
    for (const parent of ["agent:main:a", "agent:main:b"]) state.spawn({ label: "twin", parent });
    const group = await waitAll(state, ["nobody", state.spawn().finish(), "twin"], BRIEFLY);
    assertFields(group, { status: "closed", pending: [] });
    assert.deepEqual(endsOf(group), ["not_found", "ok", "ambiguous"]);
  });

  test("counts such a target for failFast, and not for minFinished", async (t) => {
    const state = scratch(t);
    const targets = ["nobody", state.spawn()];
    assertFields(await waitAll(state, targets, { failFast: true, ...BRIEFLY }), {
      status: "closed",
      pending: [targets[1].key],
    });
    assertFields(await waitAll(state, targets, { minFinished: 1, ...BRIEFLY }), {
      status: "timeout",
      pending: [targets[1].key],
    });
  });

  test("that ends early doesn't call a fragment not found while it waits for a better match", async (t) => {
    const state = scratch(t);
    const targets = [state.spawn().finish(), "nightly"];
    const { key } = state.session("agent:main:nightly-build");
    const group = await waitAll(state, targets, { minFinished: 1 });
    assertFields(group, { status: "closed", pending: [key] });
  });

  test("that ends early calls a target that it is still looking for pending", async (t) => {
    const state = scratch(t);
    const group = await woken(waitAll(state, [state.spawn().finish(), "not-yet"], { minFinished: 1 }));
    assertFields(group, { status: "closed", pending: ["not-yet"] });
  });

  test("doesn't count one child twice under two names", async (t) => {
    const state = scratch(t);
    const [done, running] = [state.spawn({ label: "builder" }).finish(), state.spawn()];
    const group = await waitAll(state, [done, "builder", running], { minFinished: 2, ...BRIEFLY });
    assertFields(group, { status: "timeout", pending: [running.key] });
  });

  test("reports an unreadable target in its place, and rejects if all are", async (t) => {
    const state = scratch(t);
    const damaged = state.record().prompt();
    writeFileSync(damaged.path, "{ torn");
    const group = await waitAll(state, [damaged, state.spawn().finish("Built.")], BRIEFLY);
    assertFields(group.sessions[0], {
      status: "error",
      session_key: damaged.key,
      code: "STATE_UNREADABLE",
      error: /\.json/,
    });
    assertFields(group.sessions[1], ok("Built."));
    await assert.rejects(waitAll(state, [damaged], BRIEFLY), { code: "STATE_UNREADABLE" });
  });

  test("keeps a child's result although the child is deleted before the rest end", async (t) => {
    const state = scratch(t, "later");
    const children = [state.spawn(), state.spawn()];
    const group = waitAll(state, children);
    children[0].finish("First.");
    await aLookLater(state);
    children[0].remove();
    await aLookLater(state);
    children[1].finish("Second.");
    assert.deepEqual(
      (await woken(group)).sessions.map(({ result }) => result),
      ["First.", "Second."],
    );
  });

  test("of none is closed", async (t) => {
    assertFields(await waitAll(scratch(t), []), { status: "closed", sessions: [], pending: [] });
  });

  test("can be aborted", async (t) => {
    const state = scratch(t);
    await assert.rejects(waitAll(state, [state.spawn(), state.spawn()], { signal: AbortSignal.timeout(50) }), {
      name: "TimeoutError",
    });
  });
});

describe("listSessions", () => {
  for (const layout of LAYOUTS) {
    test(`lists ${layout} newest first, without result text`, async (t) => {
      const state = scratch(t, layout);
      const list = async (options) =>
        (await listSessions({ stateDir: state.dir, ...options })).map((report) => report.session_key);
      const oldest = state.ago(300, () => state.spawn({ label: "builder" }).finish("A secret answer."));
      const acp = state.ago(200, () => state.spawnAcp());
      const grandchild = state.ago(100, () => state.spawn({ parent: oldest.key }));
      const newest = state.spawn().fail();
      assert.deepEqual(await list(), [newest, grandchild, acp, oldest].map(keyOf));
      assert.deepEqual(await list({ active: true }), [grandchild, acp].map(keyOf));
      assert.deepEqual(await list({ parent: "agent:main:main" }), [newest, acp, oldest].map(keyOf));
      assert.deepEqual(await list({ parent: "agent:main:main", active: true }), [acp.key]);
      assert.deepEqual(await list({ parent: "agent:main:childless" }), []);
      const reports = await listSessions({ stateDir: state.dir });
      assertFields(reports.at(-1), { status: "closed", outcome: "ok", label: "builder", run_id: oldest.runId });
      assert.doesNotMatch(JSON.stringify(reports), /A secret answer/);
    });
  }

  test("an empty folder has no sessions", async (t) => {
    assert.deepEqual(await listSessions({ stateDir: scratch(t).dir }), []);
  });
});
