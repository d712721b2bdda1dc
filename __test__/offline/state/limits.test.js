// Oversized stores are refused by name, without being held in memory.
import assert from "node:assert/strict";
import { appendFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { createZstdCompress } from "node:zlib";
import { assertFields, check, ok, scratch, woken } from "../../support/harness.js";
import { EXECUTABLE, start } from "../../support/processes.js";

const MiB = 1024 * 1024;
const exceeded = (limit) => ({ code: "LIMIT_EXCEEDED", message: new RegExp(`${limit} MiB`) });

/** The library refuses, and so does the executable with 400 MiB of memory and 10 s of processor time. */
async function assertRefused(state, { key }, limit) {
  await woken(assert.rejects(check(state, key), exceeded(limit)));
  const capped = `ulimit -d ${400 * 1024}; ulimit -t 10; exec "$@"`;
  const { done } = start("sh", ["-c", capped, "sh", EXECUTABLE, "check", key, "--state-dir", state.dir]);
  assertFields(await done, { code: 5, stderr: exceeded(limit).message });
}

const megabytes = (count) => Array(count).fill(Buffer.alloc(MiB, "x"));
const compress = (parts) => buffer(Readable.from(parts).pipe(createZstdCompress()));

async function endWithAnswerOf(session, size) {
  const event = {
    type: "message",
    timestamp: new Date(session.state.now()),
    message: { role: "assistant", stopReason: "stop", content: [{ type: "text", text: "@" }] },
  };
  const [head, tail] = JSON.stringify(event).split("@");
  session.writeReply("", {}, { event_zstd: await compress([head, ...megabytes(size / MiB), tail]) });
  session.writeSessionEnd();
  return session;
}

for (const file of ["subagents/runs.json", "agents/main/sessions/sessions.json"]) {
  test(`a ${file} over 512 MiB`, async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.spawn();
    truncateSync(join(state.dir, file), 512 * MiB + 1);
    await assertRefused(state, child, 512);
  });
}

test("an acpx record over 512 MiB", async (t) => {
  const state = scratch(t);
  const record = state.record().prompt();
  truncateSync(record.path, 4096 * MiB);
  await assertRefused(state, record, 512);
});

test("a zstd event that expands to 4 GiB", async (t) => {
  const state = scratch(t);
  await assertRefused(state, await endWithAnswerOf(state.session(), 4096 * MiB), 64);
});

test("a zstd event just over 64 MiB is refused, and one just under is read whole", async (t) => {
  const state = scratch(t);
  await assertRefused(state, await endWithAnswerOf(state.session("agent:main:over"), 64 * MiB), 64);
  const report = await check(state, await endWithAnswerOf(state.session("agent:main:under"), 63 * MiB), {
    maxResultChars: 3,
  });
  assertFields(report, { ...ok("xxx"), result_chars: 63 * MiB });
});

test("a JSONL line of 1 GiB", async (t) => {
  const state = scratch(t, "2026.7");
  const session = state.session().finish();
  const path = session.sessions.transcriptPath(session.id);
  truncateSync(path, statSync(path).size + 1024 * MiB);
  appendFileSync(path, "\n");
  await assertRefused(state, session, 64);
});

test("a deleted child's archive that expands to 4 GiB", async (t) => {
  const state = scratch(t);
  const child = state.ago(60, () => state.spawn().finish("x".repeat(5000)).remove());
  const bomb = await compress(megabytes(4096));
  child.sessions.store.exec(`UPDATE session_transcript_archives SET archive_blob = x'${bomb.toString("hex")}'`);
  const answer = await woken(check(state, child).catch((error) => error));
  assertFields(answer, answer.code ? exceeded("(64|512)") : { result_partial: true });
});
