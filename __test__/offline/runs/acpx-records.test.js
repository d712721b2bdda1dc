// acpx records that OpenClaw's own stores know nothing of.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { aLookLater, assertFields, assertUnfinished, check, scratch, wait, woken } from "../../support/harness.js";
import { AcpxRecord, acpKey, writeShortRecord } from "../../support/records.js";

const unknown = (result) => ({ status: "closed", outcome: "unknown", result });

describe("a short record", () => {
  test("gives the fields that existing scripts read", async (t) => {
    const state = scratch(t);
    const key = acpKey();
    const file = writeShortRecord(state.recordsDir, key);
    assertFields(await check(state, key), { status: "running", session_key: key, message_count: 1 });
    const timeout = {
      status: "timeout",
      session_key: key,
      timeout_seconds: 0.05,
      last_closed: false,
      message_count: 1,
    };
    assertFields(await wait(state, key, { timeoutSeconds: 0.05 }), timeout);
    writeShortRecord(state.recordsDir, key, { answer: "Built." });
    const closed = {
      session_key: key,
      file,
      closed_at: "2026-05-22T02:00:00Z",
      message_count: 2,
      cwd: "/repo",
      pid: 4242,
    };
    assertFields(await wait(state, key), { ...unknown("Built."), ...closed });
  });

  for (const folder of ["workspace/state/sessions", "agents/codex/sessions", "acpx/sessions"]) {
    test(`is found in ${folder}, under a raw or an encoded name`, async (t) => {
      const state = scratch(t);
      for (const encoded of [true, false]) {
        const key = acpKey();
        writeShortRecord(join(state.dir, folder), key, { answer: "Built.", encoded });
        assertFields(await check(state, key), { ...unknown("Built."), session_key: key });
      }
    });
  }

  const messages = {
    "an Assistant tag": [{ Assistant: { content: [{ Text: "Built." }] } }],
    "a lower-case tag": [{ assistant: { content: [{ Text: "Built." }] } }],
    "a plain string as content": [{ Assistant: { content: "Built." } }],
    "plain strings as blocks": [{ Assistant: { content: ["Built."] } }],
    "a Resume marker": ["Resume", { Agent: { content: [{ Text: "Built." }] } }],
  };
  for (const [name, list] of Object.entries(messages)) {
    test(`may hold ${name}`, async (t) => {
      const state = scratch(t);
      const key = acpKey();
      writeShortRecord(state.recordsDir, key, { answer: "", messages: list, cwd: undefined, pid: undefined });
      assertFields(await check(state, key), { ...unknown("Built."), cwd: null, pid: null });
    });
  }
});

describe("a record as acpx writes it", () => {
  test("gives its last text blocks joined by newlines, without narration, thinking or tools", async (t) => {
    const state = scratch(t);
    const blocks = [
      { Thinking: { text: "private" } },
      "Let me look.",
      { ToolUse: { raw_input: "secret" } },
      "It is 42.",
      "Really.",
    ];
    assertFields(
      await check(
        state,
        state
          .record()
          .prompt()
          .say(...blocks)
          .close(),
      ),
      unknown("It is 42.\nReally."),
    );
  });

  test("is not closed by a tool's input that says closed", async (t) => {
    const state = scratch(t);
    await assertUnfinished(
      state,
      state
        .record()
        .prompt()
        .say({ ToolUse: { input: { closed: true } } }),
    );
  });

  test("marks a text that acpx cut, even inside an emoji", async (t) => {
    const state = scratch(t);
    for (const text of ["x".repeat(9000), `${"x".repeat(7996)}🙂 and more`]) {
      const report = await check(state, state.record().prompt().say(text).close());
      assertFields(report, { ...unknown(/^x{7996}/), result_partial: true });
      assert.ok(report.result.isWellFormed());
    }
  });

  test("doesn't mark a short text that ends in dots", async (t) => {
    const state = scratch(t);
    assertFields(await check(state, state.record().prompt().say("Well...").close()), {
      result: "Well...",
      result_partial: undefined,
    });
  });

  test("doesn't pass the last turn's answer off as this one's", async (t) => {
    const state = scratch(t);
    const record = state.record({ persistent: true }).prompt().say("First.").prompt("Again.").close();
    assertFields(await check(state, record), unknown(null));
  });

  test("is chosen from several by its prompt, not by being the newest", async (t) => {
    const state = scratch(t);
    const { key } = state.record().prompt().say("First.").close();
    const second = state.record({ key }).prompt();
    state.record({ key }).close();
    await assertUnfinished(state, key);
    second.say("Second.").close();
    state.record({ key });
    assertFields(await check(state, key), { ...unknown("Second."), file: second.path });
  });

  test("is not finished while it is closed, empty and new", async (t) => {
    const state = scratch(t);
    await assertUnfinished(state, state.record().close());
  });

  test("is not confused with a write in progress", async (t) => {
    const state = scratch(t);
    const record = state.record().prompt();
    const closed = readFileSync(record.path, "utf8").replace('"closed": false', '"closed": true');
    writeFileSync(`${record.path}.77.1700000000000.tmp`, closed);
    new AcpxRecord(join(state.recordsDir, "acpx-write-1"), { key: record.key }).prompt().say("Not yet.").close();
    await assertUnfinished(state, record);
  });

  test("is read again when it is half written", async (t) => {
    const state = scratch(t);
    const record = state.record().prompt().say("Built.").close();
    const whole = readFileSync(record.path);
    writeFileSync(record.path, whole.subarray(0, whole.length / 2));
    const report = wait(state, record);
    await aLookLater(state);
    writeFileSync(record.path, whole);
    assertFields(await woken(report), unknown("Built."));
  });
});
