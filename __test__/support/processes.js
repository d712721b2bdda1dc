// Runs the package as other processes do, and looks at processes through /proc.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
export const EXECUTABLE = join(PACKAGE, "native", process.platform === "win32" ? "sessions-wait.exe" : "sessions-wait");
export const HAS_PROC = existsSync("/proc/self/fdinfo");

/** Starts a program. `output` grows as it writes, and `done` resolves with it and the exit `code` or `signal`. */
export function start(program, args, options) {
  const child = spawn(program, args, { timeout: 90_000, killSignal: "SIGKILL", ...options });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name]?.setEncoding("utf8").on("data", (text) => (output[name] += text));
  const done = once(child, "close").then(([code, signal]) => ({ ...output, code, signal }));
  return { child, output, done };
}

export const startCli = (state, [command, ...args], options) =>
  start(EXECUTABLE, [command, "--state-dir", state.dir, ...args], options);

export const cli = (state, args, options) => startCli(state, args, options).done;

/**
 * Starts Node on `source`, which sees the package's exports as `api`, `input`, and `print(value)`.
 * `through` is a command to run Node under, and `from` a copy of the package.
 */
export function startScript(source, input, { through = [], from = PACKAGE, ...options } = {}) {
  const module = `
    import * as api from ${JSON.stringify(pathToFileURL(join(from, "index.js")))};
    const input = ${JSON.stringify(input)};
    const print = (value) => console.log(JSON.stringify(value instanceof Error ? { code: value.code, message: value.message } : value));
    ${source}`;
  const [program, ...args] = [...through, process.execPath, "--input-type=module", "--eval", module];
  const script = start(program, args, options);
  return { ...script, printed: () => script.output.stdout.split("\n").slice(0, -1).map(JSON.parse) };
}

/** Resolves with the values that the script printed, once it has exited by itself with 0. */
export async function runScript(source, input, options) {
  const script = startScript(source, input, options);
  const { code, signal, stderr } = await script.done;
  if (code !== 0) throw new Error(`the script ended with ${code ?? signal}: ${stderr}`);
  return script.printed();
}

/** Runs a command in a user namespace of its own, whose inotify `limit` is 0. */
export const withoutInotify = (limit) => ["unshare", "-Ur", "sh", "-c", `echo 0 > /proc/sys/user/${limit} && exec "$@"`, "sh"];

/** Copies what the package ships into `folder`. */
export function copyPackage(folder) {
  for (const name of ["package.json", "openclaw.plugin.json", "index.js", "js", "bin", "native"]) {
    cpSync(join(PACKAGE, name), join(folder, name), { recursive: true });
  }
  return folder;
}

/** Every name, size, time and checksum under `folder`. Other processes read the files, so this one keeps its locks. */
export function fingerprint(folder) {
  const sums = execFileSync("find", [folder, "-type", "f", "-exec", "cksum", "{}", "+"], { encoding: "utf8" });
  return [...readdirSync(folder, { recursive: true }), ...sums.split("\n")].sort();
}

/** A process can end between the listing of /proc and the reading of it. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const procText = (path) => unlessGone(() => readFileSync(`/proc/${path}`, "utf8"), "");
const procList = (path) => unlessGone(() => readdirSync(`/proc/${path}`), []);
const statOf = (pid) => procText(`${pid}/stat`).split(") ").at(-1).split(" ");

export const isAlive = (pid) => !["", "Z", "X"].includes(statOf(pid)[0]);

export const childrenOf = (parent) =>
  procList("")
    .filter((pid) => /^\d+$/.test(pid) && Number(statOf(pid)[1]) === parent)
    .map(Number);

export const readersOf = (parent) =>
  childrenOf(parent).filter((pid) => procText(`${pid}/cmdline`).split("\0")[1] === "reader");

export const openFilesOf = (pid) =>
  procList(`${pid}/fd`).map((fd) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`), ""));

/** The POSIX locks that a process holds, each as its kind, file and range. */
export function locksOf(pid) {
  const lines = procList(`${pid}/fdinfo`).flatMap((fd) => procText(`${pid}/fdinfo/${fd}`).split("\n"));
  return lines
    .filter((line) => line.startsWith("lock:"))
    .map((line) => line.split(/\s+/).slice(4).join(" "))
    .sort();
}

export function resourcesOf(pid) {
  const status = procText(`${pid}/status`);
  const field = (name) => Number(status.match(new RegExp(`${name}:\\s+(\\d+)`))?.[1] ?? 0);
  const descriptors = procList(`${pid}/fdinfo`).map((fd) => procText(`${pid}/fdinfo/${fd}`));
  return {
    memoryMiB: field("VmRSS") / 1024,
    peakMiB: field("VmHWM") / 1024,
    threads: field("Threads"),
    descriptors: descriptors.length,
    watches: descriptors.join("").split("inotify wd:").length - 1,
  };
}

export function cpuSecondsOf(pid) {
  const [user, system] = statOf(pid).slice(11, 13).map(Number);
  return (user + system) / 100;
}
