// The process that reads SQLite for the addon, when things happen to it.
import assert from "node:assert/strict";
import { chmodSync, existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { aLookLater, assertFields, ok, scratch, scratchFolder, until, woken } from "../../support/harness.js";
import {
  HAS_PROC,
  copyPackage,
  isAlive,
  openFilesOf,
  readersOf,
  resourcesOf,
  runScript,
  startScript,
} from "../../support/processes.js";

/** Each line on stdin is a wait's options. A script has a reader of its own, which the test may harm. */
const WAITER = `
  const { createInterface } = await import("node:readline");
  for await (const line of createInterface({ input: process.stdin })) {
    const options = { ...input.options, timeoutSeconds: 40, ...JSON.parse(line), onProgress: () => print({ waiting: true }) };
    api.waitSession(input.key, options).then(print, print);
  }`;

/** A reader may go at any moment. */
function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

async function waiterOn(t, state, child, options = {}) {
  const script = startScript(WAITER, { key: child.key, options: state.options });
  const { pid, stdin } = script.child;
  t.after(() => script.child.kill("SIGKILL"));
  const ask = (more) => stdin.write(`${JSON.stringify(more)}\n`);
  const answers = () => script.printed().filter((value) => !value.waiting);
  ask(options);
  await until("the script waits", () => script.printed().length > 0);
  const reader = await until("it has a reader", () => readersOf(pid)[0]);
  t.after(() => isAlive(reader) && signal(reader, "SIGKILL"));
  return { ...script, pid, reader, ask, answer: (n = 0) => until(`answer ${n} comes`, () => answers()[n], 45) };
}

if (HAS_PROC) {
  describe("the reader", { concurrency: true }, () => {
    test("is one for all waits, and only it opens a database", async (t) => {
      const state = scratch(t);
      const waiter = await waiterOn(t, state, state.spawn());
      for (let n = 0; n < 20; n++) waiter.ask({});
      await until("all wait", () => waiter.printed().length > 20);
      assert.equal(readersOf(waiter.pid).length, 1);
      assert.deepEqual(
        openFilesOf(waiter.pid).filter((path) => path.includes(".sqlite")),
        [],
      );
    });

    test("is started again when it is killed", async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const waiter = await waiterOn(t, state, child);
      process.kill(waiter.reader, "SIGKILL");
      child.finish("Built.");
      assertFields(await woken(waiter.answer()), ok("Built."));
    });

    test("is replaced when it is stopped", async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const waiter = await waiterOn(t, state, child);
      process.kill(waiter.reader, "SIGSTOP");
      child.finish("Built.");
      assertFields(await waiter.answer(), ok("Built."));
      await until("the stopped one is gone", () => !isAlive(waiter.reader));
    });

    test("can't hold a wait far past its timeout by being stopped", async (t) => {
      const state = scratch(t);
      const waiter = await waiterOn(t, state, state.spawn(), { timeoutSeconds: 2 });
      process.kill(waiter.reader, "SIGSTOP");
      assertFields(await woken(waiter.answer()), { status: "timeout" });
    });

    test("can't keep a missing target from tripping failFast by being stopped", async (t) => {
      const state = scratch(t);
      const { key } = state.spawn();
      const source = `
        const options = { ...input.options, failFast: true, timeoutSeconds: 3, onProgress: () => print({}) };
        print(await api.waitSessions(["agent:main:nobody", input.key], options));`;
      const script = startScript(source, { key, options: state.options });
      t.after(() => script.child.kill("SIGKILL"));
      await until("the script waits", () => script.printed().length > 0);
      await aLookLater(state);
      await until("the wait has ended", () => {
        for (const reader of readersOf(script.child.pid)) signal(reader, "SIGSTOP");
        return script.printed().at(-1).status;
      });
      assertFields(script.printed().at(-1), { status: "closed", pending: [key] });
    });

    test("goes when its parent is killed", async (t) => {
      const state = scratch(t);
      const waiter = await waiterOn(t, state, state.spawn());
      waiter.child.kill("SIGKILL");
      await until("the reader is gone", () => !isAlive(waiter.reader));
    });

    test("goes with its parent even while it is stopped", async (t) => {
      const state = scratch(t);
      const waiter = await waiterOn(t, state, state.spawn());
      process.kill(waiter.reader, "SIGSTOP");
      waiter.child.kill("SIGKILL");
      await until("the reader is gone", () => !isAlive(waiter.reader));
    });

    test("is killed again and again under waits that each end rightly", async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const waiter = await waiterOn(t, state, child);
      for (let n = 0; n < 20; n++) {
        waiter.ask({});
        const reader = await until("it has a reader", () => readersOf(waiter.pid)[0]);
        signal(reader, "SIGKILL");
        await until("that one is gone", () => !isAlive(reader));
      }
      child.finish("Built.");
      for (let n = 0; n <= 20; n++) assertFields(await woken(waiter.answer(n)), ok("Built."));
    });

    test("goes when idle, leaves no zombie and no watch, and comes back", async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const waiter = await waiterOn(t, state, child);
      child.finish("Built.");
      await waiter.answer();
      await until("the reader is reaped", () => resourcesOf(waiter.reader).threads === 0);
      assert.equal(resourcesOf(waiter.pid).watches, 0);
      waiter.ask({});
      assertFields(await waiter.answer(1), ok("Built."));
    });
  });
}

