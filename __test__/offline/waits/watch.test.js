// `watchSessions` and `sessions-wait watch`.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { SessionsWaitError, watchSessions } from "../../../index.js";
import { aLookLater, assertFields, scratch, until, woken } from "../../support/harness.js";
import { EXECUTABLE, cli, runScript, start, startCli } from "../../support/processes.js";
import { seeded } from "../../support/random.js";
import { LAYOUTS } from "../../support/state.js";
import { brief, watching } from "../../support/watching.js";

const lines = (text) => text.split("\n").slice(0, -1);

describe("with targets", { concurrency: 4 }, () => {
  test("20 children come each as it ends, after those that had ended", async (t) => {
    const state = scratch(t);
    const children = Array.from({ length: 20 }, (_, n) => state.spawn({ label: `job-${n}` }));
    const done = state.spawn({ label: "done" }).finish("Long ago.");
    const watch = watching(t, state, [...children, done].map(({ key }) => key));
    const expected = ["done ok Long ago."];
    for (const child of seeded().shuffled(children)) {
      assert.deepEqual(await watch.sees(expected.length), expected);
      child.finish(`From ${child.label}.`);
      expected.push(`${child.label} ok From ${child.label}.`);
    }
    assert.deepEqual(await woken(watch.done), expected);
  });

  test("a consumer that sleeps misses none, even of children that are deleted meanwhile", async (t) => {
    const state = scratch(t, "later");
    const children = Array.from({ length: 20 }, () => state.spawn());
    const closed = new Set();
    const onProgress = (report) => report.status === "closed" && closed.add(report.session_key);
    const watch = watchSessions(children.map(({ key }) => key), { ...state.options, onProgress });
    children.forEach((child, n) => child.finish(`Answer ${n}.`));
    await until("all have been read", () => closed.size === 20);
    children.forEach((child) => child.remove());
    const results = [];
    for await (const { result } of watch) results.push(await delay(5, result));
    assert.deepEqual(results.sort(), children.map((_, n) => `Answer ${n}.`).sort());
  });

  test("a start and a question are told once each, and one target named twice ends once", async (t) => {
    const state = scratch(t);
    const child = state.queue({ label: "builder" });
    const watch = watching(t, state, [child.key, child.runId]);
    await watch.follows(child);
    child.start();
    await watch.sees(1);
    child.useTool().ask("Which branch?");
    await watch.sees(2);
    assertFields(watch.reports[1], { needs: "answer", question: "Which branch?" });
    child.resume().finish("Built.");
    assert.deepEqual(await watch.done, ["builder running", "builder answer", "builder ok Built."]);
  });

  test("a timeout gives those that are still at work, and a bad target spoils no other", async (t) => {
    const state = scratch(t);
    const targets = [state.spawn({ label: "slow" }).key, "nobody", state.spawn({ label: "done" }).fail().key];
    const watch = watching(t, state, targets, { timeoutSeconds: 0.2 });
    assert.deepEqual(await watch.done, ["done failed", "nobody not_found", "slow running"]);
    assertFields(watch.reports[2], { status: "timeout" });
  });
});

