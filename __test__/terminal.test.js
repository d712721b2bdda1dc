// The CLI as a person sees it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, test } from "node:test";
import { assertFields, scratch, until } from "./support/harness.js";
import { EXECUTABLE, start } from "./support/processes.js";

// util-linux's `script` lends a command a terminal.
if (spawnSync("script", ["-qec", "true", "/dev/null"]).status === 0) {
  const HOSTILE = "A\u001b]0;title\u0007B\u001b[41mC\u009b41mD\u0008E\u001bcF";
  const onTerminal = (state, args, env) => {
    const command = `stty cols 160 rows 40; "${EXECUTABLE}" ${args.join(" ")} --state-dir "${state.dir}"`;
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
        assertInert((await onTerminal(state, ["check", ...args]).done).stdout);
      }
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
