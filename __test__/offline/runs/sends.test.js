// Up to 2026.7, what `sessions_send` does to a session shows only in other files than its transcript.
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { aLookLater, assertFields, begin, check, ok, scratch, woken } from "../../support/harness.js";

const transcriptOf = (session) => session.sessions.transcriptPath(session.id);
const send = (parent, child) => parent.useTool("", { name: "sessions_send", output: JSON.stringify({ status: "accepted", sessionKey: child.key }) });
const trace = (session, prompt) => session.writeTrace("prompt.submitted", { prompt });

function promptlessTurn(session, prompt, reply) {
  session.newRun();
  session.writeSessionStart();
  trace(session, prompt);
  session.finish(reply);
}

const ANNOUNCE_STEP = "[Inter-session message] sourceTool=sessions_send\nAgent-to-agent announce step.";
const LAST_TURNS = {
  "an answer": [(session) => session.finish("Mine."), ok("Mine.")],
  "a failure": [(session) => session.fail(), { outcome: "failed", result: null }],
  "a reset": [(session) => session.finish("Mine.").reset(), ok("Mine.")],
};

for (const [name, [end, expected]] of Object.entries(LAST_TURNS)) {
  test(`2026.7: an announcement with no prompt does not replace a later turn that ended in ${name}`, async (t) => {
    const state = scratch(t, "2026.7");
    const session = state.ago(90, () => state.session().useTool());
    state.ago(90, () => trace(session, "Do the job."));
    const { run_id } = await check(state, session);
    state.ago(80, () => end(session));
    state.ago(60, () => promptlessTurn(session, ANNOUNCE_STEP, "An announcement."));
    assertFields(await check(state, session), { ...expected, run_id });
    assertFields(await check(state, run_id), expected);
  });
}

test("2026.7: any other turn with no prompt has its own answer", async (t) => {
  const state = scratch(t, "2026.7");
  const session = state.ago(90, () => state.session().finish("Mine."));
  state.ago(80, () => promptlessTurn(session, ANNOUNCE_STEP, "An announcement."));
  state.ago(70, () => session.start().finish("Mine again."));
  state.ago(60, () => promptlessTurn(session, "[Internal task completion event]", "My child is done."));
  assertFields(await check(state, session), ok("My child is done."));
});

test("2026.7: a message that was read before a reset holds no later run back", async (t) => {
  const state = scratch(t, "2026.7");
  const [parent, child] = state.ago(90, () => [state.session(), state.spawn().finish("First.")]);
  state.ago(20, () => [child.followUp(), send(parent, child)]);
  state.ago(15, () => child.finish("Second."));
  state.ago(10, () => child.reset());
  state.ago(5, () => child.writeSessionStart());
  state.ago(5, () => child.writePrompt());
  child.writeReply("Third.");
  child.writeSessionEnd();
  assertFields(await check(state, child), ok("Third."));
});

test("2026.7: a queued message is not missed while its sender's transcript is rewritten", async (t) => {
  const state = scratch(t, "2026.7");
  const [parent, child] = state.ago(90, () => [state.session(), state.spawn()]);
  state.ago(80, () => send(parent, child));
  const waiting = await begin(state, child);
  const whole = readFileSync(transcriptOf(parent));
  writeFileSync(`${transcriptOf(parent)}.lock`, JSON.stringify({ pid: process.pid }));
  writeFileSync(transcriptOf(parent), whole.subarray(0, -20));
  child.finish("First.");
  await aLookLater(state);
  writeFileSync(transcriptOf(parent), whole);
  child.followUp().finish("Second.");
  assertFields(await woken(waiting.report), ok("Second."));
});

test("2026.7: an answer that the host hands back is no run, also after a person's turn", async (t) => {
  const state = scratch(t, "2026.7");
  const parent = state.ago(100, () => state.session());
  const child = state.ago(90, () => state.spawn({ parent: parent.key }).finish("First."));
  state.ago(80, () => child.followUp().finish("Second."));
  state.ago(75, () => parent.writeSentPrompt("Second.", child.key));
  state.ago(70, () => [child.newRun(), child.writeSessionStart(), child.writePrompt("From a person."), child.writeReply("Third."), child.writeSessionEnd()]);
  state.ago(60, () => child.followUp("Second.").finish("NO_REPLY"));
  assertFields(await check(state, child.key), ok("Third."));
});
