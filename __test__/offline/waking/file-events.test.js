// Every wait here polls once a minute, so only a file event can end it in time.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { aLookLater, assertFields, begin, check, ok, scratch, scratchFolder, until, wait, woken } from "../../support/harness.js";
import { runScript } from "../../support/processes.js";
import { acpKey, writeShortRecord } from "../../support/records.js";
import { LAYOUTS, State } from "../../support/state.js";

describe("a wait wakes", { concurrency: true }, () => {
  test("when a record is renamed into place", async (t) => {
    const state = scratch(t);
    const record = state.record().prompt();
    const { report } = await begin(state, record);
    record.say("Built.").close();
    assertFields(await woken(report), { status: "closed", result: "Built." });
  });

  test("when a record is written in place", async (t) => {
    const state = scratch(t);
    const key = acpKey();
    const path = writeShortRecord(state.recordsDir, key);
    const { report } = await begin(state, key);
    writeFileSync(path, JSON.stringify({ closed: true, messages: [{ Assistant: { content: "Built." } }] }));
    assertFields(await woken(report), { status: "closed", result: "Built." });
  });

  for (const layout of LAYOUTS) {
    test(`when ${layout} records the end`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      const { report } = await begin(state, child);
      child.finish("Built.");
      assertFields(await woken(report), ok("Built."));
    });
  }

  // With FULL, a commit becomes readable only when the disk has it, well after its last event.
  for (const synchronous of ["OFF", "FULL"]) {
    test(`on a commit that no other event follows, every time (synchronous = ${synchronous})`, async (t) => {
      const state = scratch(t);
      state.sessionsOf("main").store.exec(`PRAGMA synchronous = ${synchronous}`);
      for (let round = 0; round < 40; round++) {
        const session = state.session(`agent:main:round-${round}`);
        const { report } = await begin(state, session);
        state.batch(() => session.finish(`Round ${round}.`));
        assertFields(await woken(report), ok(`Round ${round}.`));
      }
    });
  }

  test("each of many, with its own child's answer", async (t) => {
    const state = scratch(t);
    const children = state.fill(100, () => state.spawn());
    const waits = await Promise.all(children.map((child) => begin(state, child)));
    children.forEach((child, n) => child.finish(`Answer ${n}.`));
    const reports = await woken(Promise.all(waits.map(({ report }) => report)));
    assert.deepEqual(
      reports.map(({ result }) => result),
      children.map((_, n) => `Answer ${n}.`),
    );
  });

  test("in a crowd, on a database that is never quiet and after it has gone quiet", async (t) => {
    const state = scratch(t);
    const [noisy, ...children] = state.fill(301, () => state.spawn());
    const waits = await Promise.all(children.map((child) => begin(state, child)));
    let count = 0;
    const noise = setInterval(() => (noisy.writeEntry(), noisy.writeRecord({ lastEventAt: count++ })), 1);
    t.after(() => clearInterval(noise));
    await until("the events have outrun the glances", () => count > 500);
    children[0].finish("Answer 0.");
    assertFields(await woken(waits[0].report), ok("Answer 0."));
    clearInterval(noise);
    await aLookLater(state);
    state.batch(() => children.forEach((child, n) => n > 0 && child.finish(`Answer ${n}.`)));
    const reports = await woken(Promise.all(waits.map(({ report }) => report)));
    assert.deepEqual(
      reports.map(({ result }) => result),
      children.map((_, n) => `Answer ${n}.`),
    );
  });

  test("after another wait on the same folder has ended", async (t) => {
    const state = scratch(t);
    const [first, second] = [state.spawn(), state.spawn()];
    const waits = [await begin(state, first), await begin(state, second)];
    first.finish();
    await waits[0].report;
    second.finish("Second.");
    assertFields(await woken(waits[1].report), ok("Second."));
  });
});

describe("a wait notices what appears after it began", { concurrency: true }, () => {
  for (const layout of LAYOUTS) {
    test(`the whole state folder of ${layout}`, async (t) => {
      const dir = join(scratchFolder(), "not/there/yet");
      const empty = { options: { stateDir: dir, pollInterval: 60 } };
      const key = "agent:main:subagent:0a1b2c3d-0000-4000-8000-000000000001";
      const report = wait(empty, key, { after: new Date(Date.now() - 1000) });
      await aLookLater(empty);
      const state = new State(layout, { dir });
      t.after(() => state.dispose());
      const child = state.spawn({ key });
      await aLookLater(state);
      child.finish("Built.");
      assertFields(await woken(report), ok("Built."));
    });

    test(`a new agent's stores in ${layout}`, async (t) => {
      const state = scratch(t, layout);
      state.session().finish();
      const report = wait(state, "agent:ops:deploy", { after: new Date(Date.now() - 1000) });
      await aLookLater(state);
      state.session("agent:ops:deploy").finish("Deployed.");
      assertFields(await woken(report), ok("Deployed."));
    });
  }

  test("a record that trails its spawn, in a folder that is new too", async (t) => {
    const state = scratch(t);
    rmSync(state.workspace, { recursive: true });
    const key = acpKey();
    const report = wait(state, key);
    await aLookLater(state);
    writeShortRecord(state.recordsDir, key, { answer: "Built." });
    assertFields(await report, { status: "closed", result: "Built." });
  });
});

describe("an abort", () => {
  test("rejects with the signal's reason, and leaves the child and other waits alone", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    const controller = new AbortController();
    const [aborted, other] = [await begin(state, child, { signal: controller.signal }), await begin(state, child)];
    const reason = new Error("the user said stop");
    controller.abort(reason);
    assert.equal(await woken(aborted.report.catch((error) => error)), reason);
    assertFields(await check(state, child), { status: "running" });
    child.finish("Built.");
    assertFields(await woken(other.report), ok("Built."));
  });

  test("that came before the call rejects, even for a finished child", async (t) => {
    const state = scratch(t);
    await assert.rejects(wait(state, state.spawn().finish(), { signal: AbortSignal.abort() }), { name: "AbortError" });
  });

  test("in the same tick as the call is not missed", async (t) => {
    const state = scratch(t);
    const controller = new AbortController();
    const report = wait(state, state.spawn(), { signal: controller.signal });
    controller.abort("stop");
    assert.equal(await woken(report.catch((error) => error)), "stop");
  });

  test("that never comes leaves nothing on the signal", async (t) => {
    const state = scratch(t);
    const { signal } = new AbortController();
    await wait(state, state.spawn().finish(), { signal });
    await wait(state, state.spawn(), { signal, timeoutSeconds: 0 });
    await assert.rejects(wait(state, "", { signal }));
    assert.deepEqual(getEventListeners(signal, "abort"), []);
    assert.equal(signal.onabort, null);
  });
});

describe("a script exits as soon as its last wait ends", { concurrency: true }, () => {
  const endings = {
    closed: "await api.waitSession(input.finished, input.options)",
    timeout: "await api.waitSession(input.running, { ...input.options, timeoutSeconds: 0.1, onProgress() {} })",
    aborted:
      "await api.waitSession(input.running, { ...input.options, signal: AbortSignal.timeout(100), onProgress() {} }).catch(() => {})",
  };
  for (const [name, call] of Object.entries(endings)) {
    test(name, async (t) => {
      const state = scratch(t);
      const input = { options: state.options, finished: state.spawn().finish().key, running: state.spawn().key };
      // The timer can't keep the script alive, so it fires only if something else does.
      const source = `${call}; setTimeout(() => print("still here"), 1500).unref();`;
      assert.deepEqual(await runScript(source, input), []);
    });
  }
});
