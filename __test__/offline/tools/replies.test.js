// What a tool's reply costs a model, what it keeps from it, and how often it says the same.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { busyHost } from "../../support/busy-host.js";
import { assertFields, ok, scratch } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";

const CODEX = { activeModel: { provider: "openai", modelId: "any" } };

describe("in a group", () => {
  for (const label of ["job", "a long label ".repeat(20)]) {
    test(`a child with a label of ${label.length} takes 270 characters at work, and 200 beside its answer`, async (t) => {
      const state = scratch(t);
      const children = state.fill(20, (n) => state.spawn({ label: `${n}${label}` }).useTool('"Reading."\n'.repeat(50)));
      const atWork = await toolsFor(state).wait({ timeout_seconds: 0.01 });
      for (const report of atWork.sessions) {
        assertFields(report, { phase: "running", hint: undefined });
        assert.ok(JSON.stringify([report, report.session_key]).length - 1 <= 270, JSON.stringify(report));
      }
      assert.equal(atWork.hint.match(/respawn/g).length, 1);
      for (const child of children) child.finish("Built.");
      for (const report of (await toolsFor(state).wait({})).sessions) {
        assertFields(report, ok("Built."));
        assert.ok(JSON.stringify({ ...report, result: "" }).length < 200, JSON.stringify(report));
      }
    });
  }

  for (const [contextTokens, cap, most] of [[32_000, 16_000, 5], [128_000, 32_000, 3], [200_000, 64_000, 1]]) {
    test(`twenty answers of 3,000 characters take ${most} calls with a window of ${contextTokens}`, async (t) => {
      const state = scratch(t);
      const turn = busyHost(t, state).turn(undefined, { contextTokens });
      state.fill(20, (n) => state.spawn({ parent: turn.key, label: `job-${n}` }).finish("x".repeat(3000)));
      let [calls, whole, session_keys] = [0, 0, undefined];
      do {
        const text = await turn.call(calls++ ? "sessions_check" : "sessions_wait", { session_keys });
        assert.ok(text.length <= cap, `${text.length} characters`);
        const { sessions } = JSON.parse(text);
        whole += sessions.filter(({ result }) => result.length === 3000).length;
        session_keys = sessions.filter(({ unread }) => unread).map(({ session_key }) => session_key);
      } while (session_keys.length > 0 && calls < 20);
      assert.deepEqual({ calls, whole }, { calls: most, whole: 20 });
    });
  }

  test("an answer that did not fit comes with the next wait, and each call gets further", async (t) => {
    const state = scratch(t);
    state.fill(12, () => state.spawn().finish("x".repeat(15_000)));
    const tools = toolsFor(state);
    for (let left = 12; left >= 0; left--) assert.equal((await tools.wait({})).sessions.length, left);
  });
});

test("a failed child's last text is paged to its end", async (t) => {
  const state = scratch(t);
  const said = "I changed 漢 and 🙂. ".repeat(3000).trim();
  const session_keys = [state.spawn().useTool(said).fail().key, state.spawn().finish().key];
  const tools = toolsFor(state);
  let [page] = (await tools.wait({ session_keys })).sessions;
  let text = page.last_message;
  while (page.next_offset) {
    page = await tools.check({ session_key: session_keys[0], result_offset: page.next_offset });
    assertFields(page, { outcome: "failed", result: null });
    text += page.last_message;
  }
  assert.ok(text === said, "the pages differ from the text");
});

