// Builds the addon and the executable.
//
//   --target TRIPLE  build for another Rust target
//   --zig            link with cargo-zigbuild, whose targets can name a glibc: x86_64-unknown-linux-gnu.2.17
//   --out FOLDER     put the two files there instead of in native/
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { output, ROOT } from "./run.mjs";

/** @typedef {{ target?: { kind: string[] }, filenames: string[], executable: string }} CargoMessage */

const { target, zig, out = join(ROOT, "native") } = parseArgs({
  options: { target: { type: "string" }, zig: { type: "boolean" }, out: { type: "string" } },
}).values;

// Cargo is asked where its output went, as that depends on the platform and the user's settings.
const flags = ["--release", "--locked", "--message-format=json-render-diagnostics"];
// npm builds a git dependency in a throwaway clone in its cache, and the build's leftovers should go with that.
const isThrowaway = Boolean(process.env.npm_config_cache && ROOT.startsWith(process.env.npm_config_cache));
if (isThrowaway) process.env.CARGO_BUILD_BUILD_DIR = join(ROOT, "target");
/** @type {CargoMessage[]} */
const messages = output("cargo", [zig ? "zigbuild" : "build", ...flags, ...(target ? ["--target", target] : [])])
  .split("\n")
  .map((line) => JSON.parse(line));

mkdirSync(out, { recursive: true });
for (const { target: built, filenames, executable } of messages) {
  if (built?.kind.includes("bin")) place(executable, basename(executable));
  if (built?.kind.includes("cdylib")) place(filenames[0], "sessions-wait.node");
}

/**
 * Replaces a file by rename, because writing into one that is running would crash its process.
 * @param {string} source
 * @param {string} name
 */
function place(source, name) {
  const destination = join(out, name);
  if (existsSync(destination) && readFileSync(destination).equals(readFileSync(source))) return;
  const draft = join(out, `.${name}.${process.pid}`);
  copyFileSync(source, draft);
  renameSync(draft, destination);
}
