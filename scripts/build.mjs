// Builds the addon and the executable into native/.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync } from "node:fs";
import { fileURLToPath } from "node:url";
const root = fileURLToPath(new URL("..", import.meta.url));
execFileSync("cargo", ["build", "--release", "--locked"], { cwd: root, stdio: "inherit" });
mkdirSync(`${root}native`, { recursive: true });
for (const [from, to] of [["libsessions_wait_addon.so", "sessions-wait.node"], ["sessions-wait", "sessions-wait"]]) {
  copyFileSync(`${root}target/release/${from}`, `${root}target/${to}.new`);
  renameSync(`${root}target/${to}.new`, `${root}native/${to}`);
}
