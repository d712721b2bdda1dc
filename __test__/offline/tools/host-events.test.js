// What the tools do with the host's events: spawns beside a wait, messages during it, and children left after it.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { busyHost } from "../../support/busy-host.js";
import { aLookLater, assertFields, ok, scratch, until, woken } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";

const STEERING = { type: "message.queued", source: "followup-queue-steer" };
/** Longer than any message takes to fall due. */
const OUTLASTING = { timeout_seconds: 1.6 };

function controller(t, options) {
  const state = scratch(t);
  const host = busyHost(t, state, options);
  const turn = host.turn();
  return { state, host, turn, spawn: (fields) => state.spawn({ parent: turn.key, ...fields }) };
}

describe("a wait beside", () => {
  const siblings = {
    "a spawn": { name: "sessions_spawn" },
    "a spawn behind Tool Search": { name: "tool_call", args: { id: "openclaw:core:sessions_spawn" } },
    "a send": { name: "sessions_send" },
  };
  for (const [name, sibling] of Object.entries(siblings)) {
    test(`${name} looks only once that has returned`, async (t) => {
      const { state, turn, spawn } = controller(t);
      state.ago(60, () => spawn({ label: "builder" }).finish("Earlier."));
      turn.emit("tool", { phase: "start", toolCallId: "sibling", ...sibling });
      const report = turn.wait({ session_key: "builder" });
      await aLookLater(state);
      const child = spawn({ label: "builder" });
      turn.emit("tool", { phase: "result", toolCallId: "sibling", ...sibling });
      child.finish("Later.");
      assertFields(await woken(report), ok("Later."));
    });
  }

  test("another tool, or another session's spawn, is not held back", async (t) => {
    const { host, turn, spawn } = controller(t);
    turn.emit("tool", { phase: "start", toolCallId: "sibling", name: "exec" });
    host.turn().emit("tool", { phase: "start", toolCallId: "theirs", name: "sessions_spawn" });
    assertFields(await woken(turn.wait({ session_key: spawn().finish("Built.").key })), ok("Built."));
  });
});

test("a check hands a child over only if it is made in a turn", async (t) => {
  const { state, turn, spawn } = controller(t);
  const [inTurn, byScript] = [spawn().finish("Heard."), state.spawn({ parent: "agent:main:idle" }).finish("Not heard.")];
  await turn.check({ session_key: inTurn.key });
  assertFields(await turn.wait({}), { sessions: [] });
  const idle = toolsFor(state, "agent:main:idle");
  await idle.check({ session_key: byScript.key });
  assertFields((await idle.wait({})).sessions[0], ok("Not heard."));
});

