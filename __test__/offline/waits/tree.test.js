// `tree` in waits, watches and lists, and the filters of a list.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { listSessions } from "../../../index.js";
import { aLookLater, assertFields, begin, check, scratch, wait, woken } from "../../support/harness.js";
import { cli } from "../../support/processes.js";
import { Session } from "../../support/session.js";
import { LAYOUTS } from "../../support/state.js";
import { announce, brief, watching } from "../../support/watching.js";

const ROOT = "agent:main:nightly";
const briefs = (group) => group.sessions.map(brief);

/** A night of the controller, whose builder has a tester. */
function night(state, root, end) {
  const builder = state.spawn({ parent: root.key, label: "builder" });
  end(state.spawn({ parent: builder.key, label: "tester" }));
  builder.finish("Built.");
  state.spawn({ parent: root.key, label: "docs" }).finish("Written.");
  return root.finish("Good night.");
}

function twoNights(t, layout) {
  const state = scratch(t, layout);
  const root = state.ago(26 * 3600, () => night(state, state.session(ROOT), (tester) => tester.fail("First night.")));
  state.ago(2 * 3600, () => night(state, root.start(), (tester) => tester.finish("Green.")));
  return { state, root };
}

describe("a wait on a tree", { concurrency: 4 }, () => {
  for (const layout of LAYOUTS) {
    test(`${layout}: gives the summary of a root that said "hold on"`, async (t) => {
      const state = scratch(t, layout);
      const root = state.session(ROOT);
      const child = state.spawn({ parent: ROOT, label: "builder", announce: true });
      root.finish("Hold on.");
      const { report } = await begin(state, ROOT, { tree: true });
      const watch = watching(t, state, [ROOT], { tree: true });
      await watch.follows(child);
      const late = state.spawn({ parent: child.key, label: "late" });
      await watch.follows(late);
      late.fail();
      await watch.sees(3);
      child.finish("Built.");
      await watch.sees(4);
      assertFields(await check(state, ROOT, { tree: true }), { status: "running", pending: [ROOT] });
      assertFields(await cli(state, ["wait", ROOT, "--tree", "--timeout", "0.1"]), { stderr: /yet to be told/ });
      announce(root, child);
      await watch.sees(5);
      // At its end, the host dates a turn's start back.
      root.entry.startedAt -= 1;
      root.finish("All done.");
      child.deliver();
      assert.deepEqual(briefs(await woken(report)), [`${ROOT} ok All done.`, "builder ok Built.", "late failed"]);
      const told = [`${ROOT} ok Hold on.`, "late running", "late failed", "builder ok Built.", `${ROOT} running`, `${ROOT} ok All done.`];
      assert.deepEqual(await woken(watch.done), told);
    });

    test(`${layout}: with after, last night's failure does not fail tonight`, async (t) => {
      const { state } = twoNights(t, layout);
      assertFields(await cli(state, ["wait", ROOT, "--tree"]), { code: 1, stderr: /First night/ });
      const tonight = await wait(state, ROOT, { tree: true, after: "8h" });
      assert.deepEqual(briefs(tonight), [`${ROOT} ok Good night.`, "builder ok Built.", "tester ok Green.", "docs ok Written."]);
    });
  }

  test("a silent turn for an announce does not replace the answer, and another request is not taken", async (t) => {
    const state = scratch(t);
    const after = new Date();
    const root = state.session(ROOT);
    const [first, second] = [1, 2].map(() => state.spawn({ parent: ROOT, announce: true }).finish());
    root.finish("Hold on.");
    assertFields(await cli(state, ["check", ROOT, "--tree"]), { code: 124 });
    announce(root, first).finish("All done.");
    announce(root, second);
    const waits = [await begin(state, ROOT, { tree: true }), await begin(state, ROOT, { tree: true, after })];
    root.finish("NO_REPLY");
    [first, second].forEach((child) => child.deliver());
    for (const { report } of waits) assertFields((await woken(report)).sessions[0], { result: "All done." });
    root.start().finish("Something else.");
    assertFields((await woken(wait(state, ROOT, { tree: true, after }))).sessions[0], { result: "All done." });
  });

  test("the turn that follows once all the children have been announced is waited for too", async (t) => {
    const state = scratch(t);
    const root = state.session(ROOT).finish("Hold on.");
    const child = state.spawn({ parent: ROOT, announce: true }).finish();
    announce(root, child).finish("One is done.");
    child.record.requesterSettleWake = { status: "pending" };
    child.deliver();
    const { report } = await begin(state, ROOT, { tree: true });
    assertFields(await check(state, ROOT, { tree: true }), { status: "running", pending: [ROOT] });
    announce(root, child).finish("All done.");
    child.writeRecord({ requesterSettleWake: undefined });
    assertFields((await woken(report)).sessions[0], { result: "All done." });
  });

  test("2026.5: an announce that is handed to the root's turn as it ends", async (t) => {
    const state = scratch(t, "2026.5");
    const root = state.session(ROOT);
    state.spawn({ parent: ROOT, announce: true }).finish().deliver();
    root.writeReply("Hold on.");
    root.writePrompt("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\n\n[Internal task completion event]\nsource: subagent");
    const { report } = await begin(state, ROOT, { tree: true, after: "1m" });
    root.finish("All done.");
    assertFields((await woken(report)).sessions[0], { result: "All done." });
  });

  test("a message in the root's queue is waited for", async (t) => {
    const state = scratch(t);
    const root = state.session(ROOT);
    const { report, sees } = await begin(state, ROOT, { tree: true });
    root.writeQueued("second");
    root.finish("First.");
    await sees({ phase: "queued" });
    root.newRun("second");
    state.batch(() => root.start().finish("Second."));
    assertFields((await woken(report)).sessions[0], { result: "Second." });
  });

  test("a follow-up to a grandchild that has long been idle is waited for", async (t) => {
    const state = scratch(t);
    const idle = state.ago(3600, () => state.spawn({ parent: state.spawn({ parent: ROOT }).finish().key }).finish());
    const root = state.session(ROOT);
    const { report, sees } = await begin(state, ROOT, { tree: true });
    await aLookLater(state);
    idle.followUp();
    await sees({ session_key: idle.key, status: "running" });
    root.finish();
    idle.finish("Again.");
    assertFields((await woken(report)).sessions[2], { result: "Again." });
  });

  test("two runs of one session both count", async (t) => {
    const state = scratch(t);
    const child = state.spawn().fail();
    child.followUp().finish();
    assertFields(await cli(state, ["watch", child.runId, child.currentRunId]), { code: 1, stdout: /failed.*\tok/s });
  });

  test("an announce that never came is not waited for", async (t) => {
    const state = scratch(t);
    state.ago(600, () => [state.session(ROOT).finish("Hold on."), state.spawn({ parent: ROOT, announce: true }).finish()]);
    assertFields(await woken(wait(state, ROOT, { tree: true })), { status: "closed" });
  });

  test("the root may be yet to come, and a grandchild's failure fails fast", async (t) => {
    const state = scratch(t);
    const report = wait(state, ROOT, { tree: true, after: "now", failFast: true });
    await aLookLater(state);
    state.session(ROOT);
    state.spawn({ parent: state.spawn({ parent: ROOT, label: "builder" }).key, label: "tester" }).fail();
    assert.deepEqual(briefs(await woken(report)), [`${ROOT} running`, "builder running", "tester failed"]);
  });

  test("a grandchild's question wakes it", async (t) => {
    const state = scratch(t);
    state.session(ROOT);
    const tester = state.spawn({ parent: state.spawn({ parent: ROOT }).key });
    const { report } = await begin(state, ROOT, { tree: true, attention: true });
    tester.ask("Which suite?");
    assertFields(await woken(report), { status: "running", woke_for: "question" });
  });

  test("--children-of leaves the root out", async (t) => {
    const { state, root } = twoNights(t);
    root.start();
    const { code, stdout } = await cli(state, ["wait", "--children-of", ROOT, "--tree", "--after", "8h", "--json"]);
    assert.deepEqual([code, briefs(JSON.parse(stdout))], [0, ["builder ok Built.", "tester ok Green.", "docs ok Written."]]);
  });

  test("a cron job's tree is that of its newest run", async (t) => {
    const state = scratch(t);
    const job = state.cronJob({ name: "digest" });
    state.ago(86_400, () => [job.start().finish("Old."), state.spawn({ parent: job.key }).fail()]);
    const run = job.start();
    state.spawn({ parent: job.key, label: "fetcher" }).finish("Fetched.");
    run.finish("Sent.");
    assert.deepEqual(briefs(await wait(state, "digest", { tree: true })), ["digest ok Sent.", "fetcher ok Fetched."]);
  });

  test("a circle of parents ends", async (t) => {
    const state = scratch(t);
    const keys = ["agent:main:a", "agent:main:b"];
    for (const [n, key] of keys.entries()) state.spawn({ key, parent: keys[1 - n] }).finish();
    assert.equal((await wait(state, keys[0], { tree: true })).sessions.length, 2);
    assert.equal((await listSessions({ stateDir: state.dir, parent: keys[0], tree: true })).length, 2);
  });
});

