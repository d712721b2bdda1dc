// The package as npm installs it, beside a live gateway.
import assert from "node:assert/strict";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { platform } from "../../js/native.js";
import { installBun } from "../gateway/rig/host.js";
import { NEWEST, run, runOk, startGateway, tarball } from "../gateway/rig/index.js";
import { assertHas } from "../gateway/scenarios.js";
import { assertWaitsFrom, newProject, newRepository, ROOT } from "./support.js";

let gateway, project;
before(async () => {
  [gateway, project] = [await startGateway(NEWEST, { plugin: false }), await newProject(await tarball(), "--ignore-scripts")];
});
after(() => gateway?.close());

async function assertCliWaits(executable, env) {
  const child = await gateway.session().spawn();
  const waiting = run(executable, ["wait", child.key, "--state-dir", gateway.stateDir], { env });
  await child.say("Heard in a shell.");
  assertHas(await waiting, { code: 0, stdout: "Heard in a shell.\n" });
}

test("the tarball brings no other package", () => {
  const installed = readdirSync(join(project, "node_modules")).filter((name) => !name.startsWith("."));
  assert.deepEqual(installed, ["openclaw-sessions-wait"]);
});

test("the library waits on Node", () => assertWaitsFrom(project, process.execPath, gateway));

test("the library waits on Bun", async () => assertWaitsFrom(project, await installBun(), gateway));

test("the package's bin waits", () => assertCliWaits(join(project, "node_modules/.bin/sessions-wait"), gateway.env));

test("a TypeScript consumer type-checks, and its mistakes do not", async () => {
  const source = `
    import plugin, { checkSession, listSessions, waitSession, waitSessions, type Outcome } from "openclaw-sessions-wait";
    const report = await waitSession("builder", { timeoutSeconds: 900, after: new Date(), signal: AbortSignal.timeout(1) });
    const outcome: Outcome | undefined = report.status === "closed" ? report.outcome : undefined;
    const pending: string[] = (await waitSessions(["a", "b"], { minFinished: 1 })).pending;
    console.log(plugin.id, outcome, pending, (await checkSession("a")).result?.length, (await listSessions()).length);
    // @ts-expect-error
    await waitSession("builder", { timeout: 5 });
    // @ts-expect-error
    report.outcome satisfies Outcome;
  `;
  writeFileSync(join(project, "consumer.ts"), source);
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  assertHas(await run(join(ROOT, "node_modules/.bin/tsc"), [...flags, "consumer.ts"], { cwd: project }), { code: 0, stdout: "" });
});

test("each thing that a release publishes waits", async () => {
  const { folder } = await newRepository();
  cpSync(join(ROOT, "native"), join(folder, "npm", platform()), { recursive: true });
  await runOk(process.execPath, ["scripts/release-pack.mjs"], { cwd: folder });
  const tarballsIn = (name) =>
    readdirSync(join(folder, name)).flatMap((file) => (file.endsWith(".tgz") ? [join(folder, name, file)] : []));

  const split = [...tarballsIn("dist/registry"), ...tarballsIn("dist/registry/platforms")];
  await assertWaitsFrom(await newProject("--offline", ...split), process.execPath, gateway);
  await assertWaitsFrom(await newProject(...tarballsIn("dist/downloads")), process.execPath, gateway);
  await assertCliWaits(join(folder, `dist/downloads/sessions-wait-${platform()}`), {});
});