describe("between the pages of a long answer", () => {
  const long = (word) => `${word} `.repeat(30_000);

  test("it is masked twice in all, however many pages it has", async (t) => {
    const state = scratch(t);
    let masked = 0;
    const redactToolPayloadText = (text) => ((masked += text.length), text.replaceAll("secret", "***"));
    const turn = busyHost(t, state, { sdk: { logging: async () => ({ redactToolPayloadText }) } }).turn();
    const session_key = state.spawn({ parent: turn.key }).finish(long("a secret")).key;
    let page = await turn.check({ session_key });
    let text = page.result;
    while (page.next_offset) text += (page = await turn.check({ session_key, result_offset: page.next_offset })).result;
    assert.ok(text === long("a ***"), "the pages differ from the text");
    assert.ok(masked < 3 * long("a secret").length, `${masked} characters were masked`);
  });

  test("a newer run is read from its first page on", async (t) => {
    const state = scratch(t);
    const [child, tools] = [state.ago(60, () => state.spawn().finish(long("old"))), toolsFor(state)];
    const laterPage = () => tools.check({ session_key: child.key, result_offset: 4 });
    assertFields(await laterPage(), { result: /^old old/ });
    child.followUp().finish(long("new"));
    assertFields(await tools.wait({ session_key: child.key }), { result: /^new new/ });
    assertFields(await laterPage(), { result: /^new new/ });
  });

  test("it is kept for its own caller alone", async (t) => {
    const state = scratch(t);
    const host = busyHost(t, state, { sdk: { visibility: async () => ({}) } });
    const [parent, stranger] = [host.turn(), host.turn()];
    const laterPage = { session_key: state.spawn({ parent: parent.key }).finish(long("word")).key, result_offset: 5 };
    assertFields(await parent.check(laterPage), { result: /^word word/ });
    assertFields(await stranger.check(laterPage), { status: "not_found" });
  });
});

test("a page fits Codex's bytes and OpenClaw's weights, in any script", async (t) => {
  const state = scratch(t);
  for (const [letter, weight] of [["ก", 1], ["漢", 4], ["㐀", 12], ["𠀀", 16]]) {
    const session_key = state.spawn().finish(letter.repeat(40_000)).key;
    const { content, details } = await toolsFor(state, undefined, CODEX).call("sessions_wait", { session_key });
    assert.ok(Buffer.byteLength(content[0].text) < 40_000 && details.report.next_offset * weight < 16_000, letter);
    assert.ok(details.report.next_offset > 900, letter);
  }
});

describe("a child is handed over once", () => {
  test("with no transcript to show it, and through another copy of the plugin", async (t) => {
    const state = scratch(t);
    const [done, running] = [state.spawn().finish(), state.spawn()];
    const keys = async (tools) => (await tools.wait({ timeout_seconds: 0 })).sessions.map(({ session_key }) => session_key);
    assert.deepEqual(await keys(toolsFor(state)), [done.key, running.key]);
    assert.deepEqual(await keys(busyHost(t, state).turn("agent:main:main")), [running.key]);
  });

  test("and not by a call that was dropped as it ended", async (t) => {
    const state = scratch(t);
    const dropped = new AbortController();
    const redactToolPayloadText = (text) => (text.startsWith("{") && dropped.abort(), text);
    const turn = busyHost(t, state, { sdk: { logging: async () => ({ redactToolPayloadText }) } }).turn();
    state.spawn({ parent: turn.key }).finish("Built.");
    await assert.rejects(turn.wait({}, dropped.signal), { name: "AbortError" });
    assertFields((await turn.wait({})).sessions[0], ok("Built."));
  });

  test("and if the host will announce it too, the model is told not to repeat itself", async (t) => {
    const state = scratch(t);
    const [loud, quiet] = [state.spawn({ announce: true }).finish(), state.spawn().finish()];
    assertFields(await toolsFor(state).wait({ session_key: loud.key }), { hint: /NO_REPLY/ });
    assertFields(await toolsFor(state).wait({ session_key: quiet.key }), { hint: undefined });
  });
});

