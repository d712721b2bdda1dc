// The plugin as its users get it.
import { existsSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { runOk, startReaper } from "./process.js";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const EXECUTABLE = join(ROOT, "native/sessions-wait");

let packed;

/** The path of the checkout's tarball, made once, or the one in `SESSIONS_WAIT_TARBALL`. */
export async function tarball() {
  if (process.env.SESSIONS_WAIT_TARBALL) return resolve(process.env.SESSIONS_WAIT_TARBALL);
  packed ??= pack();
  return packed;
}

async function pack() {
  if (!existsSync(EXECUTABLE)) throw new Error(`${EXECUTABLE} is missing. Run \`npm run build\` first.`);
  const folder = mkdtempSync(join(tmpdir(), "sessions-wait-pack-"));
  startReaper([folder]);
  return (await runOk(process.execPath, ["scripts/tarball.mjs", folder], { cwd: ROOT })).trim();
}