describe("a list", { concurrency: 4 }, () => {
  const list = async (state, options) => (await listSessions({ stateDir: state.dir, ...options })).map(brief);

  for (const layout of LAYOUTS) {
    test(`${layout}: shows last night as a tree`, async (t) => {
      const { state } = twoNights(t, layout);
      state.ago(9 * 3600, () => state.spawn({ label: "still going" }));
      const tree = [`${ROOT} ok`, "builder ok", "tester ok", "docs ok"];
      assert.deepEqual(await list(state, { tree: true, since: "8h" }), [...tree, "still going running"]);
      assert.deepEqual(await list(state, { tree: true, since: "8h", parent: ROOT }), tree);
      assert.deepEqual(await list(state, { outcome: "failed" }), ["tester failed"]);
      assert.deepEqual(await list(state, { outcome: ["failed", "lost"], since: new Date(Date.now() - 8 * 3600_000) }), []);
    });
  }

  test("gives a cron run's own key while it is at work, and only its job's after that", async (t) => {
    const state = scratch(t);
    const job = state.cronJob();
    const run = job.start();
    new Session(state, run.key, { sessionId: run.session.id }).writeEntry();
    const keys = async () => (await listSessions({ stateDir: state.dir })).map(({ session_key }) => session_key).sort();
    assert.deepEqual(await keys(), [job.key, run.key]);
    run.fail("No route.");
    assert.deepEqual(await keys(), [job.key]);
  });

  test("finds a job's failure that a later run has covered", async (t) => {
    const state = scratch(t);
    const job = state.cronJob({ name: "digest" });
    state.ago(3600, () => job.start().fail("No route."));
    job.start().finish("Sent.");
    assert.deepEqual(await list(state, { since: "8h" }), ["digest ok"]);
    assertFields(await cli(state, ["list", "--since", "8h", "--outcome", "Failed,lost"]), { stdout: /^\S+\tfailed\t1h00m ago\tdigest\n$/ });
  });
});

