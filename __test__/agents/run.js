// Installs the real agents, and runs their tests where there is nothing but loopback.
// Usage: node run.js [FILE…]
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { installAgents } from "./rig/install.js";

const isolated = [process.getuid() === 0 ? "-n" : "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
if (spawnSync("unshare", [...isolated, "true"], { stdio: "inherit" }).status !== 0) {
  console.error("The real agents run only without a network. That needs Linux, `ip`, and leave to use `unshare -n`.");
  process.exit(2);
}
await installAgents();

const cwd = fileURLToPath(new URL(".", import.meta.url));
const named = process.argv.slice(2);
const files = named.length > 0 ? named : readdirSync(cwd).filter((name) => name.endsWith(".test.js"));
const tests = [process.execPath, "--test", "--test-concurrency=1", ...files];
process.exitCode = spawnSync("unshare", [...isolated, ...tests], { cwd, stdio: "inherit" }).status ?? 1;
