// "lost" needs evidence that the run's gateway is gone.
import { rmSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { renewLease, startGateway, writeLock } from "../../support/gateway.js";
import {
  aLookLater,
  assertFields,
  assertUnfinished,
  begin,
  check,
  ok,
  scratch,
  wait,
  woken,
} from "../../support/harness.js";
import { HAS_PROC } from "../../support/processes.js";
import { LAYOUTS } from "../../support/state.js";

const LOST = { status: "closed", outcome: "lost", result: null, error: /gateway/i };

describe("a child is lost", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    test(`when the gateway of ${layout} is killed, unless it had finished`, async (t) => {
      const state = scratch(t, layout);
      const gateway = startGateway(state, { startedAt: Date.now() });
      t.after(gateway.kill);
      const unfinished = [state.spawn(), state.queue(), state.spawn().pause(), state.spawnAcp(), state.session()];
      const finished = state.spawn().finish("Built.");
      await assertUnfinished(state, unfinished[0]);
      await gateway.kill();
      for (const child of unfinished)
        assertFields(await check(state, child), { ...LOST, error: new RegExp(gateway.pid) });
      assertFields(await check(state, finished), ok("Built."));
    });

    test(`when its run is older than the live gateway of ${layout}`, async (t) => {
      const state = scratch(t, layout);
      const old = state.ago(600, () => state.spawn());
      writeLock(state, { startedAt: Date.now() - 300_000 });
      assertFields(await check(state, old), LOST);
      await assertUnfinished(state, state.spawn());
    });
  }

  if (HAS_PROC) {
    test("when another process has taken the gateway's pid", async (t) => {
      const state = scratch(t);
      writeLock(state, { startTime: 1 });
      assertFields(
        await check(
          state,
          state.ago(60, () => state.spawn()),
        ),
        LOST,
      );
    });
  }
});

test("a child is lost at the end of a wait too short for the restart's grace", async (t) => {
  const state = scratch(t);
  const child = state.spawn();
  await startGateway(state).kill();
  assertFields(await wait(state, child, { timeoutSeconds: 0.3 }), LOST);
});

describe("a restart during a wait", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    test(`gives the outcome that ${layout} records`, async (t) => {
      const state = scratch(t, layout);
      const gateway = startGateway(state);
      t.after(gateway.kill);
      const child = state.ago(60, () => state.spawn());
      const { report } = await begin(state, child, { pollInterval: 0.05 });
      await gateway.kill();
      await aLookLater(state);
      writeLock(state, { startedAt: Date.now() });
      await aLookLater(state);
      child.fail("interrupted by a Gateway restart");
      assertFields(await woken(report), { outcome: "failed", error: /interrupted by a Gateway restart/ });
    });
  }

  test("follows a run that the new gateway revives", async (t) => {
    const state = scratch(t);
    const child = state.ago(60, () => state.spawn());
    writeLock(state, { startedAt: Date.now() - 10_000 });
    assertFields(await check(state, child), LOST);
    await assertUnfinished(state, child.resume());
  });

  test("that is clean, and closes the databases, loses nothing", async (t) => {
    const state = scratch(t);
    const locks = writeLock(state);
    const session = state.session();
    const { report } = await begin(state, session);
    state.close();
    for (const lock of locks) rmSync(lock);
    await aLookLater(state);
    session.sessions.store.open();
    writeLock(state, { startedAt: Date.now() });
    session.finish("Resumed.");
    assertFields(await woken(report), ok("Resumed."));
  });
});

describe("no evidence", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    const silentChild = (state) => state.ago(6 * 3600, () => state.spawn());

    test(`${layout}: hours of silence under a live gateway`, async (t) => {
      const state = scratch(t, layout);
      writeLock(state);
      await assertUnfinished(state, silentChild(state), { phase: "running" });
    });

    test(`${layout}: a missing lock file`, async (t) => {
      const state = scratch(t, layout);
      await assertUnfinished(state, silentChild(state), { hint: /gateway/i });
    });

    test(`${layout}: a lock written in a container`, async (t) => {
      const state = scratch(t, layout);
      await startGateway(state, { stateDir: "/home/node/.openclaw" }).kill();
      await assertUnfinished(state, silentChild(state));
    });

    test(`${layout}: a lock that is empty, torn or wrongly typed`, async (t) => {
      const state = scratch(t, layout);
      const child = silentChild(state);
      const locks = writeLock(state);
      for (const text of [
        "",
        '{"pid": 12',
        "[]",
        '{"pid": "soon"}',
        JSON.stringify({ pid: -1, stateDir: state.dir }),
      ]) {
        for (const lock of locks) writeFileSync(lock, text);
        assertFields(await check(state, child), { status: "running" });
      }
    });
  }

  test("the dead pid in an acpx record", async (t) => {
    const state = scratch(t);
    const agent = startGateway(state);
    await agent.kill();
    writeLock(state);
    const child = state.spawnAcp();
    child.acpx.save({ pid: agent.pid });
    await assertUnfinished(state, child);
  });

  test("a dead-looking pid while the lease keeps advancing", async (t) => {
    const state = scratch(t);
    const child = state.ago(60, () => state.spawn());
    const gateway = startGateway(state);
    await gateway.kill();
    const heart = setInterval(() => renewLease(state, gateway.pid), 100);
    const report = await wait(state, child, { timeoutSeconds: 2 }).finally(() => clearInterval(heart));
    assertFields(report, { status: "timeout" });
  });

  test("a dead-looking pid while the child keeps writing", async (t) => {
    const state = scratch(t, "2026.7");
    const child = state.spawn();
    await startGateway(state).kill();
    const work = setInterval(() => child.useTool(), 100);
    const report = await wait(state, child, { timeoutSeconds: 2 }).finally(() => clearInterval(work));
    assertFields(report, { status: "timeout" });
  });
});
