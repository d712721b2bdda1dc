import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { checkSession, listSessions, waitSession, waitSessions } from "../../../index.js";
import { assertFields, check, ok, scratch, wait } from "../../support/harness.js";

const invalid = (message) => ({ code: "INVALID_ARGUMENT", message });
const WEEK = 7 * 24 * 3600;

describe("misuse rejects with the argument's name", () => {
  for (const target of ["", "   ", '""', "...", undefined, null, 42, {}]) {
    test(`the target ${JSON.stringify(target)}`, async (t) => {
      const { options } = scratch(t);
      await assert.rejects(waitSession(target, options), invalid(/target|session_key/));
      await assert.rejects(checkSession(target, { stateDir: options.stateDir }), invalid(/target|session_key/));
    });
  }

  const badNumbers = [-1, Number.NaN, Infinity, -Infinity, "soon", {}, true];
  const badOptions = {
    timeoutSeconds: badNumbers,
    pollInterval: badNumbers,
    resultOffset: [...badNumbers, 1.5],
    maxResultChars: [...badNumbers, 0],
    after: ["yesterday", "2026-13-01T00:00:00Z", "02:00", new Date(Number.NaN)],
    artifacts: [42, [42], ["["]],
    agentId: [42],
    stateDir: [42],
    signal: ["stop", {}],
    onProgress: ["log"],
  };
  for (const [name, values] of Object.entries(badOptions)) {
    test(`the option ${name}`, async (t) => {
      const state = scratch(t);
      const child = state.spawn().finish();
      const named = new RegExp(name.replace(/[A-Z]/, "_?$&").replace(/s$/, ""), "i");
      for (const value of values)
        await assert.rejects(wait(state, child, { [name]: value }), invalid(named), `${name}: ${String(value)}`);
    });
  }

  test("a minFinished that no group of two can meet", async (t) => {
    const state = scratch(t);
    const keys = [state.spawn().finish().key, state.spawn().finish().key];
    for (const minFinished of [-1, 1.5, 3, Number.NaN]) {
      await assert.rejects(
        waitSessions(keys, { ...state.options, minFinished }),
        invalid(/min_?finished/i),
        String(minFinished),
      );
    }
  });

  test("a group that is no list of texts", async (t) => {
    const { options } = scratch(t);
    for (const targets of [undefined, 42, [42], {}])
      await assert.rejects(waitSessions(targets, options), invalid(/target|session_key/));
  });

  test("an option that the function would ignore", async (t) => {
    const stateDir = scratch(t).dir;
    const calls = {
      timeoutSeconds: () => checkSession("a", { stateDir, timeoutSeconds: 5 }),
      onProgress: () => checkSession("a", { stateDir, onProgress() {} }),
      failFast: () => waitSession("a", { stateDir, failFast: true }),
      parent: () => waitSessions(["a"], { stateDir, parent: "b" }),
      after: () => listSessions({ stateDir, after: "8h" }),
      agentId: () => listSessions({ stateDir, agentId: "ops" }),
      outcome: () => listSessions({ stateDir, outcome: "bad" }),
    };
    for (const [name, call] of Object.entries(calls)) await assert.rejects(call, invalid(new RegExp(name)));
  });

  test("a listing whose parent is no text", async (t) => {
    await assert.rejects(listSessions({ stateDir: scratch(t).dir, parent: 42 }), invalid(/parent/));
  });
});

describe("what is not misuse", () => {
  test("options that are undefined take their defaults", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    const options = {
      timeoutSeconds: undefined,
      pollInterval: undefined,
      agentId: undefined,
      signal: undefined,
      after: undefined,
    };
    assertFields(await wait(state, child, options), ok("Built."));
  });

  test("a timeout of 0 looks once", async (t) => {
    const state = scratch(t);
    assertFields(await wait(state, state.spawn(), { timeoutSeconds: 0 }), { status: "timeout", timeout_seconds: 0 });
    assertFields(await wait(state, state.spawn().finish("Built."), { timeoutSeconds: 0 }), ok("Built."));
  });
});

describe("limits are served up to the last value, and named past it", () => {
  const exceeded = (message) => ({ code: "LIMIT_EXCEEDED", message });

  test("a target of 1,024 characters", async (t) => {
    const state = scratch(t);
    assertFields(await check(state, "é".repeat(1024)), { status: "not_found" });
    await assert.rejects(check(state, "x".repeat(1025)), exceeded(/1,?024/));
  });

  test("an enormous target is not echoed", async (t) => {
    const error = await check(scratch(t), "x".repeat(10_000_000)).catch((reason) => reason);
    assertFields(error, exceeded(/^.{1,2000}$/s));
  });

  test("a timeout of 7 days", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    assertFields(await wait(state, child, { timeoutSeconds: WEEK }), ok("Built."));
    for (const timeoutSeconds of [WEEK + 1, 1e300])
      await assert.rejects(wait(state, child, { timeoutSeconds }), exceeded(/7 days/));
  });

  test("an enormous poll interval or offset is no crash", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    for (const options of [{ pollInterval: 1e300 }, { pollInterval: 1e-300 }, { resultOffset: 1e300 }]) {
      const answer = await wait(state, child, { timeoutSeconds: 0.05, ...options }).catch((error) => error);
      assert.match(answer.status ?? answer.code, /^(timeout|INVALID_ARGUMENT|LIMIT_EXCEEDED)$/);
    }
  });

  test("10,000 targets", async (t) => {
    const state = scratch(t);
    const keys = state.fill(10_000).map((child) => child.key);
    const group = await waitSessions(keys, state.options);
    assertFields(group, { status: "closed", pending: [] });
    assert.deepEqual(
      group.sessions.map((report) => report.result),
      keys.map((_, n) => `Answer ${n}.`),
    );
    await assert.rejects(waitSessions([...keys, "one more"], state.options), exceeded(/10,?000/));
  });
});