describe("a message to the caller", () => {
  test("ends the wait, even if it came just before, and ends no second one", async (t) => {
    const { turn, spawn } = controller(t);
    const { key } = spawn();
    turn.receive("Stop that, and use Rust.");
    assertFields(await woken(turn.wait({})), { status: "running", woke_for: "message", pending: [key] });
    assertFields(await turn.wait(OUTLASTING), { status: "timeout", woke_for: undefined });
  });

  test("that looks like a command ends it if the host steers it all the same", async (t) => {
    const { state, turn, spawn } = controller(t);
    const report = turn.wait({ session_key: spawn().key });
    await aLookLater(state);
    turn.receive("/tmp/notes.md has the plan.");
    turn.diagnose(STEERING);
    assertFields(await woken(report), { status: "running", woke_for: "message" });
  });

  for (const [mode, webchat, status] of [["steer", "followup", "timeout"], ["followup", "steer", "running"]]) {
    test(`from the Control UI follows the web chat's own queue mode, ${webchat}`, async (t) => {
      const { state, host, turn, spawn } = controller(t, { config: { messages: { queue: { mode, byChannel: { webchat } } } } });
      const report = turn.wait({ session_key: spawn().key, ...(status === "timeout" && { timeout_seconds: 3 }) });
      await aLookLater(state);
      host.hooks.get("before_message_write")({ message: { role: "user", idempotencyKey: "message:user" } }, { sessionKey: turn.key });
      assertFields(await woken(report), { status });
    });
  }

  test("leaves the wait alone on claude-cli, which the host cannot steer", async (t) => {
    const config = { agents: { defaults: { models: { "anthropic/any": { agentRuntime: { id: "claude-cli" } } } } } };
    const { turn, spawn } = controller(t, { config });
    spawn();
    turn.receive("Stop that.");
    assertFields(await turn.wait(OUTLASTING), { status: "timeout", woke_for: undefined });
  });

  test("is not due merely because the host was too busy to decide on it", async (t) => {
    const { state, turn, spawn } = controller(t);
    const child = spawn();
    const report = turn.wait({ session_key: child.key });
    await aLookLater(state);
    const messageId = turn.receive("Later.");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
    await aLookLater(state);
    turn.diagnose({ type: "message.processed", messageId });
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });

  test("leaves the wait alone if the model won't be shown it, or already has been", async (t) => {
    const { state, host } = controller(t);
    await aLookLater(state);
    const unheard = {
      "a command": (turn) => turn.receive("/status"),
      "one kept for the next turn": (turn) => turn.diagnose({ type: "message.processed", messageId: turn.receive("Later.") }),
      "one that the last model call had": (turn) => (turn.receive("Earlier."), turn.callModel()),
      "the host's own": (turn) => turn.diagnose({ type: "message.queued", source: "embedded-agent-runner" }),
      "another session's": () => host.turn().receive("Hello."),
    };
    const waits = Object.entries(unheard).map(async ([name, send]) => {
      const turn = host.turn();
      state.spawn({ parent: turn.key });
      send(turn);
      assert.equal((await turn.wait(OUTLASTING)).status, "timeout", name);
    });
    await Promise.all(waits);
  });
});

