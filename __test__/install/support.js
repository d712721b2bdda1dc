// Copies of the project outside the checkout, as users get them.
import { cpSync, existsSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runOk, startReaper, until } from "../gateway/rig/process.js";
import { assertHas } from "../gateway/scenarios.js";
import { start } from "../support/processes.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const base = realpathSync(mkdtempSync(join(tmpdir(), "sessions-wait-install-")));
startReaper([base]);

export const newFolder = () => mkdtempSync(join(base, "folder-"));

/** A new git repository with the checkout's files as they are now, and no build output. */
export async function newRepository() {
  const folder = newFolder();
  const listed = await runOk("git", ["ls-files", "--cached", "--others", "--exclude-standard", "-z"], { cwd: ROOT });
  for (const name of listed.split("\0").filter((each) => each && existsSync(join(ROOT, each)))) {
    cpSync(join(ROOT, name), join(folder, name));
  }
  const git = (...args) => runOk("git", args, { cwd: folder });
  await git("init", "--initial-branch=main");
  await git("config", "user.name", "Test");
  await git("config", "user.email", "test@example.invalid");
  await git("add", "--all");
  await git("commit", "--no-verify", "--no-gpg-sign", "--message=Source");
  return { folder, git, url: `file://${folder}` };
}

/** A new Node project that has run `npm install` with these arguments. */
export async function newProject(...args) {
  const folder = newFolder();
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await runOk("npm", ["install", "--no-audit", "--no-fund", ...args], { cwd: folder });
  return folder;
}

const SCRIPT = `
  import { waitSession } from "openclaw-sessions-wait";
  const options = { timeoutSeconds: 120, pollInterval: 120, onProgress: () => console.error("waiting") };
  console.log((await waitSession(process.argv[2], options)).result);
`;

/** Has `runtime` wait in `project` for a child that ends only once that wait has begun. */
export async function assertWaitsFrom(project, runtime, gateway) {
  const child = await gateway.session().spawn();
  await child.asked();
  writeFileSync(join(project, "wait.js"), SCRIPT);
  const { output, done } = start(runtime, ["wait.js", child.key], { cwd: project, env: gateway.env });
  await until("the script waits", () => output.stderr);
  await child.say("Heard from outside.");
  assertHas(await done, { code: 0, stdout: "Heard from outside.\n", stderr: /^(waiting\n)+$/ });
}
