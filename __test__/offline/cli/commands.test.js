import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { startGateway } from "../../support/gateway.js";
import { aLookLater, assertFields, check, scratch, scratchFolder, until, wait, woken } from "../../support/harness.js";
import {
  EXECUTABLE,
  HAS_PROC,
  PACKAGE,
  childrenOf,
  cli,
  isAlive,
  resourcesOf,
  start,
  startCli,
} from "../../support/processes.js";

const LAUNCHER = join(PACKAGE, "bin/sessions-wait.js");

/** One session for each exit code. */
function everyKind(t) {
  const state = scratch(t);
  const damaged = state.record().prompt();
  writeFileSync(damaged.path, "{ torn");
  const keys = {
    0: state.spawn().finish("Built.").key,
    1: state.spawn().fail("400 bad schema").key,
    3: "agent:main:nobody",
    4: state.record().prompt().say("Perhaps.").close().key,
    5: damaged.key,
    124: state.spawn().key,
  };
  return { state, keys };
}

describe("exit codes", () => {
  test("of one target, from wait and from check", async (t) => {
    const { state, keys } = everyKind(t);
    for (const [code, key] of Object.entries(keys)) {
      assertFields(await cli(state, ["wait", key, "--timeout", "0"]), { code: Number(code) });
      assertFields(await cli(state, ["check", key]), { code: Number(code) });
    }
  });

  test("1 for every bad end, and 3 for an ambiguous target", async (t) => {
    const state = scratch(t);
    const children = [
      state.spawn({ label: "twin" }).timeOut(),
      state.spawn({ label: "twin", parent: "agent:main:b" }).cancel(),
      state.spawn(),
    ];
    await startGateway(state).kill();
    for (const { key } of children) assertFields(await cli(state, ["check", key]), { code: 1, stdout: "" });
    assertFields(await cli(state, ["check", "twin"]), { code: 3, stdout: "", stderr: new RegExp(children[1].key) });
  });

  test("of a group: the first of 5, 3, 1, 124, 4, 0 that applies", async (t) => {
    const { state, keys } = everyKind(t);
    const order = [5, 3, 1, 124, 4, 0];
    for (const [n, code] of order.entries()) {
      const targets = [...order.slice(n), 0].reverse().map((kind) => keys[kind]);
      assertFields(await cli(state, ["wait", ...targets, "--timeout", "0"]), { code });
    }
  });

  test("of a group whose condition was met: never 124", async (t) => {
    const { state, keys } = everyKind(t);
    assertFields(await cli(state, ["wait", keys[0], keys[124], "--any"]), { code: 0 });
    assertFields(await cli(state, ["wait", keys[0], keys[4], keys[124], "--min-finished", "2"]), { code: 4 });
    assertFields(await cli(state, ["wait", keys[1], keys[124], "--fail-fast"]), { code: 1 });
  });

  test("2 for bad usage, with the reason on stderr", async (t) => {
    const state = scratch(t);
    const flags = [
      ["--timeout", "soon"],
      ["--timeout=-1"],
      ["--timeout", "NaN"],
      ["--timeout", "8d"],
      ["--after", "yesterday"],
      ["--min-finished", "2"],
      ["--colour"],
    ];
    for (const args of [
      ["wait"],
      ["check", ""],
      ["wait", "x".repeat(1025)],
      ...flags.map((flag) => ["wait", "builder", ...flag]),
    ]) {
      assertFields({ args, ...(await cli(state, args)) }, { code: 2, stdout: "", stderr: /\w/ });
    }
    for (const args of [[], ["frobnicate"]]) assertFields(await start(EXECUTABLE, args).done, { code: 2 });
  });
});

