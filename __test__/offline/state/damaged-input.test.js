// Each damaged file or row ends in the right report or a clear error, and hides no other session.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { zstdCompressSync } from "node:zlib";
import { listSessions } from "../../../index.js";
import { replaceFile } from "../../support/files.js";
import { assertFields, assertUnfinished, check, ok, scratch } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";
import { connect } from "../../support/mcp.js";
import { LAYOUTS } from "../../support/state.js";

const DEEP = "[".repeat(100_000) + "]".repeat(100_000);
const BAD_JSON = {
  truncated: '{"closed": true, "messages": [{"Ag',
  empty: "",
  "deeply nested": DEEP,
  "a number": "42",
  null: "null",
  "NUL bytes": "\0".repeat(4096),
};

const inPlaceOf = (make) => (path) => [rmSync(path), make(path)];
const NOT_FILES = {
  "a FIFO": inPlaceOf((path) => execFileSync("mkfifo", [path])),
  "a folder": inPlaceOf(mkdirSync),
  "a link to itself": inPlaceOf((path) => symlinkSync(path, path)),
  "a link to a device": inPlaceOf((path) => symlinkSync("/dev/zero", path)),
};
const BAD_FILES = { ...NOT_FILES };
for (const [name, text] of Object.entries(BAD_JSON)) BAD_FILES[name] = (path) => writeFileSync(path, text);

const unreadable = (file) => ({ code: /^(STATE_UNREADABLE|UNSUPPORTED_STORE)$/, message: new RegExp(file) });
const listed = async (state) => (await listSessions({ stateDir: state.dir })).map((report) => report.session_key);
const sqlText = (text) => `CAST(x'${Buffer.from(text).toString("hex")}' AS TEXT)`;

/** Swaps `from` for bytes that are no UTF-8. */
function spoil(path, from) {
  writeFileSync(path, readFileSync(path, "latin1").replaceAll(from, "\xff\xc3"), "latin1");
}

describe("a damaged acpx record", () => {
  const wronglyTyped = {
    "closed as a text": (path) =>
      writeFileSync(path, '{"closed": "false", "messages": [{"Agent": {"content": "Built."}}]}'),
    "cwd as a number": (path) => writeFileSync(path, '{"closed": true, "cwd": 7, "messages": []}'),
    "messages as a number": (path) => writeFileSync(path, '{"closed": true, "messages": 42}'),
  };
  for (const [name, harm] of Object.entries({ ...BAD_FILES, ...wronglyTyped })) {
    test(name, async (t) => {
      const state = scratch(t);
      const [damaged, sound] = [state.record().prompt(), state.record().prompt().say("Built.").close()];
      const known = state.spawnAcp().finish("From the transcript.");
      for (const { path } of [damaged, known.acpx]) harm(path);
      await assert.rejects(check(state, damaged), unreadable(damaged.key.slice(-36)));
      assertFields(await check(state, sound), { result: "Built." });
      assertFields(await check(state, known), ok("From the transcript."));
      assert.ok((await listed(state)).includes(sound.key));
    });
  }

  test("is still read with a tool's input nested deeply", async (t) => {
    const state = scratch(t);
    const record = state
      .record()
      .prompt()
      .say({ ToolUse: { input: "DEEP" } }, "Built.")
      .close();
    writeFileSync(record.path, readFileSync(record.path, "utf8").replace('"DEEP"', DEEP));
    assertFields(await check(state, record), { status: "closed", result: "Built." });
  });

  test("is still read with invalid UTF-8 in its text", async (t) => {
    const state = scratch(t);
    const record = state.record().prompt().say("Built HERE well.").close();
    spoil(record.path, "HERE");
    assertFields(await check(state, record), { result: /^Built \uFFFD+ well\.$/ });
  });
});

