// The plugin's two tools, as a model calls them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertFields, ok, scratch, until, woken } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";

const BUDGET = 16_000;
const invalid = (message) => ({ code: "INVALID_ARGUMENT", message });

async function withinBudget(tools, name, args) {
  const { text } = (await tools.call(name, args)).content[0];
  assert.ok(text.length < BUDGET, `the reply has ${text.length} characters`);
  return JSON.parse(text);
}

describe("the tools", () => {
  test("are two, directly callable, with flat schemas", (t) => {
    const tools = toolsFor(scratch(t));
    assert.deepEqual(tools.names.toSorted(), ["sessions_check", "sessions_wait"]);
    for (const name of tools.names) {
      const tool = tools.tool(name);
      assertFields(tool, { name, catalogMode: "direct-only", async: false, description: /\w{3}/ });
      assert.doesNotMatch(JSON.stringify(tool.parameters), /"(anyOf|oneOf|allOf|\$ref)"|"type":\[/);
    }
  });

  test("nest the report, so that the host doesn't grade a failed child as a failed call", async (t) => {
    const state = scratch(t);
    const reply = await toolsFor(state).call("sessions_wait", { session_key: state.spawn().fail("400 no").key });
    assert.deepEqual(Object.keys(reply.details), ["report"]);
    assertFields(reply.details.report, { outcome: "failed", error: /400 no/ });
    assertFields(JSON.parse(reply.content[0].text), { outcome: "failed", error: /400 no/ });
  });

  test("send updates while they wait, and end when the child does", async (t) => {
    const state = scratch(t);
    const child = state.spawn().useTool("Reading the tests.");
    const updates = [];
    const report = toolsFor(state).wait(
      { session_key: child.key, poll_interval: 60, timeout_seconds: 30 },
      undefined,
      (update) => updates.push(update),
    );
    await until("an update comes", () => updates.length > 0);
    assert.match(updates[0].content[0].text, /running/);
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });

  test("stop at the host's signal", async (t) => {
    const state = scratch(t);
    await assert.rejects(toolsFor(state).wait({ session_key: state.spawn().key }, AbortSignal.timeout(50)), {
      name: "TimeoutError",
    });
  });

  test("take their default timeout from the plugin's config", async (t) => {
    const state = scratch(t);
    const tools = toolsFor(state, undefined, { pluginConfig: { defaultTimeoutSeconds: 0.2, defaultPollInterval: 1 } });
    const session_key = state.spawn().key;
    assertFields(await tools.wait({ session_key }), { status: "timeout", timeout_seconds: 0.2 });
    assertFields(await tools.wait({ session_key, timeout_seconds: 0.1 }), { status: "timeout", timeout_seconds: 0.1 });
  });
});

describe("arguments as models send them", () => {
  const names = [
    "session_key",
    "session_keys",
    "agent_id",
    "timeout_seconds",
    "timeoutSeconds",
    "max_idle_seconds",
    "poll_interval",
    "min_finished",
    "fail_fast",
    "artifacts",
    "result_offset",
  ];
  const blank = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const zeroes = {
    ...blank(""),
    session_keys: [],
    artifacts: [],
    max_idle_seconds: 0,
    poll_interval: 0,
    min_finished: 0,
    result_offset: 0,
    fail_fast: false,
  };
  const unused = {
    nulls: blank(null),
    "empty strings": blank(""),
    "empty lists and zeroes": zeroes,
    "lists of an empty string": { session_keys: [""], artifacts: [""] },
  };
  for (const [name, args] of Object.entries(unused)) {
    test(`${name} mean that an argument is not used`, async (t) => {
      const state = scratch(t);
      const { key } = state.spawn().finish("Built.");
      const tools = toolsFor(state);
      assertFields((await tools.wait(args)).sessions[0], ok("Built."));
      assertFields(await tools.wait({ ...args, session_key: key }), { ...ok("Built."), missing_artifacts: undefined });
      assertFields(await tools.check({ ...args, session_key: key }), ok("Built."));
    });
  }

  test("numbers and booleans may be strings", async (t) => {
    const state = scratch(t);
    const [failed, running, done] = [state.spawn().fail(), state.spawn(), state.spawn().finish("Built.")].map(
      ({ key }) => key,
    );
    const tools = toolsFor(state);
    assertFields(await tools.wait({ session_key: running, timeoutSeconds: "0.1", poll_interval: "5" }), {
      timeout_seconds: 0.1,
    });
    assertFields(await tools.check({ session_key: done, result_offset: "2" }), { result: "ilt." });
    const group = { session_keys: [failed, running], timeout_seconds: "0.1" };
    assertFields(await tools.wait({ ...group, min_finished: "1" }), { status: "closed" });
    assertFields(await tools.wait({ ...group, fail_fast: "true" }), { status: "closed" });
    assertFields(await tools.wait({ ...group, fail_fast: "false" }), { status: "timeout" });
  });

  test("a list of one is still answered with a group", async (t) => {
    const state = scratch(t);
    const { key } = state.spawn();
    assertFields(await toolsFor(state).check({ session_keys: [key] }), { status: "running", pending: [key] });
  });

  test("what conflicts or can't be gets a sentence that names the argument", async (t) => {
    const state = scratch(t);
    const [a, b] = [state.spawn().finish().key, state.spawn().finish().key];
    const cases = [
      [{ session_key: a, session_keys: [b] }, /session_keys/],
      [{ session_key: a, timeout_seconds: 5, timeoutSeconds: 9 }, /timeoutSeconds/],
      [{ session_key: a, timeout_seconds: -1 }, /timeout_seconds/],
      [{ session_key: a, timeout_seconds: "soon" }, /timeout_seconds/],
      [{ session_key: a, poll_interval: "Infinity" }, /poll_interval/],
      [{ session_key: a, fail_fast: "perhaps" }, /fail_fast/],
      [{ session_key: { key: a } }, /session_key/],
      [{ session_keys: [a, b], min_finished: 3 }, /min_finished/],
      [{ session_keys: [a, b], result_offset: 2 }, /result.offset/],
      [{ agent_id: a }, /session_key/],
    ];
    for (const [args, message] of cases)
      await assert.rejects(toolsFor(state).wait(args), invalid(message), JSON.stringify(args));
  });

  test("a misspelt target is not taken for a wait on all children", async (t) => {
    const state = scratch(t);
    const [, wanted] = [state.spawn().finish("Other."), state.spawn().finish("Wanted.")];
    const answer = await toolsFor(state)
      .wait({ sessionKey: wanted.key })
      .catch((error) => error);
    assertFields(answer, answer.code ? invalid(/session_key/) : ok("Wanted."));
  });

  test("a model can't choose another state folder, caller or scope", async (t) => {
    const [state, other] = [scratch(t), scratch(t)];
    const strangers = [other.spawn().finish(), state.spawn({ parent: "agent:main:other" }).finish()];
    const smuggled = { stateDir: other.dir, state_dir: other.dir, caller: "agent:main:other", all_sessions: true };
    for (const { key } of strangers) {
      const answer = await toolsFor(state)
        .check({ session_key: key, ...smuggled })
        .catch((error) => error);
      assert.match(answer.status ?? answer.code, /^(not_found|INVALID_ARGUMENT)$/);
    }
  });
});

describe("a reply stays under 16,000 characters", () => {
  const answers = {
    emoji: "é漢🙂 0123456789\n".repeat(10_000).trim(),
    "characters that JSON escapes": `<${'"\\\u0001\n'.repeat(8000)}>`,
  };
  for (const [name, answer] of Object.entries(answers)) {
    test(`and pages of ${name} join exactly`, async (t) => {
      const state = scratch(t);
      const tools = toolsFor(state);
      let page = await withinBudget(tools, "sessions_wait", { session_key: state.spawn().finish(answer).key });
      let text = page.result;
      while (page.next_offset) {
        assert.match(page.hint, /result_offset/);
        page = await withinBudget(tools, "sessions_check", {
          session_key: page.run_id,
          result_offset: page.next_offset,
        });
        text += page.result;
      }
      assert.ok(text === answer, "the pages differ from the answer");
    });
  }

  test("and short answers stay whole beside a long one", async (t) => {
    const state = scratch(t);
    const session_keys = ["x".repeat(100_000), "Short.", "Shorter."].map((answer) => state.spawn().finish(answer).key);
    const { sessions } = await withinBudget(toolsFor(state), "sessions_wait", { session_keys });
    assertFields(sessions[0], { result: /^x{8000,}$/, result_chars: 100_000, next_offset: sessions[0].result.length });
    assert.deepEqual(
      sessions.slice(1).map(({ result }) => result),
      ["Short.", "Shorter."],
    );
  });

  const crowd = {
    "long answers": [(child) => child.finish("🙂".repeat(5000)), { outcome: "ok", result_chars: 5000 }],
    "long errors": [(child) => child.useTool("y".repeat(5000)).fail("e".repeat(5000)), { outcome: "failed" }],
    "long narration": [(child) => child.useTool("y".repeat(5000)), { phase: "running" }],
  };
  for (const [name, [act, expected]] of Object.entries(crowd)) {
    test(`with 50 targets that have ${name}`, async (t) => {
      const state = scratch(t);
      const session_keys = state
        .fill(50, (n) => act(state.spawn({ label: `${n}-${"l".repeat(200)}` })))
        .map(({ key }) => key);
      const { sessions } = await withinBudget(toolsFor(state), "sessions_wait", { session_keys, timeout_seconds: 0 });
      assert.deepEqual(
        sessions.map((report) => report.session_key),
        session_keys,
      );
      for (const report of sessions) assertFields(report, expected);
    });
  }

  test("with 50 long targets that are not found", async (t) => {
    const session_keys = Array.from({ length: 50 }, (_, n) => `${n}-${"x".repeat(1000)}`);
    const { sessions } = await withinBudget(toolsFor(scratch(t)), "sessions_check", { session_keys });
    assert.deepEqual(
      sessions.map(({ status }) => status),
      Array(50).fill("not_found"),
    );
  });

  test("with an enormous error, or hundreds of candidates", async (t) => {
    const state = scratch(t);
    const tools = toolsFor(state);
    const failed = state.spawn().fail("e".repeat(100_000));
    assertFields(await withinBudget(tools, "sessions_check", { session_key: failed.key }), {
      outcome: "failed",
      error: /^e{100}/,
    });
    state.fill(500, () => state.spawn());
    assertFields(await withinBudget(tools, "sessions_check", { session_key: "subagent" }), { status: "ambiguous" });
  });

  test("because 51 targets are refused", async (t) => {
    const session_keys = Array.from({ length: 51 }, (_, n) => `job-${n}`);
    await assert.rejects(toolsFor(scratch(t)).wait({ session_keys }), { code: "LIMIT_EXCEEDED", message: /50/ });
  });
});

test("a target may be spelled as the host's own tools spell it, but not twice", async (t) => {
  const state = scratch(t);
  const { key, runId } = state.spawn().finish("Built.");
  const tools = toolsFor(state);
  for (const args of [{ sessionKey: key }, { childSessionKey: key, session_key: "" }, { runId }]) {
    assertFields(await tools.wait(args), ok("Built."));
  }
  assertFields((await tools.wait({ session_key: [key] })).sessions[0], ok("Built."));
  await assert.rejects(tools.wait({ runId: "other", session_key: key }), { message: /second session_key/ });
});
