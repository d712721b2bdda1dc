// The TypeScript types, as a consumer's compiler sees them, and with the manual's examples as that consumer.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertFields, scratchFolder } from "../../support/harness.js";
import { PACKAGE, start } from "../../support/processes.js";

function project(files) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(PACKAGE, join(folder, "node_modules/openclaw-sessions-wait"));
  for (const [name, source] of Object.entries(files)) writeFileSync(join(folder, name), source);
  return folder;
}

async function assertCompiles(files, module = "nodenext") {
  const flags = ["--noEmit", "--strict", "--module", module, "--target", "es2022"];
  const { done } = start(join(PACKAGE, "node_modules/.bin/tsc"), [...flags, ...Object.keys(files)], { cwd: project(files) });
  assertFields(await done, { stdout: "", code: 0 });
}

const USES = `
  import { SessionsWaitError, checkSession, listSessions, waitSession, waitSessions, watchSessions } from "openclaw-sessions-wait";
  import type { ErrorCode, Group, Report } from "openclaw-sessions-wait";

  export async function use(error: unknown) {
    const report: Report = await waitSession("builder", { after: new Date(), attention: true });
    if (report.outcome === "ok") report.result satisfies string | null;
    if (report.outcome === "failed") report.result satisfies null;
    if (report.status === "timeout") [report.result satisfies undefined, report.phase.length];
    if (report.status === "error") report.code satisfies ErrorCode;
    if (error instanceof SessionsWaitError) error.code satisfies ErrorCode;
    (await waitSession("root", { tree: true, failFast: true })) satisfies Group;
    (await checkSession("root", { tree: true })) satisfies Group;
    (await waitSessions(["a"] as const, { minFinished: 1 })).sessions[0] satisfies Report;
    (await listSessions({ since: "8h", outcome: ["failed", "lost"] }))[0].usage?.cost_usd satisfies number | undefined;
    for await (const each of watchSessions({ parent: "root", tree: true })) each satisfies Report;

    // @ts-expect-error
    await checkSession("builder", { timeoutSeconds: 1 });
    // @ts-expect-error
    await waitSession("builder", { failFast: true });
    // @ts-expect-error
    await listSessions({ outcome: "bad" });
    // @ts-expect-error
    (await listSessions())[0].result;
    // @ts-expect-error
    if (error instanceof SessionsWaitError && error.code === "NO_SUCH_CODE") return;
  }
`;

test("the types narrow, and refuse what a function would", () => assertCompiles({ "uses.mts": USES }));

test("a CommonJS project can use them", () => assertCompiles({ "uses.cts": USES }, "node16"));

test("require gives every export that they declare", { skip: !process.features.require_module }, async () => {
  const declared = [...readFileSync(join(PACKAGE, "index.d.cts"), "utf8").matchAll(/^export const (\w+)/gm)].map((match) => match[1]);
  const source = 'console.log(JSON.stringify(Object.keys(require("openclaw-sessions-wait"))))';
  const { stdout } = await start(process.execPath, ["-e", source], { cwd: project({}) }).done;
  assert.deepEqual(JSON.parse(stdout).filter((name) => !["default", "__esModule"].includes(name)).sort(), declared.sort());
});

test("the manual's examples compile", () => {
  const manual = ["README.md", "docs/node.md"].map((page) => readFileSync(join(PACKAGE, page), "utf8")).join("");
  const examples = [...manual.matchAll(/^```js\n(.*?)^```/gms)].map((match, n) => [`example-${n}.mts`, match[1]]);
  assert.ok(examples.length > 4);
  return assertCompiles(Object.fromEntries(examples));
});
