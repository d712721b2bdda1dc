// Whatever is remembered between looks, a report is never stale.
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { replaceFile } from "../../support/files.js";
import { assertFields, assertUnfinished, begin, check, ok, scratch, woken } from "../../support/harness.js";
import { acpKey, writeShortRecord } from "../../support/records.js";
import { LAYOUTS } from "../../support/state.js";

const ROUNDS = Array.from({ length: 200 }, (_, n) => `Answer ${String(n).padStart(3, "0")}.`);

test("a record rewritten at the same size, faster than file times tick", async (t) => {
  const state = scratch(t);
  const key = acpKey();
  const path = writeShortRecord(state.recordsDir, key);
  for (const write of [writeFileSync, replaceFile]) {
    for (const answer of ROUNDS) {
      write(path, JSON.stringify({ closed: true, messages: [{ Assistant: { content: answer } }] }));
      assertFields(await check(state, key), { result: answer });
    }
  }
});

for (const layout of LAYOUTS) {
  test(`${layout}: turn after turn of one session`, async (t) => {
    const state = scratch(t, layout);
    const session = state.session().finish();
    for (const answer of ROUNDS.slice(0, 50)) {
      assertFields(await check(state, session.start()), { status: "running" });
      assertFields(await check(state, session.finish(answer)), ok(answer));
    }
  });

  test(`${layout}: the answer after thousands of tool calls`, async (t) => {
    const state = scratch(t, layout);
    const child = state.ago(60, () => state.spawn());
    state.fill(2000, () => child.useTool("Next file.", { output: "x".repeat(500) }));
    assertFields(await check(state, child.finish("Built.")), { ...ok("Built."), message_count: 4002 });
  });

  test(`${layout}: the second turn of a persistent ACP child`, async (t) => {
    const state = scratch(t, layout);
    const child = state.ago(60, () => state.spawnAcp({ persistent: true }).finish("First."));
    assertFields(await check(state, child), ok("First."));
    child.newRun();
    child.addTask("acp");
    child.acpx.prompt("Again.", child.currentRunId);
    await assertUnfinished(state, child);
    const { report } = await begin(state, child);
    child.writeSessionStart();
    if (state.since("2026.8")) child.writePrompt();
    child.writeAgentEnd("succeeded", { answer: "Second." });
    child.writeTranscript();
    child.endedAt = undefined;
    child.writeSessionEnd();
    assertFields(await woken(report), ok("Second."));
  });
}

for (const layout of LAYOUTS) {
  test(`${layout}: an end is never judged by one store's new state and another's old`, async (t) => {
    const state = scratch(t, layout);
    const ends = [
      ["spawnAcp", "fail", { outcome: "failed", error: /Its own text/ }],
      ["spawnAcp", "cancel", { outcome: "cancelled" }],
      ["spawnAcp", "finish", ok("Its own text.")],
      ["spawn", "fail", { outcome: "failed", error: /Its own text/ }],
      ["spawn", "cancel", { outcome: "cancelled" }],
      ["spawn", "finish", ok("Its own text.")],
    ];
    // Many waits make each round of reading long, and the writes land in the middle of it.
    const children = state.fill(90, (n) => state[ends[n % ends.length][0]]());
    const waits = await Promise.all(children.map((child) => begin(state, child, { timeoutSeconds: 60 })));
    children.forEach((child, n) => child[ends[n % ends.length][1]]("Its own text."));
    for (const [n, { report }] of waits.entries()) assertFields(await report, ends[n % ends.length][2]);
  });
}

test("a database that a short-lived writer opens, changes and closes", async (t) => {
  const state = scratch(t);
  const session = state.session().finish();
  for (const answer of ROUNDS.slice(0, 60)) {
    session.start().finish(answer);
    state.close();
    assertFields(await check(state, session), ok(answer));
    session.sessions.store.open();
  }
});

test("a JSONL transcript that is rewritten shorter", async (t) => {
  const state = scratch(t, "2026.7");
  const child = state.spawn().useTool("x".repeat(10_000)).useTool("Reading.");
  const { report } = await begin(state, child);
  const path = child.sessions.transcriptPath(child.id);
  writeFileSync(path, readFileSync(path, "utf8").split("\n").toSpliced(2, 2).join("\n"));
  child.finish("Built.");
  assertFields(await woken(report), { ...ok("Built."), message_count: 4 });
});

test("a message that was rewound off the active branch", async (t) => {
  const state = scratch(t);
  const session = state.session();
  session.writeReply("Kept.");
  session.finish("Rewound.");
  session.sessions.store.remove("session_transcript_active_events", "event_seq", session.events.length - 1);
  assertFields(await check(state, session), ok("Kept."));
});

test("a session that was reset has no answer from before", async (t) => {
  for (const layout of LAYOUTS) {
    const state = scratch(t, layout);
    assertFields(await check(state, state.session().finish("Before.")), ok("Before."));
    assertFields(await check(state, state.session().finish("NO_REPLY")), { ...ok(null), silent: true });
  }
});