describe("a controller that ends its turn", () => {
  async function leaving(t, count, fields, options) {
    const made = controller(t, options);
    const children = Array.from({ length: count }, () => made.spawn(fields));
    const { hint } = await made.turn.wait({ timeout_seconds: 0.01 });
    return { ...made, children, hint };
  }
  /** A second controller, left later, is woken. So the first has had its chance. */
  async function assertNoWake({ state, host }) {
    const witness = host.turn();
    const child = state.spawn({ parent: witness.key });
    await witness.wait({ timeout_seconds: 0.01 });
    witness.end();
    await aLookLater(state);
    child.finish();
    await until("the witness is woken", () => host.wakes.length > 0);
    assert.deepEqual(host.wakes.splice(0).map(({ sessionKey }) => sessionKey), [witness.key]);
  }

  test("is woken once, when the last child has ended, and then gets the answers", async (t) => {
    const left = await leaving(t, 2);
    const { host, turn, children } = left;
    turn.end();
    children[0].finish("First.");
    await assertNoWake(left);
    children[1].fail();
    await until("it is woken", () => host.wakes.length > 0);
    assertFields(host.wakes.pop(), { sessionKey: turn.key, text: /sessions_wait/ });
    const next = host.turn(turn.key);
    assert.deepEqual((await next.wait({})).sessions.map(({ outcome }) => outcome), ["ok", "failed"]);
    next.end();
    await assertNoWake(left);
  });

  test("is woken for a child that it was kept from waiting for", async (t) => {
    const { host, turn, spawn } = controller(t);
    const child = spawn();
    const sibling = { name: "sessions_spawn", toolCallId: "spawn" };
    turn.emit("tool", { phase: "start", ...sibling });
    turn.emit("tool", { phase: "result", ...sibling, result: { details: { childSessionKey: child.key, expectsCompletionMessage: false } } });
    turn.receive("One more thing.");
    turn.end();
    child.finish();
    await until("it is woken", () => host.wakes.length > 0);
  });

  test("is woken by the copy of the plugin that a reload brings", async (t) => {
    const { state, turn, children } = await leaving(t, 1);
    turn.end();
    const reloaded = busyHost(t, state);
    children[0].finish();
    await until("it is woken", () => reloaded.wakes.length > 0);
  });

  test("is woken if its children can no longer be read", async (t) => {
    const { state, host, turn } = await leaving(t, 1);
    const database = join(state.dir, "state/openclaw.sqlite");
    state.close();
    for (const suffix of ["-wal", "-shm"]) rmSync(database + suffix, { force: true });
    writeFileSync(database, "not a database ".repeat(100));
    turn.end();
    await until("it is woken", () => host.wakes.length > 0);
    assertFields(host.wakes.pop(), { text: /could not be checked/ });
  });

  const unwoken = {
    "after its turn was stopped": ({ turn, children }) => (turn.end({ aborted: true }), children[0].finish()),
    "after /stop": ({ turn, children }) => (turn.end(), turn.receive("/stop"), children[0].finish()),
    "after the host has cancelled its children": ({ turn, children }) => (turn.end(), children[0].cancel()),
    "if it has heard the end since": async ({ turn, children }) => (children[0].finish(), await turn.wait({}), turn.end()),
    "for a later run of a child whose end it has heard": async ({ turn, children: [child] }) => {
      await turn.wait({ session_key: child.finish().key });
      child.followUp().finish();
      turn.end();
    },
  };
  for (const [name, play] of Object.entries(unwoken)) {
    test(`is not woken ${name}`, async (t) => {
      const left = await leaving(t, 1);
      await play(left);
      await assertNoWake(left);
    });
  }

  test("is not woken for a child that the host will announce", async (t) => {
    const left = await leaving(t, 1, { announce: true });
    left.turn.end();
    left.children[0].finish();
    await assertNoWake(left);
  });

  test("is told if its release can't wake it", async (t) => {
    assert.match((await leaving(t, 1, {}, { version: "2026.7.35" })).hint, /Nothing will wake you/);
  });
});

describe("the host's work goes on", () => {
  test("whatever its hooks and events carry", async (t) => {
    const { host, turn, spawn } = controller(t);
    for (const listener of [...host.hooks.values(), ...host.events]) {
      for (const odd of [undefined, {}, { stream: "lifecycle" }, { message: null }]) assert.equal(listener(odd, odd), undefined);
    }
    assert.ok(host.warnings.length > 0);
    assertFields(await turn.wait({ session_key: spawn().finish("Built.").key }), ok("Built."));
  });

  test("if it refuses the hooks, has no diagnostics, or fails to show progress", async (t) => {
    const refuse = () => assert.fail("refused");
    const { host, turn, spawn } = controller(t, { api: { on: refuse }, sdk: { diagnostics: async () => refuse() } });
    const child = spawn();
    const report = turn.wait({ session_key: child.key }, undefined, refuse);
    await until("progress has failed", () => host.warnings.some((warning) => /progress/.test(warning)));
    child.finish("Built.");
    assertFields(await woken(report), ok("Built."));
  });
});

test("the chat sees one public line, with labels and none of a child's text", async (t) => {
  const { turn, spawn } = controller(t);
  const [builder] = [spawn({ label: "builder" }).useTool("Private thoughts."), spawn({ label: "key sk-secret" }).finish("Private answer.")];
  const updates = [];
  const report = turn.wait({}, undefined, (update) => updates.push(update));
  await until("both are shown", () => /running.*done/.test(updates.at(-1)?.progress.text));
  assertFields(updates.at(-1).progress, { text: /^Waiting 0:\d\d for builder \(running\), key \*\*\* \(done\)$/, visibility: "channel", privacy: "public" });
  assert.doesNotMatch(JSON.stringify(updates), /Private|secret/);
  builder.finish();
  await report;
});