describe("the timeout's name", () => {
  const timeouts = ({ parameters }) => Object.keys(parameters.properties).filter((name) => name.startsWith("timeout"));

  test("is a required integer timeoutSeconds under Codex, and timeout_seconds elsewhere", (t) => {
    const state = scratch(t);
    const codex = toolsFor(state, undefined, CODEX).tool("sessions_wait");
    assert.deepEqual([timeouts(codex), codex.parameters.required], [["timeoutSeconds"], ["timeoutSeconds"]]);
    assertFields(codex.parameters.properties.timeoutSeconds, { type: "integer", description: /570/ });
    for (const context of [{}, { ...CODEX, version: "2026.5.18" }]) {
      const other = toolsFor(state, undefined, context).tool("sessions_wait");
      assert.deepEqual([timeouts(other), other.parameters.required], [["timeout_seconds"], undefined]);
      assert.doesNotMatch(JSON.stringify(other), /timeoutSeconds/);
    }
  });

  test("may still be the other one, or missing, and pass the host's check", async (t) => {
    const state = scratch(t);
    const session_key = state.spawn().key;
    const tools = toolsFor(state, undefined, { ...CODEX, pluginConfig: { defaultTimeoutSeconds: 0.02 } });
    for (const [args, seconds] of [[{}, 0.02], [{ timeout_seconds: 0 }, 0], [{ timeout_seconds: 0, timeoutSeconds: null }, 0.02], [{ timeoutSeconds: "0.01" }, 0.01], [{ timeoutSeconds: 0 }, 0]]) {
      const prepared = tools.tool("sessions_wait").prepareArguments({ session_key, ...args });
      assert.ok(Number.isInteger(prepared.timeoutSeconds));
      assertFields(await tools.wait(prepared), { timeout_seconds: seconds });
    }
  });
});

test("a child that has gone quiet wakes its caller once", async (t) => {
  const state = scratch(t);
  const session_key = state.ago(120, () => state.spawn().useTool()).key;
  const args = { session_key, max_idle_seconds: 60, timeout_seconds: 0.3 };
  assertFields(await toolsFor(state).wait(args), { status: "running", woke_for: "idle", tool_calls: 1 });
  assertFields(await toolsFor(state).wait(args), { status: "timeout", woke_for: undefined });
});

test("a sub-agent whose child stays queued is advised by what its host would resume", async (t) => {
  const state = scratch(t);
  const cases = [
    ["2026.9.6", false, true, /To free it, call sessions_yield/],
    ["2026.9.6", false, false, /one more child/],
    ["2026.7.35", true, false, /one more child/],
    ["2026.7.35", false, true, /Do not yield/],
  ];
  const play = async ([version, isCallerAnnounced, announce, hint]) => {
    const caller = state.spawn({ announce: isCallerAnnounced });
    state.queue({ parent: caller.key, announce });
    assertFields(await toolsFor(state, caller.key, { version }).wait({}), { status: "running", woke_for: "queued", hint });
  };
  await Promise.all(cases.map(play));
});

describe("a caller is not shown", () => {
  test("a secret in a path, a label or an error", async (t) => {
    const state = scratch(t);
    const turn = busyHost(t, state).turn();
    const cwd = join(state.dir, "sk-folder");
    mkdirSync(cwd);
    const child = state.ago(5, () => state.spawn({ parent: turn.key, cwd, label: "sk-label" }));
    writeFileSync(join(cwd, "sk-file"), "");
    child.finish(`${"word ".repeat(20_000)}sk-answer`);
    const texts = [
      await turn.call("sessions_wait", { session_key: child.key, artifacts: ["*"] }),
      await turn.call("sessions_check", { session_key: child.key, result_offset: 99_990 }),
      await turn.call("sessions_check", { session_key: "sk-target" }),
      await turn.call("sessions_check", { "sk-name": 1 }).catch((error) => error.message),
    ];
    for (const text of texts) assert.ok(text.includes("***") && !text.includes("sk-"), text.slice(0, 600));
  });

  test("another's session, if the host has no redaction", async (t) => {
    const state = scratch(t);
    const session_key = state.spawn({ parent: "agent:main:other" }).finish("Theirs.").key;
    assertFields(await busyHost(t, state).turn().check({ session_key }), ok("Theirs."));
    const unredacted = busyHost(t, state, { sdk: { logging: async () => ({}) } });
    assertFields(await unredacted.turn().check({ session_key }), { status: "not_found" });
  });

  test("the name of an agent whose store is damaged", async (t) => {
    const state = scratch(t);
    state.spawn();
    mkdirSync(join(state.dir, "agents/payroll/agent"), { recursive: true });
    writeFileSync(join(state.dir, "agents/payroll/agent/openclaw-agent.sqlite"), "not a database ".repeat(100));
    for (const args of [{ session_key: "builder" }, { session_keys: ["builder", state.spawn().key] }]) {
      const answer = await toolsFor(state).check(args).then(JSON.stringify, (error) => error.message);
      assert.doesNotMatch(answer, /payroll/);
    }
  });
});
