// Commits the built package under the tag prebuilt-PLATFORM, because OpenClaw's git install runs no build.
// It touches neither the checked-out branch nor the work tree, and pushes nothing.
//
//   node scripts/release-git.mjs [PLATFORM]   takes npm/PLATFORM/, and by default this machine's native/
import { join } from "node:path";
import { platform as ownPlatform } from "../js/native.js";
import { executableOf, PACKAGE, PLATFORMS, scratchFolder, stageComplete } from "./packages.mjs";
import { fail, output, ROOT } from "./run.mjs";

const [named] = process.argv.slice(2);
if (named && !PLATFORMS.includes(named)) fail(`There is no platform "${named}". Choose from: ${PLATFORMS.join(", ")}`);
const platform = named ?? ownPlatform();
// OpenClaw 2026.5 can check out a tag, but no branch other than the default.
const tag = `prebuilt-${platform}`;

const folder = stageComplete(platform, join(ROOT, named ? `npm/${named}` : "native"));
const env = {
  ...process.env,
  GIT_DIR: output("git", ["rev-parse", "--absolute-git-dir"]),
  GIT_INDEX_FILE: join(scratchFolder(), "index"),
  GIT_WORK_TREE: folder,
};
const git = (/** @type {string[]} */ ...args) => output("git", args, { cwd: folder, env });

git("add", "--all", "--force");
git("update-index", "--chmod=+x", `native/${executableOf(platform)}`);
// With no parent, a clone fetches no earlier binaries.
const message = `Build ${PACKAGE.version} for ${platform} from ${git("rev-parse", "--short", "HEAD")}`;
git("tag", "--force", "--no-sign", tag, git("commit-tree", git("write-tree"), "-m", message));

console.log(`Publish it:  git push --force origin ${tag}`);
console.log(`Install it:  openclaw plugins install git:URL@${tag}`);