describe("in a pipe", () => {
  test("wait prints the result and nothing else", async (t) => {
    const state = scratch(t);
    const session = state.ago(60, () => state.session().finish("Last turn."));
    const { done } = startCli(state, [
      "wait",
      session.key,
      "--after",
      new Date().toISOString(),
      "--poll-interval",
      "60",
    ]);
    await aLookLater(state);
    session.start().useTool();
    await aLookLater(state);
    session.finish("Line one.\n\tLine two: \u001b[1m🙂");
    assertFields(await woken(done), { code: 0, stdout: "Line one.\n\tLine two: \u001b[1m🙂\n", stderr: "" });
  });

  test("wait says when the run had ended before it began", async (t) => {
    const state = scratch(t);
    const { key } = state.ago(2.5 * 3600, () => state.spawn().finish("Built."));
    assertFields(await cli(state, ["wait", key]), { stdout: "Built.\n", stderr: /2 ?h.*ago.*--after/s });
  });

  test("a failure's reason goes to stderr", async (t) => {
    const { state, keys } = everyKind(t);
    assertFields(await cli(state, ["check", keys[1]]), { stdout: "", stderr: /400 bad schema/ });
    assertFields(await cli(state, ["check", keys[5]]), { stdout: "", stderr: /\.json/ });
  });

  test("--json prints the library's report", async (t) => {
    const { state, keys } = everyKind(t);
    for (const key of [keys[0], keys[3], keys[4]]) {
      assert.deepEqual(JSON.parse((await cli(state, ["check", key, "--json"])).stdout), await check(state, key));
    }
  });

  test("each result of a group follows a line with its key and outcome", async (t) => {
    const { state, keys } = everyKind(t);
    const { stdout } = await cli(state, ["wait", keys[0], keys[4]]);
    assert.match(stdout, new RegExp(`^.*${keys[0]}.*ok.*\nBuilt\\.\n+.*${keys[4]}.*unknown.*\nPerhaps\\.\n+$`));
  });

  test("a long result is whole, and a reader that leaves early causes no noise", async (t) => {
    const state = scratch(t);
    const answer = "é漢🙂 0123456789\n".repeat(50_000).trim();
    const { key } = state.spawn().finish(answer);
    assert.ok((await cli(state, ["check", key])).stdout === `${answer}\n`);
    for (const args of [["check", key], ["check", key, "--json"], ["list"]]) {
      const { child, done } = startCli(state, args);
      child.stdout.destroy();
      const { code, signal, stderr } = await done;
      assert.deepEqual([[0, 141].includes(code) || signal === "SIGPIPE", stderr], [true, ""]);
    }
  });
});

describe("options", () => {
  test("durations may be typed as 90, 90s or 15m", async (t) => {
    const state = scratch(t);
    const [running, done] = [state.spawn().key, state.spawn().finish().key];
    for (const [typed, seconds] of [
      ["0", 0],
      ["0.1", 0.1],
      ["0.1s", 0.1],
      ["0.005m", 0.3],
    ]) {
      const { stdout } = await cli(state, ["wait", running, "--json", "--timeout", typed]);
      assertFields(JSON.parse(stdout), { status: "timeout", timeout_seconds: seconds });
    }
    for (const typed of ["90", "90s", "15m", "2h"])
      assertFields(await cli(state, ["wait", done, "--timeout", typed, "--poll-interval", typed]), { code: 0 });
  });

  test("--agent scopes a bare key, and --artifact repeats", async (t) => {
    const state = scratch(t);
    for (const agent of ["main", "ops"]) state.session(`agent:${agent}:deploy`).finish(`From ${agent}.`);
    const { stdout } = await cli(state, [
      "wait",
      "deploy",
      "--agent",
      "ops",
      "--artifact",
      "*.md",
      "--artifact",
      "*.txt",
      "--json",
    ]);
    assertFields(JSON.parse(stdout), { result: "From ops.", missing_artifacts: ["*.md", "*.txt"] });
  });

  test("--children-of means all children, heard or not, and list shows them", async (t) => {
    const state = scratch(t);
    const keys = [
      state.ago(3 * 86_400, () => state.spawn({ announce: true }).finish().deliver()).key,
      state.spawn({ label: "builder" }).finish().key,
    ];
    const stranger = state.spawn({ parent: "agent:main:other" });
    const group = JSON.parse((await cli(state, ["wait", "--children-of", "agent:main:main", "--json"])).stdout);
    assert.deepEqual(
      group.sessions.map((report) => report.session_key),
      keys,
    );
    const listed = JSON.parse((await cli(state, ["list", "--json"])).stdout);
    assert.deepEqual(
      listed.map((report) => report.session_key),
      [stranger.key, ...keys.toReversed()],
    );
    assertFields(await cli(state, ["list"]), {
      code: 0,
      stdout: new RegExp(`${keys[1]}.*builder|builder.*${keys[1]}`),
    });
  });
});

