// An isolated cron job's runs, by each of the names that the host gives out.
import { describe, test } from "node:test";
import { aLookLater, assertFields, assertUnfinished, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

const LONG = "A digest that no summary holds whole. ".repeat(200).trim();

for (const layout of LAYOUTS) {
  describe(layout, { concurrency: true }, () => {
    test("a job's key, id and name mean its newest run", async (t) => {
      const state = scratch(t, layout);
      const job = state.cronJob({ agent: "ops" });
      state.ago(600, () => job.start().finish("Monday's."));
      const run = job.start();
      const targets = [job.key, job.id, job.name];
      const waits = await Promise.all(targets.map((target) => begin(state, target)));
      run.finish(LONG);
      for (const { report } of waits) assertFields(await woken(report), { ...ok(LONG), session_key: job.key, label: job.name });
    });

    test("each id and key of a run gives its whole answer after later runs", async (t) => {
      const state = scratch(t, layout);
      const job = state.cronJob();
      const monday = state.ago(600, () => job.start().finish(LONG));
      const { run_id } = await check(state, job);
      state.ago(300, () => state.batch(() => Array.from({ length: 40 }, () => job.start().finish("Later."))));
      job.start();
      for (const target of [run_id, monday.requestId, monday.task.run_id]) {
        assertFields({ target, ...(await check(state, target)) }, { ...ok(LONG), run_id, result_partial: undefined });
      }
      assertFields(await check(state, monday.key), ok(LONG));
    });

    test("a run that fails or times out ends the wait", async (t) => {
      const state = scratch(t, layout);
      const job = state.cronJob();
      state.ago(600, () => job.start().finish("Monday's."));
      for (const [end, outcome, error] of [["fail", "failed", /refuses/], ["timeOut", "timed_out", /timed out/]]) {
        const run = job.start();
        const { report } = await begin(state, job);
        run[end]("The provider refuses.");
        assertFields(await woken(report), { outcome, error, result: null });
        assertFields(await check(state, run.key), { outcome, error });
      }
    });

    test("an opening remark is not the answer", async (t) => {
      const state = scratch(t, layout);
      const run = state.cronJob().start().say("On it.");
      await assertUnfinished(state, run.job, { last_message: "On it." });
      await assertUnfinished(state, run.prompt("That was only an acknowledgement.").job);
      assertFields(await check(state, run.finish("3 items.").job), ok("3 items."));
    });

    test("the id from cron.run is waited for until its run starts", async (t) => {
      const state = scratch(t, layout);
      const job = state.cronJob();
      state.ago(600, () => job.start().finish("Monday's."));
      const id = job.request();
      const report = wait(state, id);
      await aLookLater(state);
      job.start(id).finish("Tuesday's.");
      assertFields(await woken(report), ok("Tuesday's."));
    });

    test("after takes the first run since then", async (t) => {
      const state = scratch(t, layout);
      const job = state.cronJob();
      for (const hours of [3, 2, 1]) state.ago(hours * 3600, () => job.start().finish(`${hours} hours ago.`));
      assertFields(await wait(state, job.name, { after: new Date(Date.now() - 2.5 * 3_600_000) }), ok("2 hours ago."));
    });
  });
}

test("a run whose delivery alone failed is ok, a skipped one is cancelled, and a child's words sum up one that delegated", async (t) => {
  const state = scratch(t);
  const ended = (said, status, shown) => check(state, state.cronJob().start().say(said).end(status, shown).job);
  assertFields(await ended("Built.", "failed", { status: "ok", summary: "Built." }), ok("Built."));
  assertFields(await ended("", "failed", { status: "skipped", error: "quiet hours" }), { outcome: "cancelled", error: /quiet hours/ });
  assertFields(await ended("Delegated.", "succeeded", { status: "ok", summary: "The child's digest." }), ok("The child's digest."));
});