describe("without targets", { concurrency: 4 }, () => {
  for (const layout of LAYOUTS) {
    test(`${layout}: new sessions and old runs at work are followed, and history is not told`, async (t) => {
      const state = scratch(t, layout);
      state.fill(20);
      state.ago(2, () => state.spawn({ label: "just ended" }).fail());
      const old = state.ago(5 * 3600, () => state.spawn({ label: "old" }));
      const watch = watching(t, state);
      await watch.follows(old);
      const child = state.spawn({ label: "new" });
      await watch.sees(1);
      old.fail();
      await watch.sees(2);
      child.finish("Built.");
      await watch.sees(3);
      const run = state.cronJob({ name: "digest" }).start();
      await watch.sees(4);
      run.finish("Sent.");
      await watch.sees(5);
      await aLookLater(state);
      assert.deepEqual(await watch.sees(5), ["new running", "old failed", "new ok Built.", "digest running", "digest ok Sent."]);
    });

    test(`${layout}: no end is dropped or given twice, however the runs fall between the looks`, async (t) => {
      const [state, random] = [scratch(t, layout), seeded()];
      const first = state.spawn();
      const { child, output } = startCli(state, ["watch", "--json", "--after", new Date(Date.now() - 1000).toISOString()]);
      t.after(() => child.kill("SIGKILL"));
      await until("it has begun", () => output.stdout);
      const [open, idle, expected] = [[first], [], []];
      const job = state.cronJob();
      const end = (session) => {
        expected.push(`Answer ${expected.length}.`);
        session.finish(expected.at(-1));
        if (!session.job) idle.push(session);
      };
      const take = (sessions) => sessions.splice(random.below(sessions.length), 1)[0];
      const steps = [
        () => open.push(state.spawn()),
        () => open.push(state.session(`agent:main:chat:${random.below(1e9)}`)),
        () => end(state.spawn().useTool()),
        () => end(job.start()),
        () => open.length > 0 && end(take(open)),
        () => idle.length > 0 && open.push(((session) => (session.followUp ?? session.start).call(session))(take(idle))),
        () => delay(random.below(30)),
      ];
      for (const signal of ["SIGCONT", "SIGSTOP", "SIGCONT", "SIGSTOP"]) {
        child.kill(signal);
        for (let count = 0; count < 40; count++) await random.pick(steps)();
      }
      open.forEach(end);
      child.kill("SIGCONT");
      const ends = () => lines(output.stdout).map(JSON.parse).filter(({ status }) => status !== "running");
      await until("all have ended", () => ends().length >= expected.length).catch(() => {});
      await aLookLater(state);
      assert.deepEqual(ends().map((report) => report.result ?? JSON.stringify(report)).sort(), expected.sort());
    });
  }

  test("a burst of 200 ordinary sessions", async (t) => {
    const state = scratch(t);
    const running = state.spawn();
    const watch = watching(t, state);
    await watch.follows(running);
    state.batch(() => Array.from({ length: 200 }, (_, n) => state.session(`agent:main:chat:${n}`).finish()));
    assert.equal(new Set(await watch.sees(200)).size, 200);
  });

  test("parent keeps its children, and with tree its whole tree", async (t) => {
    const state = scratch(t);
    const root = state.session("agent:main:root");
    const child = state.spawn({ parent: root.key, label: "child" });
    const [children, tree] = [false, true].map((tree) => watching(t, state, undefined, { parent: root.key, tree }));
    await Promise.all([children.follows(child), tree.follows(child, root)]);
    state.batch(() => {
      state.spawn({ label: "stranger" }).fail();
      state.spawn({ parent: child.key, label: "grandchild" }).fail();
    });
    await until("the tree has the grandchild", () => tree.reports.some(({ outcome }) => outcome));
    child.cancel();
    root.fail();
    const ends = async (watch, count) => {
      await until("they have ended", () => watch.reports.filter(({ outcome }) => outcome).length >= count);
      return watch.reports.filter(({ outcome }) => outcome).map(brief).sort();
    };
    assert.deepEqual(await ends(tree, 3), ["agent:main:root failed", "child cancelled", "grandchild failed"]);
    assert.deepEqual(await ends(children, 1), ["child cancelled"]);
  });

  test("an agent whose store is damaged is told of once, and caught up on when it is mended", async (t) => {
    const state = scratch(t, "2026.7");
    state.ago(60, () => state.session("agent:ops:deploy").finish());
    const child = state.spawn({ label: "builder" });
    const watch = watching(t, state);
    await watch.follows(child);
    writeFileSync(join(state.dir, "agents/ops/sessions/sessions.json"), "{ torn");
    await watch.sees(1);
    child.fail();
    await watch.sees(2);
    state.batch(() => state.session("agent:ops:backup").fail());
    assert.deepEqual(await watch.sees(3), ["agent:ops error", "builder failed", "agent:ops:backup failed"]);
  });

  test("after goes back for what a stopped watch has missed", async (t) => {
    const state = scratch(t);
    state.ago(3 * 3600, () => state.spawn({ label: "before" }).fail());
    state.ago(3600, () => state.spawn({ label: "missed" }).fail());
    assert.deepEqual(await watching(t, state, undefined, { after: "2h", timeoutSeconds: 0.5 }).done, ["missed failed"]);
  });
});

describe("stopping", () => {
  test("a script exits once it has left the loop", async (t) => {
    const state = scratch(t);
    const keys = [state.spawn().finish("Built.").key, state.spawn().key];
    const source = "for await (const { result } of api.watchSessions(input.keys, input.options)) { print(result); break; }";
    assert.deepEqual(await runScript(source, { keys, options: state.options }), ["Built."]);
  });

  test("a signal rejects with its reason, and return() ends a pending next()", async (t) => {
    const { options } = scratch(t);
    const controller = new AbortController();
    const aborted = watchSessions({ ...options, signal: controller.signal }).next();
    controller.abort(new Error("Enough."));
    await assert.rejects(aborted, /Enough/);
    const watch = watchSessions(undefined, options);
    const pending = watch.next();
    await watch.return();
    assert.deepEqual(await pending, { done: true, value: undefined });
  });

  test("misuse rejects the first next()", async (t) => {
    const { options } = scratch(t);
    for (const [targets, more] of [[42], [["a"], { parent: "b" }], [undefined, { tree: true }], [["a"], { failFast: true }]]) {
      const error = await watchSessions(targets, { ...options, ...more }).next().catch((reason) => reason);
      assert.ok(error instanceof SessionsWaitError);
      assertFields(error, { code: "INVALID_ARGUMENT", name: "SessionsWaitError" });
    }
  });
});

describe("in a pipe", () => {
  test("each report is one line, whatever the child wrote, and the exit code is the group's", async (t) => {
    const state = scratch(t);
    const text = "a\tb\u001b[2J\u2028c\rd\nsecond line";
    const keys = [state.spawn({ label: text }).finish(text).key, state.spawn().fail(text).key];
    const { code, stdout } = await cli(state, ["watch", ...keys]);
    const cells = lines(stdout).map((line) => line.split("\t").toSpliced(2, 1));
    const shown = "a b�[2J c�d";
    assert.deepEqual([code, cells], [1, [[keys[0], "ok", `${shown} second line`, shown], [keys[1], "failed", "", shown]]]);
    const json = (await cli(state, ["watch", keys[0], "--json"])).stdout;
    assert.deepEqual(json.split(/[\n\r\u2028]/).slice(0, -1).map((line) => JSON.parse(line).result), [text]);
  });

  test("it ends quietly with its reader, though nothing more happens", async (t) => {
    const state = scratch(t);
    const { key } = state.spawn().fail();
    const command = 'set -o pipefail; "$0" watch --after 1m --state-dir "$1" | head -1 | cut -f 1';
    assertFields(await woken(start("bash", ["-c", command, EXECUTABLE, state.dir]).done), { code: 0, stdout: `${key}\n`, stderr: "" });
  });

  test("a mistyped parent exits 3", async (t) => {
    assertFields(await cli(scratch(t), ["watch", "--children-of", "typo"]), { code: 3, stdout: /^typo\tnot_found/ });
  });
});
