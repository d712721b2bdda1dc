// What a gateway leaves on disk to say that it is alive.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { hostname, platform, tmpdir } from "node:os";
import { join } from "node:path";
import { replaceFile } from "./files.js";

function startTimeOf(pid) {
  const stat = `/proc/${pid}/stat`;
  return existsSync(stat) ? Number(readFileSync(stat, "utf8").split(") ").at(-1).split(" ")[19]) : undefined;
}

/**
 * Writes the lock files of a gateway, by default this process, started a day ago. Returns their paths.
 * `stateDir` is where that gateway sees the folder, which differs for one in a container.
 */
export function writeLock(
  state,
  { pid = process.pid, startedAt = Date.now() - 86_400_000, stateDir = state.dir, ...fields } = {},
) {
  const configPath = join(stateDir, "openclaw.json");
  const inState = state.since("2026.8");
  const folder = join(inState ? join(state.dir, "tmp") : tmpdir(), process.getuid ? `openclaw-${process.getuid()}` : "openclaw");
  const hash = createHash("sha256").update(configPath).digest("hex").slice(0, 8);
  const createdAt = new Date(startedAt);
  const lock = {
    pid,
    createdAt,
    configPath,
    stateDir: inState ? stateDir : undefined,
    startTime: startTimeOf(pid),
    ...fields,
  };
  return [`gateway.${hash}.lock`, ...(inState ? ["gateway.state.lock"] : [])].map((name) => {
    const path = replaceFile(join(folder, name), JSON.stringify(lock).padEnd(512));
    utimesSync(path, createdAt, createdAt);
    return path;
  });
}

/** Starts an idle process that the lock names. `kill` is a SIGKILL, which leaves the lock behind. */
export function startGateway(state, lock = {}) {
  const process = spawn(platform() === "win32" ? "cmd" : "cat", { stdio: ["pipe", "ignore", "ignore"] });
  const exited = once(process, "exit");
  const locks = writeLock(state, { pid: process.pid, ...lock });
  const kill = async () => {
    process.kill("SIGKILL");
    await exited;
  };
  return { pid: process.pid, locks, kill };
}

/** One heartbeat of the lease that a gateway holds from 2026.9. */
export function renewLease(state, pid) {
  const at = Date.now();
  const lease = { scope: "gateway-owner", lease_key: "global", owner: "gateway", created_at: at, updated_at: at };
  const payload = JSON.stringify({ owner: { pid, host: `not-${hostname()}` } });
  state.database.put(["state_leases", { ...lease, heartbeat_at: at, expires_at: at + 300_000, payload_json: payload }]);
}