describe("a child that needs a person", () => {
  test("--attention exits 124 with the question, and no hint for a model", async (t) => {
    const state = scratch(t);
    const { key } = state.spawn().ask("Which branch?");
    const found = await woken(cli(state, ["wait", key, "--attention"]));
    assertFields(found, { code: 124, stdout: "", stderr: `sessions-wait: ${key}: paused. It asks: Which branch?\n` });
  });

  test("--max-idle exits 124", async (t) => {
    const state = scratch(t);
    const { key } = state.ago(600, () => state.spawn());
    assertFields(await woken(cli(state, ["wait", key, "--max-idle", "5m"])), { code: 124, stderr: /nothing for 10m/ });
  });

  test("in Node, a question wakes the process once", async (t) => {
    const state = scratch(t);
    const child = state.spawn().ask("Which branch?");
    assertFields(await woken(wait(state, child, { attention: true })), { status: "running", woke_for: "question" });
    assertFields(await wait(state, child, { attention: true, timeoutSeconds: 0.1 }), { status: "timeout", needs: "answer" });
    child.resume().ask("And which tag?");
    assertFields(await woken(wait(state, child, { attention: true })), { woke_for: "question", question: "And which tag?" });
  });
});

test("a state folder that is not there is an error for every command", async () => {
  const dir = join(scratchFolder(), "typo");
  for (const args of [["list"], ["list", "--tree", "a"], ["check", "a"], ["wait", "a", "--timeout", "0"], ["watch", "--timeout", "0"]]) {
    assertFields({ args, ...(await cli({ dir }, args)) }, { code: 5, stdout: "", stderr: /no state folder at .*typo/ });
  }
});

test("completions know the commands and their flags", async () => {
  const complete = 'source <("$0" completions bash); COMP_WORDS=(sessions-wait list --ou); COMP_CWORD=2; $(complete -p sessions-wait | grep -o "_sessions[^ ]*") sessions-wait --ou list; echo "${COMPREPLY[@]}"';
  assertFields(await start("bash", ["-c", complete, EXECUTABLE]).done, { stdout: "--outcome\n" });
});

describe("ways to start it", () => {
  test("the executable runs alone, with nothing in its environment", async (t) => {
    const state = scratch(t);
    const alone = join(scratchFolder(), "sessions-wait");
    copyFileSync(EXECUTABLE, alone);
    const { done } = start(alone, ["check", state.spawn().finish("Built.").key, "--state-dir", state.dir], { env: {} });
    assertFields(await done, { code: 0, stdout: "Built.\n" });
  });

  test("the launcher passes on output and exit codes", async (t) => {
    const { state, keys } = everyKind(t);
    const launch = (key) => start(process.execPath, [LAUNCHER, "check", key, "--state-dir", state.dir]).done;
    assertFields(await launch(keys[0]), { code: 0, stdout: "Built.\n" });
    assertFields(await launch(keys[124]), { code: 124 });
  });

  if (HAS_PROC) {
    test("Ctrl-C ends a wait", async (t) => {
      const state = scratch(t);
      const { child, done } = startCli(state, ["wait", state.spawn().key]);
      await until("it watches", () => resourcesOf(child.pid).watches > 0);
      child.kill("SIGINT");
      const { code, signal } = await done;
      assert.ok(signal === "SIGINT" || code === 130, `it ended with ${code ?? signal}`);
    });

    test("a launcher that is terminated leaves no wait behind", async (t) => {
      const state = scratch(t);
      const { child } = start(process.execPath, [
        LAUNCHER,
        "wait",
        state.spawn().key,
        "--state-dir",
        state.dir,
        "--timeout",
        "30",
      ]);
      const waiter = await until("it watches", () =>
        [child.pid, ...childrenOf(child.pid)].find((pid) => resourcesOf(pid).watches > 0),
      );
      child.kill("SIGTERM");
      await until("the wait is gone", () => !isAlive(waiter));
    });
  }
});

test("list tells a mistyped parent from one without children", async (t) => {
  const state = scratch(t);
  assertFields(await cli(state, ["list", "--children-of", state.session().key]), { code: 0, stdout: "" });
  assertFields(await cli(state, ["list", "--children-of", "typo"]), { code: 3, stderr: /Nothing/ });
});
