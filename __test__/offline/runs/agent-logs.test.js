// What Codex's and Claude's own logs add to the host's records.
import { appendFileSync, mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { ClaudeLog, CodexLog } from "../../support/agent-logs.js";
import { assertFields, check, ok, scratch } from "../../support/harness.js";

const CWD = "/work/my project.é🦞";
const failed = (error) => ({ status: "closed", outcome: "failed", result: null, error });

/** An ACP child at work, with the log that its record names. */
function spawnLogged(state, Log, options) {
  const log = new Log(state, { cwd: CWD, ...options });
  const child = state.spawnAcp({ cwd: CWD });
  child.acpx.save({ acp_session_id: log.id });
  return { child, log };
}

for (const [vendor, Log] of Object.entries({ Codex: CodexLog, Claude: ClaudeLog })) {
  describe(`${vendor}'s log`, { concurrency: true }, () => {
    test("fails a run that the host calls a success", async (t) => {
      const state = scratch(t);
      const { child, log } = spawnLogged(state, Log);
      log.prompt().reply("Let me look.", "shell").fail("Out of credit.");
      child.finish("Out of credit.");
      assertFields(await check(state, child), failed("Out of credit."));
    });

    test("outranks an answer that looks like an error", async (t) => {
      const state = scratch(t);
      const { child, log } = spawnLogged(state, Log);
      const answer = "unexpected status 401 Unauthorized: no key, url: http://localhost/v1";
      log.prompt().reply("Let me look.", "shell").reply(answer);
      child.acpx.say("Let me look.", { ToolUse: { id: "t1" } });
      child.writeAgentEnd("succeeded", { answer });
      child.writeTranscript();
      child.writeHostEnd();
      assertFields(await check(state, child), ok(answer));
    });

    test("gives back a character that the adapter has garbled, in that answer only", async (t) => {
      const state = scratch(t);
      for (const [recorded, result] of [["构建\ufffd\ufffd经通过。", "构建已经通过。"], ["另一\ufffd个。", "另一\ufffd个。"]]) {
        const { child, log } = spawnLogged(state, Log);
        log.prompt().reply("构建已经通过。");
        assertFields(await check(state, child.finish(recorded)), ok(result));
      }
    });

    test("counts each reply's fresh tokens once", async (t) => {
      const state = scratch(t);
      const { child, log } = spawnLogged(state, Log);
      log.prompt().reply("Let me look.", "shell").reply("Built.");
      child.finish("Built.");
      assertFields(await check(state, child), { usage: { input_tokens: 120, output_tokens: 20 } });
    });

    test("speaks only for the turn of the run in question", async (t) => {
      const state = scratch(t);
      const log = state.ago(600, () => new Log(state, { cwd: CWD }).prompt().fail("An old failure."));
      const child = state.spawnAcp({ cwd: CWD });
      child.acpx.save({ acp_session_id: log.id });
      log.prompt().reply("Built.");
      child.finish("Built.");
      state.ago(-600, () => log.prompt().fail("A later failure."));
      assertFields(await check(state, child), ok("Built."));
    });

    test("is read past damaged lines, and from near the end when it is huge", async (t) => {
      const state = scratch(t);
      const { child, log } = spawnLogged(state, Log);
      log.prompt();
      truncateSync(log.path, 2 ** 33);
      appendFileSync(log.path, Buffer.from('\n\xff\xfe\n[]\n{"type":"assistant","message":7}\n', "latin1"));
      log.fail("Out of credit.");
      appendFileSync(log.path, '{"type":"assi');
      child.finish("Out of credit.");
      assertFields(await check(state, child), failed("Out of credit."));
    });

    for (const [how, spoil] of Object.entries({
      missing() {},
      "a folder": (path) => mkdirSync(path),
      "not JSON": (path) => writeFileSync(path, "\0".repeat(1000)),
    })) {
      test(`is no evidence when it is ${how}`, async (t) => {
        const state = scratch(t);
        const { child, log } = spawnLogged(state, Log);
        spoil(log.path);
        child.finish("Built.");
        assertFields(await check(state, child), ok("Built."));
      });
    }
  });
}

test("Codex's log is found in any time zone, and in the home that the acpx plugin gives it", async (t) => {
  const state = scratch(t);
  for (const options of [{ hoursAhead: 14 }, { hoursAhead: -12 }, { home: join(state.dir, "acpx/codex-home") }]) {
    const { child, log } = spawnLogged(state, CodexLog, options);
    log.prompt().fail("Out of credit.");
    child.finish("Out of credit.");
    assertFields(await check(state, child), failed("Out of credit."));
  }
});

describe("a claude-cli child in its first turn", { concurrency: true }, () => {
  function spawnOnClaude(state) {
    const child = state.spawn({ cwd: CWD });
    child.writeEntry({ model: "claude-opus-4-6" });
    return child;
  }

  test("shows what its own log says, and not its sibling's", async (t) => {
    const state = scratch(t);
    const child = spawnOnClaude(state);
    new ClaudeLog(state, { cwd: CWD }).run(1).prompt("Do another job.").reply("The sibling's step.", "Read");
    new ClaudeLog(state, { cwd: CWD }).run(2).prompt().reply("Step 1.", "Read").reply("Step 2.", "Bash");
    assertFields(await check(state, child), { status: "running", last_message: "Step 2.", activity: "Bash", tool_calls: 2 });
  });

  test("borrows no log when two have its prompt", async (t) => {
    const state = scratch(t);
    const child = spawnOnClaude(state);
    for (const pid of [1, 2]) new ClaudeLog(state, { cwd: CWD }).run(pid).prompt().reply("Whose?", "Bash");
    assertFields(await check(state, child), { status: "running", last_message: undefined });
  });
});

test("what Codex says on its way is no answer, though the host stores it as a final message", async (t) => {
  const state = scratch(t);
  const child = state.spawn();
  child.writeReply("I'll check the tests.", { idempotencyKey: "codex-app-server:thread:turn:commentary:1" });
  child.finish("NO_REPLY");
  assertFields(await check(state, child), { ...ok(null), silent: true });
});
