// One gateway loads the addon many times, and may end a worker thread at any moment.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertFields, ok, scratch, scratchFolder, until, woken } from "../../support/harness.js";
import { HAS_PROC, PACKAGE, copyPackage, resourcesOf, runScript, startScript } from "../../support/processes.js";

const entryOf = (folder) => pathToFileURL(join(folder, "index.js"));

/** Defines `inWorker(key)`, which resolves with a worker whose wait has begun. Its next message is the report. */
const IN_WORKER = `
  const { Worker } = await import("node:worker_threads");
  const { once } = await import("node:events");
  async function inWorker(key) {
    const worker = new Worker(\`
      const { parentPort, workerData: { entry, key, options } } = require("node:worker_threads");
      let onProgress;
      new Promise((resolve) => (onProgress = resolve)).then(() => parentPort.postMessage("waiting"));
      import(entry)
        .then((api) => api.waitSession(key, { ...options, timeoutSeconds: 30, onProgress }))
        .then((report) => parentPort.postMessage(report));
    \`, { eval: true, execArgv: [], workerData: { ...input, key } });
    await once(worker, "message");
    return worker;
  }`;

describe("the addon", { concurrency: true }, () => {
  test("loaded from three copies serves a wait in each", async (t) => {
    const state = scratch(t);
    const child = state.spawn();
    const source = `
      const copies = [api, ...(await Promise.all(input.entries.map((entry) => import(entry))))];
      const onProgress = (report) => report.status === "running" && print("waiting");
      print(await Promise.all(copies.map((copy) => copy.waitSession(input.key, { ...input.options, timeoutSeconds: 30, onProgress }))));`;
    const entries = [1, 2].map(() => entryOf(copyPackage(scratchFolder())));
    const script = startScript(source, { entries, key: child.key, options: state.options });
    await until("all three wait", () => script.printed().length === 3);
    child.finish("Built.");
    assertFields(await woken(script.done), { code: 0, stderr: "" });
    assert.deepEqual(
      script
        .printed()
        .at(-1)
        .map(({ result }) => result),
      ["Built.", "Built.", "Built."],
    );
  });

  test("serves the main thread and another worker after workers are terminated mid-wait", async (t) => {
    const state = scratch(t);
    const [child, endless] = [state.spawn(), state.spawn()];
    const source = `${IN_WORKER}
      for (let n = 0; n < 3; n++) await (await inWorker(input.endless)).terminate();
      const survivor = await inWorker(input.key);
      const reports = [api.waitSession(input.key, { ...input.options, timeoutSeconds: 30 }), once(survivor, "message").then(([report]) => report)];
      for (let n = 0; n < 3; n++) await (await inWorker(input.endless)).terminate();
      print("waiting");
      print(await Promise.all(reports));`;
    const script = startScript(source, {
      entry: entryOf(PACKAGE),
      key: child.key,
      endless: endless.key,
      options: state.options,
    });
    await until(
      "the workers have come and gone",
      () => script.output.stdout || script.output.stderr || script.child.signalCode,
    );
    endless.useTool();
    child.finish("Built.");
    assertFields(await woken(script.done), { code: 0, stderr: "" });
    for (const report of script.printed().at(-1)) assertFields(report, ok("Built."));
  });

  if (HAS_PROC) {
    test("drops the waits of a terminated worker", async (t) => {
      const state = scratch(t);
      const source = `${IN_WORKER}
        await api.checkSession(input.key, { stateDir: input.options.stateDir });
        await (await inWorker(input.key)).terminate();
        print("terminated");
        process.stdin.resume();`;
      const script = startScript(source, { entry: entryOf(PACKAGE), key: state.spawn().key, options: state.options });
      t.after(() => script.child.kill());
      await until("the worker is terminated", () => script.printed().length > 0);
      await until("nothing is watched", () => resourcesOf(script.child.pid).watches === 0);
      script.child.stdin.end();
      assertFields(await script.done, { code: 0, stderr: "" });
    });
  }

  test("lets the process exit in the middle of a wait", async (t) => {
    const state = scratch(t);
    const source = "await api.waitSession(input.key, { ...input.options, onProgress: () => process.exit(7) })";
    assertFields(await woken(startScript(source, { key: state.spawn().key, options: state.options }).done), {
      code: 7,
      stderr: "",
    });
  });

  const faults = {
    missing: (path) => rmSync(path),
    "built for another platform": (path) => writeFileSync(path, "not an addon"),
  };
  for (const [name, harm] of Object.entries(faults)) {
    test(`${name}, the plugin still loads, and calls name the platform and the fix`, async () => {
      const from = copyPackage(scratchFolder());
      harm(join(from, "native/sessions-wait.node"));
      const source = `
        const tools = [];
        const runtime = { version: "2026.9.6", state: { resolveStateDir: () => "." } };
        api.default.register({ runtime, registerCli() {}, registerTool: (factory) => tools.push(factory({ sessionKey: "agent:main:main" })) });
        for (const call of [api.checkSession("builder"), ...tools.map((tool) => tool.execute("call-1", {}))].map((call) => call.catch((error) => error))) print(await call);`;
      const answers = await runScript(source, {}, { from });
      assert.equal(answers.length, 3);
      for (const answer of answers)
        assertFields(answer, {
          code: "BINARY_MISSING",
          message: new RegExp(`${process.platform}.*${process.arch}.*(npm|openclaw) `, "s"),
        });
    });
  }
});
