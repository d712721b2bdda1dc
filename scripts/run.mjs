// Runs other programs for the scripts, the same way on every platform.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** @typedef {import("node:child_process").SpawnSyncOptions} Options */

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** On Windows these are batch files, which only a shell can start. */
const SHIMS = ["npm", "openclaw"];

/**
 * Runs a program in the checkout, and ends this script if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {Options} [options]
 */
export function run(program, args, options) {
  const all = { cwd: ROOT, stdio: /** @type {const} */ ("inherit"), maxBuffer: Infinity, ...options };
  const result =
    process.platform === "win32" && SHIMS.includes(program)
      ? spawnSync([program, ...args.map((arg) => `"${arg}"`)].join(" "), { ...all, shell: true })
      : spawnSync(program, args, all);
  if (result.error) fail(`Could not start ${program} (${result.error.message}). Is it installed and on the PATH?`);
  if (result.status !== 0) fail(`${[program, ...args].join(" ")} ended with ${result.signal ?? result.status}.`);
  return result;
}

/**
 * Like `run`, but gives what the program printed on stdout.
 * @param {string} program
 * @param {string[]} args
 * @param {Options} [options]
 */
export function output(program, args, options) {
  return String(run(program, args, { stdio: ["ignore", "pipe", "inherit"], ...options }).stdout).trim();
}

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(message);
  process.exit(1);
}
