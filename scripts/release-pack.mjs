// Turns the binaries in npm/*/ into everything that a release publishes, under dist/:
//
//   registry/platforms/*.tgz  the platform packages, to publish first
//   registry/*.tgz            the package that depends on them
//   downloads/                for each platform, a complete tarball and a lone executable
import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { extname, join } from "node:path";
import {
  copyBinary, executableOf, pack, PACKAGE, platformManifest, PLATFORMS, scratchFolder, stage, stageComplete, writeManifest,
} from "./packages.mjs";
import { fail, ROOT } from "./run.mjs";

const [dist, registry, downloads] = ["dist", "dist/registry", "dist/downloads"].map((name) => join(ROOT, name));
const folderOf = (/** @type {string} */ platform) => join(ROOT, "npm", platform);

const built = PLATFORMS.filter((platform) => existsSync(join(folderOf(platform), executableOf(platform))));
if (built.length === 0) fail("No platform is built. For each, run: node scripts/build.mjs --out npm/PLATFORM");
rmSync(dist, { recursive: true, force: true });

for (const platform of built) {
  const [binaries, staged, executable] = [folderOf(platform), scratchFolder(), executableOf(platform)];
  writeManifest(staged, platformManifest(platform));
  cpSync(join(ROOT, "LICENSE"), join(staged, "LICENSE"));
  for (const name of platformManifest(platform).files) copyBinary(join(binaries, name), join(staged, name));
  pack(staged, join(registry, "platforms"));

  const complete = pack(stageComplete(platform, binaries), downloads);
  renameSync(complete, join(downloads, `${PACKAGE.name}-${PACKAGE.version}-${platform}.tgz`));
  copyBinary(join(binaries, executable), join(downloads, `sessions-wait-${platform}${extname(executable)}`));
}

const optionalDependencies = Object.fromEntries(built.map((name) => [platformManifest(name).name, PACKAGE.version]));
pack(stage({ optionalDependencies }), registry);
console.log(`Packed ${built.join(", ")} into ${dist}`);
