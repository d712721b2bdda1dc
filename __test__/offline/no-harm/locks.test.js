// No lock or transaction of ours stays where the gateway could trip over it. These read /proc.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { describe, test } from "node:test";
import { assertFields, ok, scratch, until, woken } from "../../support/harness.js";
import { HAS_PROC, locksOf, openFilesOf, readersOf, startCli, startScript } from "../../support/processes.js";

const WAITERS = {
  "the CLI": (state, key) => startCli(state, ["wait", key, "--json"]),
  "the library": (state, key) =>
    startScript("print(await api.waitSession(input.key, input.options))", { key, options: state.options }),
};

const familyOf = (pid) => [pid, ...readersOf(pid)];
const holdsNothing = (pid) =>
  familyOf(pid).every((each) => locksOf(each).length === 0 && !openFilesOf(each).some((path) => path.includes(".sqlite")));
const isStopped = (pid) => /State:\s+T/.test(readFileSync(`/proc/${pid}/status`, "utf8"));

async function begin(t, start, state, key) {
  const { child, done } = start(state, key);
  t.after(() => child.kill("SIGKILL"));
  await until("it has a reader", () => readersOf(child.pid).length > 0);
  return { child, report: async () => JSON.parse((await done).stdout) };
}

for (const [name, start] of Object.entries(HAS_PROC ? WAITERS : {})) {
  describe(name, { concurrency: true }, () => {
    test("holds no lock and no database file while it waits", async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const waiter = await begin(t, start, state, child.key);
      child.useTool();
      await until("it holds nothing", () => holdsNothing(waiter.child.pid));
      child.finish("Built.");
      assertFields(await woken(waiter.report()), ok("Built."));
    });

    test("lets a gateway open a database that was restored under it", async (t) => {
      const state = scratch(t);
      const child = state.spawn();
      const { store } = child.sessions;
      store.exec(`VACUUM INTO '${state.home}/backup'`);
      const waiter = await begin(t, start, state, child.key);
      store.exec("PRAGMA wal_checkpoint(TRUNCATE)");
      await until("it holds nothing", () => holdsNothing(waiter.child.pid));
      store.close();
      execFileSync("cp", [`${state.home}/backup`, store.path]);
      store.open();
      child.finish("Built.");
      assertFields(await woken(waiter.report()), ok("Built."));
    });

    for (const signal of ["SIGTSTP", "SIGSTOP"]) {
      test(`blocks no checkpoint when ${signal} comes in the middle of a look`, async (t) => {
        const state = scratch(t);
        const child = state.spawn();
        const { store } = child.sessions;
        const waiter = await begin(t, start, state, child.key);
        const { pid } = waiter.child;
        // SQLite marks a read transaction by a lock on one of these bytes of the -shm file.
        const isReading = (family) => family.flatMap(locksOf).some((lock) => / 12[3-7] 12[3-7]$/.test(lock));
        for (let round = 0; round < 5; round++) {
          const family = familyOf(pid);
          child.useTool("Reading.", { output: "x".repeat(1e6) });
          for (let look = 0; look < 100 && !isReading(family); look++);
          waiter.child.kill(signal);
          // The kernel ignores Ctrl-Z in a process group that no shell could resume.
          if (signal === "SIGSTOP") await until("it has stopped", () => isStopped(pid));
          await until("it holds nothing", () => holdsNothing(pid));
          store.exec("PRAGMA wal_checkpoint(TRUNCATE)");
          assert.equal(statSync(`${store.path}-wal`).size, 0);
          waiter.child.kill("SIGCONT");
        }
        child.finish("Built.");
        assertFields(await woken(waiter.report()), ok("Built."));
      });
    }
  });
}
