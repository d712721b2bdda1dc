// Puts an OpenClaw release, and a Node that it accepts, in a cache outside the checkout.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { runOk } from "./process.js";
import { ACPX, compareVersions } from "./releases.js";

const userCache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
export const CACHE = resolve(process.env.SESSIONS_WAIT_CACHE || join(userCache, "openclaw-sessions-wait"));

/** Installs `release` unless it is cached, and gives `{ release, node, path, modules, entry }`. */
export async function installHost(release) {
  const folder = join(CACHE, `openclaw-${release}`);
  const modules = join(folder, "node_modules");
  const marker = join(folder, "installed");
  const cached = existsSync(marker);

  // The Node comes first, because OpenClaw's install scripts refuse one that is too old.
  const engines = cached
    ? JSON.parse(readFileSync(join(modules, "openclaw/package.json"), "utf8")).engines.node
    : await runOk("npm", ["view", `openclaw@${release}`, "engines.node"]);
  const node = await nodeFor(release, engines.trim());
  const path = dirname(node) + delimiter + process.env.PATH;

  if (!cached) {
    console.error(`Installing OpenClaw ${release} into ${folder}. This happens once.`);
    mkdirSync(folder, { recursive: true });
    const packages = [`openclaw@${release}`, `acpx@${ACPX[release]}`];
    const flags = ["--prefix", folder, "--save-exact", "--no-audit", "--no-fund"];
    await runOk("npm", ["install", ...flags, ...packages], { cwd: folder, env: { ...process.env, PATH: path } });
    writeFileSync(marker, "");
  }
  return { release, node, path, modules, entry: join(modules, "openclaw/openclaw.mjs") };
}

async function nodeFor(release, engines) {
  if (satisfies(process.versions.node, engines)) return process.execPath;
  const prefix = join(CACHE, "node24");
  const node = join(prefix, "bin/node");
  if (existsSync(node)) return node;
  try {
    console.error(`Installing Node 24 from conda-forge into ${prefix}. This happens once.`);
    await runOk("micromamba", ["create", "-y", "-p", prefix, "-c", "conda-forge", "nodejs>=24.16,<25"]);
    return node;
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    throw new Error(
      `OpenClaw ${release} needs Node ${engines}, and this is ${process.versions.node}. ` +
        "Run this on such a Node, or put micromamba on the PATH so that one can be fetched.",
      { cause: error },
    );
  }
}

/** Reads the only forms that OpenClaw's `engines` has used: `>=` and `<`, joined by spaces and `||`. */
function satisfies(version, range) {
  const holds = ([, operator, bound]) => compareVersions(version, bound) >= 0 === (operator === ">=");
  return range.split("||").some((choice) => {
    const bounds = [...choice.matchAll(/(>=|<)\s*([\d.]+)/g)];
    return bounds.length > 0 && bounds.every(holds);
  });
}