describe("times as people type them", () => {
  const env = { ...process.env, TZ: "Europe/Berlin" };
  const inBerlin = (hoursAgo) => new Date(Date.now() - hoursAgo * 3600_000).toLocaleString("sv", { timeZone: env.TZ }).slice(0, 16);

  test("mean the same moment", async (t) => {
    const state = scratch(t);
    state.ago(8.5 * 3600, () => state.spawn().finish());
    const { key } = state.ago(7.5 * 3600, () => state.spawn().finish());
    const typed = ["8h", " 8H ", "8 hours ago", "7h 59m", "480m", inBerlin(8), inBerlin(8).replace(" ", "T"), inBerlin(8).slice(11)];
    for (const since of typed) {
      const { stdout } = await cli(state, ["list", "--since", since], { env });
      assert.deepEqual([since, stdout.match(/^\S+/gm)], [since, [key]]);
    }
  });

  test("or say why not", async (t) => {
    const state = scratch(t);
    const reasons = { 8: /8h/, "14:00": /add the date/, "2026-10-25 02:30": /clocks change/, "04/01/2027": /2027-01-04/ };
    for (const [after, stderr] of Object.entries(reasons)) {
      assertFields(await cli(state, ["wait", "x", "--after", after], { env }), { code: 2, stderr });
    }
  });
});
