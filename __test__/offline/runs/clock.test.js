// The wall clock can jump, so stored times may lie in the future, or out of order.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { replaceFile } from "../../support/files.js";
import { writeLock } from "../../support/gateway.js";
import { assertFields, begin, check, ok, scratch, scratchFolder, until, woken } from "../../support/harness.js";
import { startScript } from "../../support/processes.js";
import { LAYOUTS } from "../../support/state.js";

const HOUR = 3600;
const FAKETIME = `/usr/lib/${machine()}-linux-gnu/faketime/libfaketimeMT.so.1`;

describe("the clock", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    for (const [direction, seconds] of [
      ["back", HOUR],
      ["forward", -HOUR],
    ]) {
      test(`${layout}: set ${direction} in the middle of a run, the run still ends`, async (t) => {
        const state = scratch(t, layout);
        const child = state.spawn();
        const { report } = await begin(state, child);
        state.ago(seconds, () => child.finish("Built."));
        const closed = await woken(report);
        assertFields(closed, ok("Built."));
        assert.ok(
          !(closed.duration_ms < 0 || closed.duration_ms > 2 * HOUR * 1000),
          `it took ${closed.duration_ms} ms`,
        );
      });
    }
  }

  test("set back after a write, no idle time is negative", async (t) => {
    const state = scratch(t);
    assertFields(
      await check(
        state,
        state.ago(-HOUR, () => state.spawn().useTool()),
      ),
      { status: "running", idle_seconds: 0 },
    );
  });

  test("set back after an end, a held verdict is not held for that hour", async (t) => {
    const state = scratch(t, "2026.5");
    assertFields(
      await check(
        state,
        state.ago(-HOUR, () => state.spawnAcp().finish(null)),
      ),
      ok(null),
    );
  });

  test("set back after the gateway started, a new child is not lost", async (t) => {
    const state = scratch(t);
    writeLock(state, { startedAt: Date.now() + HOUR * 1000 });
    assertFields(await check(state, state.spawn()), { status: "running" });
  });

  for (const layout of LAYOUTS) {
    test(`${layout}: set back between two turns, the first answer is not the second's`, async (t) => {
      const state = scratch(t, layout);
      const session = state.ago(-HOUR, () => state.session().finish("First.")).start();
      assertFields(await check(state, session), { status: "running" });
      assertFields(await check(state, session.finish("Second.")), ok("Second."));
    });
  }

  if (existsSync(FAKETIME)) {
    for (const jump of ["+1d", "-1d"]) {
      test(`moved by ${jump} during a wait, the timeout is neither cut nor stretched`, async (t) => {
        const state = scratch(t);
        const offset = replaceFile(join(scratchFolder(), "offset"), "+0");
        const faked = {
          LD_PRELOAD: FAKETIME,
          FAKETIME_TIMESTAMP_FILE: offset,
          FAKETIME_NO_CACHE: "1",
          DONT_FAKE_MONOTONIC: "1",
        };
        const source = `
          const began = Date.now();
          const report = await api.waitSession(input.key, { stateDir: input.dir, timeoutSeconds: 2, pollInterval: 0.1, onProgress: print });
          print({ ...report, days: Math.round((Date.now() - began) / 86_400_000) });`;
        const script = startScript(
          source,
          { key: state.spawn().key, dir: state.dir },
          { env: { ...process.env, ...faked } },
        );
        await until("the script waits", () => script.printed().length > 0);
        replaceFile(offset, jump);
        await woken(script.done);
        const report = script.printed().at(-1);
        assertFields(report, { status: "timeout", days: Number.parseInt(jump, 10) });
        assert.ok(report.waited_seconds >= 2 && report.waited_seconds < 10, `it waited ${report.waited_seconds} s`);
      });
    }
  }
});
