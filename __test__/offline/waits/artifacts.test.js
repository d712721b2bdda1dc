// "Finished and wrote the report" is not "finished and wrote nothing".
import assert from "node:assert/strict";
import { symlinkSync, utimesSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { test } from "node:test";
import { replaceFile } from "../../support/files.js";
import { assertFields, begin, check, ok, scratch, scratchFolder, woken } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

/** A child that ran from 100 to 50 seconds ago, and a way to write files that it may have written. */
function finishedChild(t, layout, spawn = "spawn") {
  const state = scratch(t, layout);
  const cwd = scratchFolder();
  const child = state.ago(100, () => state[spawn]({ cwd }));
  state.ago(50, () => child.finish("I wrote it."));
  const write = (name, secondsAgo = 75) => {
    const time = new Date(Math.floor(Date.now() / 1000 - secondsAgo) * 1000);
    utimesSync(replaceFile(resolve(cwd, name), "12345"), time, time);
    return time;
  };
  const look = (...artifacts) => check(state, child, { artifacts });
  const found = async (...globs) =>
    ((await look(...globs)).artifacts ?? []).map(({ path }) => relative(cwd, resolve(cwd, path))).sort();
  return { cwd, write, look, found };
}

for (const layout of LAYOUTS) {
  for (const spawn of ["spawn", "spawnAcp"]) {
    test(`${layout} ${spawn}: files written are listed, and globs that matched none are named`, async (t) => {
      const { write, look } = finishedChild(t, layout, spawn);
      const time = write("reports/audit.md");
      const report = await look("reports/*.md", "dist/*.tgz");
      assertFields(report, { ...ok("I wrote it."), missing_artifacts: ["dist/*.tgz"] });
      assert.equal(report.artifacts.length, 1);
      assertFields(report.artifacts[0], { path: /reports\/audit\.md$/, bytes: 5 });
      assert.deepEqual(new Date(report.artifacts[0].modified_at), time);
    });
  }
}

test("a wait lists what was written while it waited", async (t) => {
  const state = scratch(t);
  const cwd = scratchFolder();
  const child = state.ago(1, () => state.spawn({ cwd }));
  const { report } = await begin(state, child, { artifacts: ["*.md"] });
  replaceFile(join(cwd, "report.md"), "text");
  child.finish();
  assertFields((await woken(report)).artifacts[0], { path: /report\.md$/, bytes: 4 });
});

test("only files changed during the run count", async (t) => {
  const { write, look, found } = finishedChild(t);
  for (const [name, secondsAgo] of [
    ["before.md", 110],
    ["during.md", 75],
    ["just-after.md", 48],
    ["long-after.md", 30],
  ])
    write(name, secondsAgo);
  assert.deepEqual(await found("*.md"), ["during.md", "just-after.md"]);
  assertFields(await look("before.md"), { missing_artifacts: ["before.md"] });
});

test("a star stays in its folder, two go deeper, and a file is listed once", async (t) => {
  const { write, found } = finishedChild(t);
  for (const name of ["a.md", "docs/b.md", "docs/deep/c.md", "folder.md/inner.txt"]) write(name);
  assert.deepEqual(await found("*.md"), ["a.md"]);
  assert.deepEqual(await found("./docs/*.md"), ["docs/b.md"]);
  assert.deepEqual(await found("**/*.md", "a.*"), ["a.md", "docs/b.md", "docs/deep/c.md"]);
});

test("a cwd with glob characters in its name is only a path", async (t) => {
  const state = scratch(t);
  const cwd = join(scratchFolder(), "app/[id]");
  const child = state.ago(1, () => state.spawn({ cwd }));
  replaceFile(join(cwd, "page.md"), "text");
  assertFields((await check(state, child.finish(), { artifacts: ["*.md"] })).artifacts[0], { path: /page\.md$/ });
});

test("no glob leaves the cwd, by a path or by a link", async (t) => {
  const { cwd, write, found } = finishedChild(t);
  const outside = scratchFolder();
  write(join(outside, "secret.md"));
  symlinkSync(outside, join(cwd, "linked"));
  symlinkSync(join(outside, "secret.md"), join(cwd, "link.md"));
  for (const glob of [
    `../${basename(outside)}/*.md`,
    `${outside}/*.md`,
    "linked/*.md",
    "linked/secret.md",
    "*/*.md",
    "link.md",
    "**/*",
  ]) {
    const paths = await found(glob).catch((error) => (error.code === "INVALID_ARGUMENT" ? [] : error));
    assert.deepEqual(paths, [], glob);
  }
});

test("links that loop or dangle are passed over", async (t) => {
  const { cwd, write, found } = finishedChild(t);
  write("a.md");
  for (const name of ["loop", "again"]) symlinkSync(cwd, join(cwd, name));
  symlinkSync("nowhere", join(cwd, "dangling.md"));
  assert.deepEqual(await found("**/*.md"), ["a.md"]);
});

test("with the cwd gone, every glob is missing and the answer is kept", async (t) => {
  const state = scratch(t);
  const child = state.spawn({ cwd: join(scratchFolder(), "removed") }).finish("Built.");
  assertFields(await check(state, child, { artifacts: ["*.md"] }), { ...ok("Built."), missing_artifacts: ["*.md"] });
});

test("1,000 artifacts are listed, and more are refused", async (t) => {
  const { write, look, found } = finishedChild(t);
  for (let n = 0; n < 1000; n++) write(`${n}.md`);
  assert.equal((await found("*.md")).length, 1000);
  write("one-more.md");
  await assert.rejects(look("*.md"), { code: "LIMIT_EXCEEDED", message: /1,?000/ });
});
