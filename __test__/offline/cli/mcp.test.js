// `sessions-wait mcp`, through the official client.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertFields, ok, scratch, until, woken } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";
import { connect } from "../../support/mcp.js";
import { HAS_PROC, resourcesOf, startCli } from "../../support/processes.js";

const ID = "8d30ee5d-71c2-4f6a-9b1e-5a7c3e90d412";
const KEY = `agent:main:subagent:${ID}`;

describe("the server", { concurrency: true }, () => {
  test("offers the plugin's tools and arguments", async (t) => {
    const state = scratch(t);
    const { tools } = await (await connect(t, state)).client.listTools();
    assert.deepEqual(tools.map(({ name }) => name).sort(), ["sessions_check", "sessions_wait"]);
    for (const { name, inputSchema } of tools) {
      assert.deepEqual(
        Object.keys(inputSchema.properties).sort(),
        Object.keys(toolsFor(state).tool(name).parameters.properties).sort(),
      );
    }
  });

  test("serves calls at once, with progress for each", async (t) => {
    const state = scratch(t);
    const server = await connect(t, state);
    const children = Array.from({ length: 20 }, () => state.spawn());
    const waiting = new Set();
    const reports = children.map(({ key }) =>
      server.wait({ session_key: key, poll_interval: 60 }, { onprogress: () => waiting.add(key) }),
    );
    await until("all are waiting", () => waiting.size === 20);
    assertFields(await server.check({ session_key: children[0].key }), { status: "running" });
    for (const [n, child] of [...children.entries()].reverse()) {
      child.finish(`Answer ${n}.`);
      assertFields(await woken(reports[n]), ok(`Answer ${n}.`));
    }
  });

  test("sends progress that rises and names the phase", async (t) => {
    const state = scratch(t);
    const child = state.queue();
    const notes = [];
    const report = (await connect(t, state)).wait(
      { session_key: child.key },
      { onprogress: (note) => notes.push(note) },
    );
    await until("progress says queued", () => notes.at(-1)?.message.includes("queued"));
    child.start();
    await until("progress says running", () => notes.at(-1).message.includes("running"));
    child.finish();
    await report;
    assert.ok(
      notes.every((note, n) => n === 0 || note.progress > notes[n - 1].progress),
      JSON.stringify(notes),
    );
  });

  test("names the child in its progress, and wakes once for its question", async (t) => {
    const state = scratch(t);
    const [server, child, notes] = [await connect(t, state), state.spawn({ label: "builder" }), []];
    const report = server.wait({ session_key: child.key }, { onprogress: ({ message }) => notes.push(message) });
    await until("progress names it", () => notes.includes("builder: running"));
    child.ask("Which branch?");
    assertFields(await woken(report), { woke_for: "question" });
    assertFields(await server.wait({ session_key: child.key, timeout_seconds: 0.1 }), { status: "timeout", needs: "answer" });
  });

  test("gives every kind of reply as structured content that fits its schema", async (t) => {
    const state = scratch(t);
    const server = await connect(t, state);
    // From here on the client checks each reply against the schema.
    assert.ok((await server.client.listTools()).tools.every(({ outputSchema }) => outputSchema.properties.outcome));
    const children = [state.spawn().finish("x".repeat(50_000)), state.spawn().fail(), state.spawn().useTool(), state.spawn().ask("Why?")];
    const keys = [...children.map(({ key }) => key), KEY];
    for (const target of [...keys.map((session_key) => ({ session_key })), { session_keys: keys }]) {
      for (const [name, args] of [["sessions_check"], ["sessions_wait", { timeout_seconds: 0.01 }]]) {
        const { content, structuredContent } = await server.call(name, { ...target, ...args });
        assert.deepEqual(structuredContent, JSON.parse(content[0].text));
      }
    }
  });

  test("ends a cancelled wait, and goes on serving", async (t) => {
    const state = scratch(t);
    const server = await connect(t, state);
    const session_key = state.spawn().key;
    const controller = new AbortController();
    await assert.rejects(
      server.wait({ session_key }, { signal: controller.signal, onprogress: () => controller.abort() }),
    );
    if (HAS_PROC) await until("nothing is watched", () => resourcesOf(server.pid).watches === 0);
    assertFields(await server.check({ session_key }), { status: "running" });
  });

  test("stops a call at --max-wait", async (t) => {
    const state = scratch(t);
    const server = await connect(t, state, "--max-wait", "1");
    const report = await woken(server.wait({ session_key: state.spawn().key, timeout_seconds: 900 }));
    assertFields(report, { status: "timeout", timeout_seconds: 900, hint: /again/ });
  });

  test("answers misuse with an error that a model can read", async (t) => {
    const server = await connect(t, scratch(t));
    await assert.rejects(server.wait({ session_key: KEY, timeout_seconds: -1 }), /timeout_seconds/);
    await assert.rejects(server.wait({ session_keys: Array.from({ length: 51 }, (_, n) => `${KEY}${n}`) }), /50/);
    await assert.rejects(server.wait({}), /session_key/);
    await assert.rejects(server.check(undefined), /session_key/);
    const unknown = await server.call("sessions_frobnicate", {}).catch((error) => ({ isError: Boolean(error) }));
    assert.equal(unknown.isError, true);
  });

  test("takes lenient arguments, and pages under the same budget", async (t) => {
    const state = scratch(t);
    const server = await connect(t, state);
    const answer = "🙂".repeat(20_000);
    let page = { run_id: state.spawn().finish(answer).key, next_offset: 0 };
    let text = "";
    do {
      const { content } = await server.call("sessions_wait", {
        session_key: page.run_id,
        session_keys: [],
        agent_id: null,
        result_offset: String(page.next_offset),
      });
      assert.ok(content[0].text.length < 16_000);
      page = JSON.parse(content[0].text);
      text += page.result;
    } while (page.next_offset);
    assert.ok(text === answer, "the pages differ from the answer");
  });

  test("exits when its client goes away in the middle of a wait", async (t) => {
    const state = scratch(t);
    const { child, output, done } = startCli(state, ["mcp"]);
    const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    send({
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } },
    });
    send({ method: "notifications/initialized" });
    send({
      id: 2,
      method: "tools/call",
      params: { name: "sessions_wait", arguments: { session_key: state.spawn().key }, _meta: { progressToken: 1 } },
    });
    await until("it waits", () => output.stdout.includes("notifications/progress"));
    child.stdin.end();
    assertFields(await woken(done), { code: 0 });
  });
});

