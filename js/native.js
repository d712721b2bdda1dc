// Finds and loads the addon: the one built into this package, else the platform package's.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
// An `import` of node:fs would load all of its lazy parts, which takes longer than a first check.
const { existsSync, readFileSync } = process.getBuiltinModule("node:fs");
const { dirname, join } = process.getBuiltinModule("node:path");
const { fileURLToPath } = process.getBuiltinModule("node:url");

/**
 * @typedef {(handler: string, json: string) => Promise<string>} Listener
 *
 * @typedef {object} Addon
 * @property {new (executable: string, request: string, environment: object, listener: Listener) => { cancel(): void }} Call
 * @property {() => void} nudge
 * @property {(tool: string, harness: string) => string} parametersFor
 * @property {(json: string, needsTimeout: boolean) => string} tidyArguments
 * @property {(executable: string, args: string[], inPlace: boolean) => number} launch
 *
 * @typedef {{ addon: Addon, executable: string }} Native
 */

const ADDON = "sessions-wait.node";
const EXECUTABLE = process.platform === "win32" ? "sessions-wait.exe" : "sessions-wait";

/** @type {Native | undefined} */
let loaded;

/** @returns {Native} */
export function native() {
  if (loaded) return loaded;
  const folders = [
    () => fileURLToPath(new URL("../native", import.meta.url)),
    () => dirname(require.resolve(`openclaw-sessions-wait-${platform()}/package.json`)),
  ];
  let reason = "it is missing";
  for (const locate of folders) {
    try {
      const folder = locate();
      if (!existsSync(join(folder, ADDON))) continue;
      loaded = { addon: require(join(folder, ADDON)), executable: join(folder, EXECUTABLE) };
      return loaded;
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code !== "MODULE_NOT_FOUND") reason = message;
    }
  }
  const fix = "In a clone of openclaw-sessions-wait on this machine, run: npm run plugin:install";
  throw failure("BINARY_MISSING", `Sessions Wait has no working binary for ${platform()} (${reason}). ${fix}`);
}

/** The suffix of this machine's platform package. */
export function platform() {
  const base = `${process.platform}-${process.arch}`;
  if (process.platform === "win32") return `${base}-msvc`;
  if (process.platform !== "linux") return base;
  return `${base}-${readFileSync("/proc/self/maps", "latin1").includes("ld-musl") ? "musl" : "gnu"}`;
}

export class SessionsWaitError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}
SessionsWaitError.prototype.name = "SessionsWaitError";

export const failure = (/** @type {string} */ code, /** @type {string} */ message) => new SessionsWaitError(code, message);
