// Installs the real agents, and runs their tests where there is nothing but loopback.
// Usage: node run.js [--short]
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { installAgents } from "./rig/install.js";

const { values } = parseArgs({ options: { short: { type: "boolean" } } });
const isolated = [process.getuid() === 0 ? "-n" : "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
if (spawnSync("unshare", [...isolated, "true"], { stdio: "inherit" }).status !== 0) {
  console.error("The real agents run only without a network. That needs Linux, `ip`, and leave to use `unshare -n`.");
  process.exit(2);
}
await installAgents();

const file = fileURLToPath(new URL(values.short ? "short.test.js" : "all.test.js", import.meta.url));
process.exitCode = spawnSync("unshare", [...isolated, process.execPath, "--test", file], { stdio: "inherit" }).status ?? 1;