describe("with no caller to judge by", { concurrency: true }, () => {
  function populate(t) {
    const state = scratch(t);
    const child = state.spawn({ key: KEY, label: "builder" }).finish("Built.");
    state.spawn({ key: `${KEY.slice(0, -4)}ffff` });
    state.session("agent:main:slack:channel:private").finish("Private.");
    return { state, child };
  }

  test("it serves spawned children by key, run id or eight characters of their id", async (t) => {
    const { state, child } = populate(t);
    const server = await connect(t, state);
    for (const session_key of [KEY, child.runId, "3e90d412"])
      assertFields(await server.check({ session_key }), ok("Built."));
    const others = [
      state.record().prompt().say("Built.").close(),
      state.session("agent:main:thread:1", { spawnedBy: "agent:main:main" }).finish("Built."),
    ];
    for (const { key } of others) assertFields(await server.check({ session_key: key }), { result: "Built." });
  });

  test("it finds nothing else, and names no candidates", async (t) => {
    const server = await connect(t, populate(t).state);
    for (const session_key of [
      "agent:main:slack:channel:private",
      "slack:channel:private",
      "builder",
      "e90d412",
      "subagent",
      "agent:main:subagent:...",
      "agent:main:subagent:8...",
    ]) {
      assertFields(await server.check({ session_key }), { status: "not_found" });
    }
    const report = await server.check({ session_key: "8d30ee5d" });
    assertFields(report, { status: "ambiguous" });
    assert.doesNotMatch(JSON.stringify(report), /71c2/);
  });

  test("its descriptions and arguments are those of its mode", async (t) => {
    const { state } = populate(t);
    const [strict, open] = await Promise.all([connect(t, state), connect(t, state, "--all-sessions")]);
    assert.doesNotMatch(JSON.stringify((await strict.client.listTools()).tools.map((tool) => [tool.description, tool.inputSchema])), /label|no target|"after"/);
    await assert.rejects(strict.check({ session_key: KEY, after: "8h" }), /after/);
    assert.ok((await open.client.listTools()).tools.every(({ inputSchema }) => inputSchema.properties.after));
  });

  test("--all-sessions lists, and takes after", async (t) => {
    const { state } = populate(t);
    state.ago(3 * 86_400, () => state.spawn({ label: "builder" }).finish("Days ago."));
    const server = await connect(t, state, "--all-sessions");
    assert.deepEqual((await server.check({})).sessions.map(({ status }) => status), ["running", "closed", "closed"]);
    assertFields(await server.wait({ session_key: "builder", after: "8h" }), ok("Built."));
  });

  test("--all-sessions lifts that", async (t) => {
    const server = await connect(t, populate(t).state, "--all-sessions");
    assertFields(await server.check({ session_key: "slack:channel:private" }), ok("Private."));
    assertFields(await server.check({ session_key: "builder" }), ok("Built."));
    assert.equal((await server.check({ session_key: "8d30ee5d" })).candidates.length, 2);
  });
});
