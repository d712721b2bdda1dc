// The manual's examples run, its links lead somewhere, and it names everything that a user can pass or get.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { configSchema, tools } from "../../../js/generated.js";
import { assertFields, check, scratch } from "../../support/harness.js";
import { EXECUTABLE, PACKAGE, start } from "../../support/processes.js";

const PAGES = ["README.md", ...readdirSync(join(PACKAGE, "docs")).map((name) => `docs/${name}`)].filter((name) => name.endsWith(".md"));
const read = (page) => readFileSync(join(PACKAGE, page), "utf8");
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const blocks = (page, language) => all(read(page), new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"));

/** The state that the examples assume. */
function stage(t) {
  const state = scratch(t);
  const key = "agent:main:subagent:8d30ee5d-71c2-4f6a-9b1e-5a7c3e90d412";
  const runId = "c41a77f0-2b6e-4d19-8c35-0e9f6a1b7d28";
  state.spawn({ key, runId, label: "builder" }).finish("Added --dry-run, with 3 tests.");
  state.spawn({ label: "verifier" }).useTool("Running the tests.");
  return state;
}

async function assertPrints(t, program, args, stdout) {
  const env = { ...process.env, OPENCLAW_STATE_DIR: stage(t).dir, PATH: dirname(EXECUTABLE) + delimiter + process.env.PATH };
  assertFields(await start(program, args, { cwd: PACKAGE, env }).done, { code: 0, stdout });
}

for (const page of PAGES) {
  for (const [index, source] of blocks(page, "js").entries()) {
    const printed = all(source, /^\/\/ (.*\n)/gm).join("");
    test(`${page}: script ${index + 1}`, (t) => assertPrints(t, process.execPath, ["--input-type=module", "-e", source], printed));
  }
  for (const session of blocks(page, "console")) {
    for (const [, command, printed] of session.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)) {
      test(`${page}: ${command}`, (t) => assertPrints(t, "sh", ["-c", command], printed));
    }
  }
  for (const json of blocks(page, "json")) {
    test(`${page}: the report`, async (t) => {
      assertFields(await check(stage(t), "builder"), { ...JSON.parse(json), closed_at: /^\d{4}-.*\.\d{3}Z$/ });
    });
  }
  test(`${page}: links and npm scripts exist`, () => {
    for (const link of all(read(page), /\]\(([^)]+)\)/g)) {
      const [file, anchor] = link.split("#");
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(join(PACKAGE, target)), link);
      const anchors = all(read(target), /^#+ (.*)/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
      assert.ok(!anchor || anchors.includes(anchor), link);
    }
    const { scripts } = JSON.parse(read("package.json"));
    assert.deepEqual(all(read(page), /npm run ([\w:-]+)/g).filter((name) => !(name in scripts)), []);
  });
}

test("nothing is left out", () => {
  const help = ["wait", "watch", "list", "mcp"].map((command) => execFileSync(EXECUTABLE, [command, "--help"], { encoding: "utf8" }));
  const shapes = read("js/shapes.d.ts").split(/^(?=export )/m);
  const [options, reports] = [true, false].map((wanted) => shapes.filter((shape) => /^.*Options/.test(shape) === wanted).join(""));
  const expected = {
    "docs/cli.md": all(help.join(""), /^ +(--[\w-]+)/gm),
    "docs/tools.md": [...tools.map((tool) => tool.parameters), configSchema].flatMap(({ properties }) => Object.keys(properties)),
    "docs/node.md": all(options, /^ +(\w+)\??:/gm),
    "docs/report.md": all(reports, /^ +(\w+)\??:/gm),
  };
  for (const [page, names] of Object.entries(expected)) {
    assert.ok(names.length > 5);
    assert.deepEqual(names.filter((name) => !read(page).includes(name)), [], page);
  }
});
