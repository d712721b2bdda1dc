// File events are hints. A wait must end rightly without them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { aLookLater, assertFields, begin, ok, scratch, scratchFolder, until, woken } from "../../support/harness.js";
import { startScript, withoutInotify } from "../../support/processes.js";
import { acpKey, writeShortRecord } from "../../support/records.js";

const BUILT = { status: "closed", result: "Built." };
const QUEUE_LIMIT = "/proc/sys/fs/inotify/max_queued_events";

async function waitInScript(t, state, { key }, through) {
  const source =
    "print(await api.waitSession(input.key, { ...input.options, timeoutSeconds: 30, onProgress: () => print({}) }))";
  const script = startScript(source, { key, options: state.options }, { through });
  t.after(() => script.child.kill("SIGKILL"));
  await until("the script waits", () => script.printed().length > 0);
  return { process: script.child, report: script.done.then(() => script.printed().at(-1)) };
}

describe("a watcher", { concurrency: true }, () => {
  for (const limit of ["max_inotify_instances", "max_inotify_watches"]) {
    const [program, ...args] = withoutInotify(limit);
    if (spawnSync(program, [...args, "true"]).status !== 0) continue;
    for (const layout of ["2026.5", "2026.9.6", "records"]) {
      test(`that can't start (${limit}) gives way to a stat tick: ${layout}`, async (t) => {
        const state = scratch(t, layout === "records" ? undefined : layout);
        const child = layout === "records" ? state.record().prompt() : state.spawn();
        const { report } = await waitInScript(t, state, child, withoutInotify(limit));
        if (layout === "records") child.say("Built.").close();
        else child.finish("Built.");
        assertFields(await woken(report), BUILT);
      });
    }
  }

  test("that never fires is covered by the poll", async (t) => {
    const state = scratch(t);
    const key = acpKey();
    // A write through a hard link sends its event to the link's folder.
    const link = join(scratchFolder(), "link.json");
    linkSync(writeShortRecord(state.recordsDir, key), link);
    const { report } = await begin(state, key, { pollInterval: 0.5 });
    await aLookLater(state);
    writeFileSync(link, JSON.stringify({ closed: true, messages: [{ Assistant: { content: "Built." } }] }));
    assertFields(await woken(report), BUILT);
  });

  const queueLimit = existsSync(QUEUE_LIMIT) ? Number(readFileSync(QUEUE_LIMIT, "utf8")) : Infinity;
  if (queueLimit <= 65_536) {
    test("whose queue overflows looks again", async (t) => {
      const state = scratch(t);
      const record = state.record().prompt();
      const noise = ["a", "b"].map((name) => join(state.recordsDir, `${name}.tmp`));
      for (const path of noise) writeFileSync(path, "");
      const { process, report } = await waitInScript(t, state, record);
      await aLookLater(state);
      process.kill("SIGSTOP");
      for (let n = 0; n < queueLimit + 1000; n++) utimesSync(noise[n % 2], n, n);
      record.say("Built.").close();
      process.kill("SIGCONT");
      assertFields(await woken(report), BUILT);
    });
  }
});

describe("a watched folder", { concurrency: true }, () => {
  const removals = {
    deleted: (state) => rmSync(state.recordsDir, { recursive: true }),
    "deleted with the whole state folder": (state) => rmSync(state.dir, { recursive: true }),
    "moved away": (state) => renameSync(state.recordsDir, `${state.recordsDir}.old`),
    "moved away with its parent": (state) => renameSync(state.workspace, `${state.workspace}.old`),
  };
  for (const [name, remove] of Object.entries(removals)) {
    for (const pause of [false, true]) {
      test(`${name} and made again ${pause ? "later" : "at once"} is still watched`, async (t) => {
        const state = scratch(t);
        const record = state.record().prompt();
        const { report } = await begin(state, record);
        remove(state);
        if (pause) await aLookLater(state);
        record.save();
        await aLookLater(state);
        record.say("Built.").close();
        assertFields(await woken(report), BUILT);
      });
    }
  }

  for (const name of ["", "state", "agents", "agents/main", "agents/main/agent"]) {
    test(`may be a link: .openclaw/${name}`, async (t) => {
      const dir = join(scratchFolder(), ".openclaw");
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      symlinkSync(scratchFolder(), join(dir, name));
      const state = scratch(t, "2026.9.6", { dir });
      const [child, session] = [state.spawn(), state.session()];
      const waits = [await begin(state, child.runId), await begin(state, "main")];
      for (const ending of [child, session]) ending.finish("Built.");
      for (const { report } of waits) assertFields(await woken(report), ok("Built."));
    });
  }

  test("reached by two paths stays watched for the wait that is left", async (t) => {
    const state = scratch(t);
    const link = join(scratchFolder(), "link");
    symlinkSync(state.dir, link);
    for (const [first, second] of [
      [link, state.dir],
      [state.dir, link],
    ]) {
      const children = [state.spawn(), state.spawn()];
      const waits = [
        await begin(state, children[0], { stateDir: first }),
        await begin(state, children[1], { stateDir: second }),
      ];
      for (const [n, child] of children.entries()) {
        child.finish(`Answer ${n}.`);
        assert.equal((await woken(waits[n].report)).result, `Answer ${n}.`);
        await aLookLater(state);
      }
    }
  });
});
