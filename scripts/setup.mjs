// Makes a fresh clone ready to run: installs the development dependencies if they are missing, and builds.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run } from "./run.mjs";

if (!existsSync(join(ROOT, "node_modules"))) run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
run(process.execPath, ["scripts/build.mjs"]);