describe("a damaged JSON store of 2026.5", () => {
  for (const [name, harm] of Object.entries(BAD_FILES)) {
    test(name, async (t) => {
      for (const file of ["subagents/runs.json", "agents/main/sessions/sessions.json"]) {
        const state = scratch(t, "2026.5");
        const child = state.spawn();
        harm(join(state.dir, file));
        await assert.rejects(check(state, child), unreadable(file));
      }
    });
  }

  test("with some entries wrongly typed still gives the rest", async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn({ label: "builder" }).finish("Built.");
    const entries = [
      null,
      42,
      "text",
      [],
      { runId: 7, childSessionKey: {}, createdAt: "x", sessionId: [], updatedAt: -1e300 },
    ];
    for (const store of [state.registry, child.sessions.store])
      entries.forEach((entry, n) => store.set(`agent:main:bad-${n}`, entry));
    for (const target of [child.key, "builder"]) assertFields(await check(state, target), ok("Built."));
    assert.ok((await listed(state)).includes(child.key));
  });

  test("whose session id is a path doesn't lead out of the folder", async (t) => {
    const state = scratch(t, "2026.5");
    const session = state.session().finish("Inside.");
    const outside = join(state.home, "outside.jsonl");
    writeFileSync(
      outside,
      readFileSync(session.sessions.transcriptPath(session.id), "utf8").replace("Inside.", "Outside."),
    );
    session.sessions.store.set(session.key, { ...session.entry, sessionId: "../../../../outside" });
    assert.notEqual((await check(state, session).catch((error) => error)).result, "Outside.");
  });
});

describe("a damaged row", () => {
  const values = {
    ...Object.fromEntries(Object.entries(BAD_JSON).map(([name, text]) => [name, sqlText(text)])),
    NULL: "NULL",
    "a blob": "x'ff00ff'",
  };
  for (const [name, value] of Object.entries(values)) {
    test(name, async (t) => {
      const state = scratch(t, "later");
      const [damaged, sound] = [state.spawn(), state.spawn({ label: "builder" }).finish("Built.")];
      state.database.exec(`UPDATE subagent_runs SET payload_json = ${value} WHERE run_id = '${damaged.runId}'`);
      damaged.sessions.store.exec(
        `UPDATE session_nodes SET entry_json = ${value} WHERE session_key = '${damaged.key}'`,
      );
      await assert.rejects(check(state, damaged), unreadable("\\.sqlite"));
      for (const target of [sound.key, sound.runId, "builder"]) assertFields(await check(state, target), ok("Built."));
      assertFields(await check(state, "nobody"), { status: "not_found" });
      assert.ok((await listed(state)).includes(sound.key));
    });
  }

  test("with times out of all range is no crash", async (t) => {
    for (const time of [-1, 0, 1.5, 1e18, -1e18, 1e300]) {
      const state = scratch(t);
      const child = state.spawn();
      child.endedAt = time;
      const answer = await check(state, child.finish("Built.")).catch((error) => error);
      assert.match(answer.status ?? answer.code, /^(closed|running|STATE_UNREADABLE)$/, `${time}: ${answer.message}`);
    }
  });
});

describe("a damaged transcript", () => {
  const LONG = "An answer that no copy holds whole. ".repeat(600).trim();
  const pathOf = (child) => child.sessions.transcriptPath(child.id);

  for (const layout of LAYOUTS) {
    test(`${layout}: a lone surrogate in the answer, the label and every copy`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn({ label: "cut \ud83d" }).finish("Built \ud83d well, \ude42 \\ud83d 🙂.");
      assertFields(await check(state, child), ok("Built \uFFFD well, \uFFFD \\ud83d 🙂."));
    });
  }

  test("a torn last line is a write in progress", async (t) => {
    const state = scratch(t, "2026.7");
    const [running, finished] = [state.spawn().useTool("Reading."), state.spawn().finish(LONG)];
    for (const child of [running, finished])
      appendFileSync(pathOf(child), '{"type":"message","message":{"role":"assistant","content":[{"te');
    await assertUnfinished(state, running, { last_message: "Reading." });
    assertFields(await check(state, finished), { ...ok(LONG), result_partial: undefined });
  });

  test("damaged lines before the answer are passed over", async (t) => {
    const state = scratch(t, "2026.7");
    const child = state.spawn();
    const lines = [
      ...Object.values(BAD_JSON),
      '{"type":"message","message":7}',
      '{"type":"message","message":{"role":"assistant","content":7}}',
    ];
    appendFileSync(pathOf(child), `${lines.join("\r\n")}\n`);
    assertFields(await check(state, child.finish(LONG)), ok(LONG));
  });

  test("invalid UTF-8 in the answer", async (t) => {
    const state = scratch(t, "2026.7");
    const child = state.spawn().finish(`${LONG} HERE.`);
    spoil(pathOf(child), "HERE");
    assertFields(await check(state, child), ok(/whole\. \uFFFD+\.$/));
  });

  for (const [name, harm] of Object.entries(NOT_FILES)) {
    test(`${name} in its place`, async (t) => {
      const state = scratch(t, "2026.7");
      const session = state.session().finish();
      harm(pathOf(session));
      await assert.rejects(check(state, session), unreadable("\\.jsonl"));
    });
  }

  const bodies = {
    "bytes that are no zstd": { event_zstd: Buffer.from("not zstd") },
    "a frame cut short": { event_zstd: zstdCompressSync(LONG).subarray(0, -8) },
    "a frame that holds no JSON": { event_zstd: zstdCompressSync("{ torn") },
    "torn JSON": { event_json: "{ torn" },
  };
  for (const [name, body] of Object.entries(bodies)) {
    test(`an answer stored as ${name} never passes for a whole one`, async (t) => {
      const state = scratch(t);
      const child = state.ago(60, () => state.spawn());
      state.ago(30, () => {
        child.writeReply("An earlier message.");
        child.writeReply(LONG, {}, body);
        child.writeSessionEnd();
        child.writeRunEnd("ok", { text: LONG });
        child.writeTaskEnd("succeeded", { text: LONG });
      });
      assertFields(await check(state, child), { ...ok(/^An answer that no copy/), result_partial: true });
    });
  }
});

