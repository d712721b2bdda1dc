// Runs each script of docs/recipes.md as it is printed. Small scripts stand in for the other programs that it calls.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, test } from "node:test";
import { assertFields, scratch, scratchFolder, until, woken } from "../../support/harness.js";
import { EXECUTABLE, PACKAGE, start } from "../../support/processes.js";
import { announce } from "../../support/watching.js";

const PAGE = readFileSync(join(PACKAGE, "docs/recipes.md"), "utf8");
const tested = new Set();

const STAND_INS = {
  notify: 'echo "$1"',
  openclaw: 'case $1 in sessions-wait) exec "$@";; *) touch "$(dirname "$0")/called";; esac',
  // `docker exec` passes its arguments on as they are, and `ssh` joins them for a shell.
  docker: 'shift 2; exec "$@"',
  ssh: 'shift; exec sh -c "$*"',
};

function recipe(heading, play) {
  tested.add(heading);
  test(heading, (t) => {
    const [state, folder] = [scratch(t), scratchFolder()];
    for (const [name, body] of Object.entries(STAND_INS)) writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    const env = { ...process.env, OPENCLAW_STATE_DIR: state.dir, PATH: [folder, dirname(EXECUTABLE), process.env.PATH].join(delimiter) };
    const run = () => {
      const script = PAGE.split(`## ${heading}\n`)[1].match(/^```sh\n(.*?)^```/ms)[1];
      const running = start("sh", ["-c", script], { env, detached: true });
      t.after(() => running.child.exitCode === null && process.kill(-running.child.pid));
      return running;
    };
    return play(state, run, () => until("it has called openclaw", () => existsSync(join(folder, "called"))));
  });
}

describe("the recipes", { concurrency: 3 }, () => {
  recipe("Start a turn and wait for all that it does", async (state, run, called) => {
    const root = state.ago(86_400, () => state.session("agent:main:nightly").finish("Last night."));
    state.ago(86_400, () => state.spawn({ parent: root.key }).fail());
    const { done } = run();
    await called();
    const child = state.spawn({ parent: root.start().key, announce: true });
    root.finish("Hold on.");
    announce(root, child.finish("Audited.")).finish("No findings.");
    child.deliver();
    assertFields(await woken(done), { code: 0, stdout: /^== agent:main:nightly ok\nNo findings\.\n== \S+ ok\nAudited\.\n$/ });
  });

  recipe("Alert on any failure", async (state, run) => {
    const children = [state.spawn({ label: "fine" }), state.spawn({ label: "builder" })];
    const { output } = run();
    // A watch tells nothing from before it began, so failures are made until one is heard of.
    await until("it watches", () => state.spawn({ label: "probe" }).cancel() && output.stdout);
    children[0].finish("failed");
    children[1].fail("400 bad schema\nat line 2");
    await until("it alerts", () => output.stdout.includes("builder"));
    assert.deepEqual(output.stdout.match(/^(?!probe).+/gm), ["builder failed: 400 bad schema"]);
  });

  recipe("Wait for a cron job", async (state, run, called) => {
    const job = state.cronJob({ name: "nightly digest" });
    state.ago(86_400, () => job.start().finish("Yesterday's."));
    const { done } = run();
    await called();
    job.start().finish("Today's.");
    assertFields(await woken(done), { code: 0, stdout: "Today's.\n" });
  });

  recipe("What failed last night", async (state, run) => {
    state.ago(86_400, () => state.spawn().fail("Old."));
    state.spawn().finish();
    state.spawn({ label: "builder" }).fail();
    assertFields(await run().done, { code: 0, stdout: /^\S+\tfailed\t\S+ ago\tbuilder\n$/ });
  });

  recipe("A gateway in Docker", async (state, run) => {
    state.spawn({ label: "builder" }).fail();
    assertFields(await run().done, { code: 1, stderr: /failed/ });
  });

  recipe("A gateway on another machine", async (state, run) => {
    state.cronJob({ name: "nightly digest" }).start().finish("Sent.");
    assertFields(await run().done, { code: 0, stdout: "Sent.\n" });
  });

  test("none is left out", () => assert.deepEqual(PAGE.match(/(?<=^## ).*/gm), [...tested]));
});
