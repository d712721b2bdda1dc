// `after` waits for a session's next run.
import { describe, test } from "node:test";
import { aLookLater, assertFields, ok, scratch, wait, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

describe("after", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    test(`now gives the next turn of ${layout}, not the last`, async (t) => {
      const state = scratch(t, layout);
      const session = state.ago(60, () => state.session().finish("Last turn."));
      const report = wait(state, session, { after: "now" });
      await aLookLater(state);
      session.start().finish("Next turn.");
      assertFields(await woken(report), ok("Next turn."));
    });

    test(`now gives a child's follow-up in ${layout}`, async (t) => {
      const state = scratch(t, layout);
      const child = state.ago(60, () => state.spawn().finish("First."));
      const report = wait(state, child, { after: "now" });
      await aLookLater(state);
      child.followUp().finish("Second.");
      assertFields(await woken(report), ok("Second."));
    });

    test(`passes over a turn of ${layout} that was already under way`, async (t) => {
      const state = scratch(t, layout);
      const session = state.ago(60, () => state.session());
      const report = wait(state, session, { after: "now" });
      session.finish("Under way.");
      await aLookLater(state);
      session.start().finish("Next turn.");
      assertFields(await woken(report), ok("Next turn."));
    });
  }

  test("takes a Date, or an RFC 3339 time in any zone", async (t) => {
    const state = scratch(t);
    const session = state.ago(60, () => state.session().finish("Built."));
    const inZone = (time) => new Date(time + 2 * 3_600_000).toISOString().replace("Z", "+02:00");
    for (const form of [(time) => new Date(time), (time) => new Date(time).toISOString(), inZone]) {
      assertFields(await wait(state, session, { after: form(Date.now() - 120_000) }), ok("Built."));
      assertFields(await wait(state, session, { after: form(Date.now() - 30_000), timeoutSeconds: 0 }), {
        status: "timeout",
        result: undefined,
      });
    }
  });

  test("applies to an acpx record's prompt", async (t) => {
    const state = scratch(t);
    const { key } = state.ago(60, () => state.record().prompt().say("First.").close());
    const report = wait(state, key, { after: "now" });
    await aLookLater(state);
    state.record({ key }).prompt().say("Second.").close();
    assertFields(await woken(report), { result: "Second." });
  });
});

test("a timeout says which time to keep", async (t) => {
  const state = scratch(t);
  const session = state.ago(60, () => state.session().finish());
  assertFields(await wait(state, session, { after: "now", timeoutSeconds: 0 }), { hint: /Keep after at \d{4}-/ });
});