/** A copy of the package whose executable is a shell script. The real one is at `$0.real`. */
function packageWith(script) {
  const from = copyPackage(scratchFolder());
  const path = join(from, "native/sessions-wait");
  renameSync(path, `${path}.real`);
  if (script !== undefined) writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { from, path };
}

describe("an executable that can't serve is an error that says why", { concurrency: true }, () => {
  const faults = {
    missing: [undefined, "BINARY_MISSING", /Cannot start .*native.sessions-wait/],
    "not executable": ["", "BINARY_MISSING", /Cannot start .*native.sessions-wait/, 0o644],
    "one that exits at once": ["exit 3", "STATE_UNREADABLE", /native.sessions-wait did not answer/],
    "one of another version": ['exec "$0.real" reader 0.1.0', "BINARY_MISSING", /another version.*Restart/],
    "one that takes too long": ["exec /bin/sleep 60", "STATE_UNREADABLE", /openclaw\.sqlite took too long/],
  };
  for (const [name, [script, code, message, mode]] of Object.entries(faults)) {
    test(name, async (t) => {
      const state = scratch(t);
      const { from, path } = packageWith(script);
      if (mode) chmodSync(path, mode);
      const source = "await api.waitSession(input.key, { ...input.options, timeoutSeconds: 0.5 }).then(print, print)";
      const [answer] = await runScript(source, { key: state.spawn().finish().key, options: state.options }, { from });
      assertFields(answer, { code, message });
    });
  }
});

test("a search that never ends holds up no wait on a key", async (t) => {
  const state = scratch(t);
  const child = state.spawn();
  // The first reader serves lookups, and the second, which serves scans, hangs.
  const { from, path } = packageWith(`
    [ -e "$0.first" ] && echo >"$0.second" && exec /bin/cat 3>&1 >/dev/null
    echo >"$0.first"; exec "$0.real" "$@"`);
  const source = `
    let search;
    const onProgress = () => void (search ??= api.checkSession("part of a label", { stateDir: input.options.stateDir }).then(print, print));
    print(await api.waitSession(input.key, { ...input.options, onProgress }));`;
  const script = startScript(source, { key: child.key, options: state.options }, { from });
  t.after(() => script.child.kill("SIGKILL"));
  await until("the search hangs", () => existsSync(`${path}.second`));
  child.finish("Built.");
  assertFields(await woken(until("something is printed", () => script.printed()[0])), ok("Built."));
});
