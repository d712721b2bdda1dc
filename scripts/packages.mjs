// What gets published: the package itself, and one package of binaries for each platform.
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { output, ROOT } from "./run.mjs";

export const PACKAGE = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** npm trusts a workflow only with packages that name its repository. The workflow's environment says which that is. */
const { GITHUB_SERVER_URL, GITHUB_REPOSITORY } = process.env;
const repository = GITHUB_SERVER_URL && GITHUB_REPOSITORY ? { type: "git", url: `git+${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}.git` } : undefined;

/** As `platform()` in js/native.js names them. */
export const PLATFORMS = [
  "linux-x64-gnu",
  "linux-x64-musl",
  "linux-arm64-gnu",
  "linux-arm64-musl",
  "darwin-arm64",
  "darwin-x64",
  "win32-x64-msvc",
];

/** @param {string} platform */
export const executableOf = (platform) => (platform.startsWith("win32") ? "sessions-wait.exe" : "sessions-wait");

/** @param {string} platform */
export function platformManifest(platform) {
  const [os, cpu, abi] = platform.split("-");
  return {
    name: `${PACKAGE.name}-${platform}`,
    version: PACKAGE.version,
    description: `The addon and the executable of ${PACKAGE.name}, for ${platform}.`,
    license: PACKAGE.license,
    os: [os],
    cpu: [cpu],
    libc: os === "linux" ? [abi === "gnu" ? "glibc" : abi] : undefined,
    files: ["sessions-wait.node", executableOf(platform)],
  };
}

/** A folder that is deleted when this script ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "sessions-wait-stage-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Copies the package, without its binaries and with nothing that would make an install build it, to a new folder.
 * @param {object} [fields] Added to its package.json.
 */
export function stage(fields) {
  const folder = scratchFolder();
  for (const name of [...PACKAGE.files, "README.md", "LICENSE"]) {
    if (!name.startsWith("native/")) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  }
  writeManifest(folder, { ...PACKAGE, scripts: undefined, devDependencies: undefined, ...fields });
  return folder;
}

/**
 * @param {string} folder
 * @param {object} manifest
 */
export function writeManifest(folder, manifest) {
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, repository }, null, 2)}\n`);
}

/**
 * Like `stage`, with one platform's binaries.
 * @param {string} platform
 * @param {string} binaries The folder that holds them.
 */
export function stageComplete(platform, binaries) {
  const { os, cpu, libc, files } = platformManifest(platform);
  const folder = stage({ os, cpu, libc });
  for (const name of files) copyBinary(join(binaries, name), join(folder, "native", name));
  return folder;
}

/**
 * A CI artifact loses its mode on the way.
 * @param {string} source
 * @param {string} destination
 */
export function copyBinary(source, destination) {
  cpSync(source, destination);
  chmodSync(destination, 0o755);
}

/**
 * Gives the path of the tarball.
 * @param {string} folder
 * @param {string} destination
 */
export function pack(folder, destination) {
  mkdirSync(destination, { recursive: true });
  return join(destination, output("npm", ["pack", "--silent", "--pack-destination", destination], { cwd: folder }));
}
