// Up to 2026.7 a stop and a timeout leave much the same records. Each state here is written to match a real gateway's.
import { test } from "node:test";
import { assertFields, check, ok, scratch } from "../../support/harness.js";

const cancelled = { outcome: "cancelled", result: null };
const [STOP, TIMEOUT] = ["This operation was aborted", "request timed out"];

const writeNote = (session, error) => session.writeEvent(() => ({ type: "custom", customType: "openclaw:prompt-error", data: { error } }));
const writeAborted = (session) => session.writeReply([], { stopReason: "aborted", errorMessage: "Request was aborted." });
const trace = (session, promptError) => session.writeTrace("session.ended", { promptError });

function recordTimeout(child) {
  child.writeSessionEnd("timeout", { abortedLastRun: true });
  child.writeRunEnd("timeout");
  child.writeTaskEnd("timed_out");
}

function revive(child) {
  child.writeReplacementRecord(crypto.randomUUID());
  child.addTask("cli");
  child.writeSessionStart();
  child.writePrompt("[System] Your previous turn was interrupted by a gateway reload. Your original task was:");
  child.finish("Done after all.");
}

for (const [note, outcome] of [[STOP, "cancelled"], [TIMEOUT, "timed_out"]]) {
  test(`2026.7: a turn whose abort is noted as "${note}" stays ${outcome} after the next one`, async (t) => {
    const state = scratch(t, "2026.7");
    const session = state.ago(90, () => state.session().useTool());
    state.ago(80, () => [writeAborted(session), writeNote(session, note), session.writeSessionEnd("timeout")]);
    const first = await check(state, session);
    state.ago(70, () => session.start().finish("Later."));
    for (const report of [first, await check(state, first.run_id)]) assertFields(report, { outcome });
  });

  test(`2026.5: a turn whose abort only the trace notes, as "${note}", is ${outcome}`, async (t) => {
    const state = scratch(t, "2026.5");
    const [chat, child] = state.ago(90, () => [state.session(), state.spawn()]);
    state.ago(80, () => [trace(chat, STOP), chat.writeSessionEnd("timeout")]);
    state.ago(70, () => chat.start());
    state.ago(60, () => [chat.writeSessionEnd("timeout"), trace(chat, note), recordTimeout(child), trace(child, note)]);
    state.ago(50, () => child.followUp().finish("Later."));
    for (const target of [chat, child.runId]) assertFields(await check(state, target), { outcome });
    for (const setAside of ["reset", "remove"]) {
      state.ago(40, () => child[setAside]());
      assertFields(await check(state, child.runId), { outcome });
    }
  });

  test(`2026.5: narration that is copied after the note "${note}" is no answer`, async (t) => {
    const state = scratch(t, "2026.5");
    const session = state.ago(90, () => state.session().useTool("Let me look."));
    state.ago(80, () => [writeNote(session, note), session.writeSessionEnd("timeout"), session.writeReply("Let me look.", { api: "cli" })]);
    const first = await check(state, session);
    state.ago(70, () => session.start().finish("Later."));
    for (const report of [first, await check(state, first.run_id)]) assertFields(report, { outcome, result: null });
  });
}

test("2026.5: a stopped child's long narration, copied after the note, is no answer", async (t) => {
  const state = scratch(t, "2026.5");
  const narration = "Let me look. ".repeat(50).trim();
  const child = state.ago(90, () => state.spawn().useTool(narration));
  state.ago(80, () => [writeNote(child, STOP), recordTimeout(child), child.writeReply(narration, { api: "cli" })]);
  assertFields(await check(state, child), cancelled);
});

for (const [runTimeoutSeconds, outcome] of [[0, "cancelled"], [8, "timed_out"]]) {
  test(`2026.7: an abort with no note is ${outcome} under a time limit of ${runTimeoutSeconds}`, async (t) => {
    const state = scratch(t, "2026.7");
    const child = state.ago(90, () => state.spawn({ record: { runTimeoutSeconds } }));
    state.ago(80, () => [writeAborted(child), recordTimeout(child)]);
    assertFields(await check(state, child), { outcome });
  });
}

const ends = [
  ["was stopped with a note", "cancelled", (child) => [child.useTool(), writeNote(child, STOP), writeAborted(child), recordTimeout(child)]],
  ["had its task cancelled", "cancelled", (child) => [child.writeTaskEnd("cancelled", { tasks: child.tasks.slice(0, 1) }), recordTimeout(child)]],
  ["timed out", "timed_out", recordTimeout],
];
for (const [how, outcome, end] of ends) {
  test(`2026.5: a child that ${how} stays ${outcome} when a later restart runs it again`, async (t) => {
    const state = scratch(t, "2026.5");
    const child = state.ago(300, () => state.spawn());
    state.ago(290, () => end(child));
    state.ago(100, () => revive(child));
    assertFields(await check(state, child.runId), { outcome, result: null });
    assertFields(await check(state, child.key), ok("Done after all."));
  });
}

test("2026.5: a child that is run again straight after its timeout is the same run", async (t) => {
  const state = scratch(t, "2026.5");
  const child = state.ago(300, () => state.spawn());
  state.ago(290, () => recordTimeout(child));
  state.ago(285, () => revive(child));
  assertFields(await check(state, child.runId), ok("Done after all."));
});
