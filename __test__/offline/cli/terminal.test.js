// The CLI as a person sees it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, test } from "node:test";
import { assertFields, scratch, until } from "../../support/harness.js";
import { EXECUTABLE, start } from "../../support/processes.js";

// util-linux's `script` lends a command a terminal.
if (spawnSync("script", ["-qec", "true", "/dev/null"]).status === 0) {
  const HOSTILE = "A\u001b]0;title\u0007B\u001b[41mC\u009b41mD\u0008E\u001bcF";
  const onTerminal = (state, args, env) => {
    const command = `stty cols ${env?.COLUMNS ?? 160} rows 40; "${EXECUTABLE}" ${args.join(" ")} --state-dir "${state.dir}"`;
    return start("script", ["-qec", command, "/dev/null"], {
      env: { ...process.env, TERM: "xterm-256color", NO_COLOR: undefined, CI: undefined, ...env },
    });
  };
  const assertInert = (screen) => {
    for (const sequence of ["\u001b]", "\u0007", "\u001b[41m", "\u009b", "\u0008", "\u001bc"])
      assert.ok(!screen.includes(sequence), JSON.stringify(screen));
  };

  describe("on a terminal", () => {
    test("wait shows a live line with the phase and the latest text", async (t) => {
      const state = scratch(t);
      const child = state.queue({ label: "builder" });
      const { output, done } = onTerminal(state, ["wait", child.key]);
      await until("it shows queued", () => output.stdout.includes("queued"));
      child.start().useTool("Reading the tests.");
      await until("it shows the text", () => /running.*Reading the tests/.test(output.stdout));
      child.finish("Built.");
      assertFields(await done, { code: 0, stdout: /Built\.\r\n$/ });
    });

    test("a child's label, text, answer and error can't drive it", async (t) => {
      const state = scratch(t);
      const child = state.spawn({ label: HOSTILE }).useTool(`live ${HOSTILE}`);
      const failed = state.spawn().fail(HOSTILE);
      const live = onTerminal(state, ["wait", child.key]);
      await until("it shows the text", () => live.output.stdout.includes("live"));
      assertInert((await onTerminal(state, ["list"]).done).stdout);
      child.finish(HOSTILE);
      assertInert((await live.done).stdout);
      for (const args of [[failed.key], [child.key, failed.key], [child.key, "--json"]]) {
        for (const command of ["check", "watch"]) assertInert((await onTerminal(state, [command, ...args]).done).stdout);
      }
    });

    for (const columns of [80, 160]) {
      test(`list shows the tree, its errors and its totals in ${columns} columns`, async (t) => {
        const state = scratch(t);
        const root = state.session("agent:main:nightly").finish("Hold on.");
        const builder = state.spawn({ parent: root.key, label: "builder" });
        state.spawn({ parent: builder.key, label: "漢字".repeat(60) }).fail(`400 bad schema${"!".repeat(200)}\nat line 2`);
        builder.finish();
        root.start().finish("All done.");
        const { stdout } = await onTerminal(state, ["list", "--tree", "--since", "8h"], { NO_COLOR: "1", COLUMNS: columns }).done;
        const rows = [/^agent:main:nightly +ok/, /^│ another run +ok/, /^└ builder +ok/, /^ {2}└ 漢字.*… +failed/, /^ +400 bad schema!+…$/];
        const lines = stdout.split("\r\n");
        rows.forEach((row, n) => assert.match(lines[n + 1], row));
        assert.equal(lines.at(-2), "4 runs: 3 ok, 1 failed · 440 tokens");
        assert.ok(lines.every((line) => line.replace(/[漢字]/g, "..").length <= columns), stdout);
        assert.ok(lines[3].endsWith(columns === 80 ? builder.key.slice(-36, -28) : builder.key), lines[3]);
      });
    }

    test("wait leaves a failed child's error and last text, and a summary", async (t) => {
      const state = scratch(t);
      const keys = [state.spawn({ label: "docs" }).finish("Written.").key, state.spawn({ label: "tester" }).useTool("Running them.").fail("Broke.").key];
      const { stdout } = await onTerminal(state, ["wait", ...keys], { NO_COLOR: "1" }).done;
      assert.match(stdout, /== docs ok 0s\s+Written\.\s+== tester failed 0s\s+Broke\.\s+Last text: Running them\..*2 sessions: 1 ok, 1 failed/s);
    });

    test("an ambiguous target shows each candidate's label, state and age", async (t) => {
      const state = scratch(t);
      state.ago(86_400, () => state.spawn({ label: "builder" }).fail());
      state.ago(3600, () => state.spawn({ label: "builder" }));
      const found = await onTerminal(state, ["check", "builder"], { NO_COLOR: "1" }).done;
      assertFields(found, { code: 3, stdout: /builder +running +1h00m ago +agent.*\s+builder +failed +1d00h ago +agent/ });
    });

    test("NO_COLOR is honoured", async (t) => {
      const state = scratch(t);
      const keys = [state.spawn().fail().key, state.spawn().key];
      for (const args of [["list"], ["wait", ...keys, "--timeout", "0.3"]]) {
        const { stdout } = await onTerminal(state, args, { NO_COLOR: "1" }).done;
        assert.deepEqual(
          stdout
            .split("\u001b")
            .slice(1)
            .filter((rest) => /^\[[\d;]*m/.test(rest)),
          [],
        );
      }
    });
  });
}