describe("one agent's damaged store", () => {
  test("spoils only its own sessions", async (t) => {
    const state = scratch(t);
    const child = state.spawn({ label: "builder" }).finish("Built.");
    replaceFile(join(state.dir, "agents/other/agent/openclaw-agent.sqlite"), "x".repeat(5000));
    for (const target of [child.key, "builder", child.key.slice(-12)]) assertFields(await check(state, target), ok("Built."));
    assert.deepEqual(await listed(state), [child.key, "agent:other"]);
    for (const target of ["agent:other:main", "nobody"]) await assert.rejects(check(state, target), unreadable("agents/other"));
  });

  test("is never named to another agent", async (t) => {
    const state = scratch(t);
    state.spawn().finish("Built.");
    replaceFile(join(state.dir, "agents/other/agent/openclaw-agent.sqlite"), "x".repeat(5000));
    const tools = toolsFor(state);
    assertFields((await tools.wait()).sessions[0], ok("Built."));
    for (const session_key of ["nobody", "agent:other:main"]) assertFields(await tools.check({ session_key }), { status: "not_found" });
  });

  test("is named over MCP only with --all-sessions", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    replaceFile(join(state.dir, "agents/other/agent/openclaw-agent.sqlite"), "x".repeat(5000));
    const [strict, open] = await Promise.all([connect(t, state), connect(t, state, "--all-sessions")]);
    for (const session_key of ["nobody", "agent:other:main"]) {
      assertFields(await strict.check({ session_key }), { status: "not_found" });
      await assert.rejects(open.check({ session_key }), /agents.other/);
    }
    const { sessions } = await strict.check({ session_keys: [child.key, "nobody"] });
    assert.deepEqual(sessions.map(({ status }) => status), ["closed", "not_found"]);
  });

  test("is still an error over MCP if it is the default agent's", async (t) => {
    const state = scratch(t);
    replaceFile(join(state.dir, "agents/main/agent/openclaw-agent.sqlite"), "x".repeat(5000));
    await assert.rejects((await connect(t, state)).check({ session_key: "nobody" }), /STATE_UNREADABLE.*doctor/);
  });

  test("is not named by a path that the config gives it", async (t) => {
    const state = scratch(t);
    const child = state.spawn().finish("Built.");
    replaceFile(join(state.dir, "openclaw.json"), JSON.stringify({ agents: { list: [{ $include: "team-payroll.json5" }] } }));
    replaceFile(join(state.dir, "team-payroll.json5"), "{ id: ");
    await assert.rejects(check(state, "nobody"), /payroll/);
    const isDiscreet = ({ message }) => /Cannot read/.test(message) && !/payroll/.test(message);
    for (const caller of [toolsFor(state), await connect(t, state)]) {
      await assert.rejects(caller.check({ session_key: "nobody" }), isDiscreet);
      const { sessions } = await caller.check({ session_keys: [child.key, "nobody"] });
      assert.ok(isDiscreet({ message: sessions[1].error }), sessions[1].error);
    }
  });
});
