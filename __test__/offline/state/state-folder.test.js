// Which folder is read, and the paths that openclaw.json moves.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { replaceFile } from "../../support/files.js";
import { startGateway } from "../../support/gateway.js";
import { assertFields, begin, check, ok, scratch, scratchFolder, woken } from "../../support/harness.js";
import { EXECUTABLE, cli, runScript, start } from "../../support/processes.js";

const KEY = "agent:main:main";
const configure = (state, config) => replaceFile(join(state.dir, "openclaw.json"), config);

test("the same key in five folders gives the answer of the one that the environment picks", async (t) => {
  const [home, other] = [scratchFolder(), scratchFolder()];
  const folders = {
    default: join(home, ".openclaw"),
    work: join(home, ".openclaw-work"),
    custom: join(home, "custom"),
    "other default": join(other, ".openclaw"),
    "other work": join(other, ".openclaw-work"),
  };
  for (const [name, dir] of Object.entries(folders)) scratch(t, "2026.9.6", { dir }).session(KEY).finish(name);
  const cases = [
    [{}, "default"],
    [{ OPENCLAW_PROFILE: "work" }, "work"],
    [{ OPENCLAW_PROFILE: "default" }, "default"],
    [{ OPENCLAW_HOME: other }, "other default"],
    [{ OPENCLAW_HOME: other, OPENCLAW_PROFILE: "work" }, "other work"],
    [{ OPENCLAW_HOME: folders.custom }, "custom"],
    [{ OPENCLAW_HOME: "~/custom" }, "custom"],
    [{ OPENCLAW_STATE_DIR: folders.custom, OPENCLAW_HOME: other, OPENCLAW_PROFILE: "work" }, "custom"],
    [{ OPENCLAW_STATE_DIR: "~/custom" }, "custom"],
    [{ OPENCLAW_STATE_DIR: "  ", OPENCLAW_HOME: "" }, "default"],
    [{ OPENCLAW_STATE_DIR: "undefined", OPENCLAW_HOME: "null" }, "default"],
    [{}, "work", ["--profile", "work"]],
    [{ OPENCLAW_HOME: other }, "other work", ["--profile", "work"]],
    [{ OPENCLAW_STATE_DIR: folders.work }, "custom", ["--state-dir", "custom"]],
  ];
  for (const [variables, expected, flags = []] of cases) {
    const { stdout } = await start(EXECUTABLE, ["check", KEY, ...flags], {
      cwd: home,
      env: { HOME: home, ...variables },
    }).done;
    assert.equal(stdout, `${expected}\n`, JSON.stringify([variables, flags]));
  }

  const source = `
    for (const variables of input.mixes) {
      Object.assign(process.env, variables);
      print((await api.checkSession(input.key)).result);
      for (const name in variables) delete process.env[name];
    }`;
  const withoutFlags = cases.filter((row) => row.length === 2);
  const answers = await runScript(
    source,
    { key: KEY, mixes: withoutFlags.map(([variables]) => variables) },
    { env: { HOME: home } },
  );
  assert.deepEqual(
    answers,
    withoutFlags.map(([, expected]) => expected),
  );
});

describe("a state folder's path", { concurrency: true }, () => {
  for (const name of ["with spaces", "what?mode=rw", "hash#tag", "100%41", "état 日本語 🙂", "[a]*", "it's"]) {
    test(`may be ${name}`, async (t) => {
      const state = scratch(t, "2026.9.6", { dir: join(scratchFolder(), name) });
      const child = state.spawnAcp();
      const { report } = await begin(state, child);
      child.finish("Built.");
      assertFields(await woken(report), ok("Built."));
      state.close();
      assertFields(await check(state, child), ok("Built."));
    });
  }

  for (const layout of ["2026.5", "2026.9.6", "later"]) {
    test(`may end in a slash or lead through a link, and the lock of ${layout} still counts`, async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      await startGateway(state).kill();
      const link = join(scratchFolder(), "link");
      symlinkSync(state.dir, link);
      for (const dir of [`${state.dir}/`, link]) assertFields(await check({ dir }, child), { outcome: "lost" });
    });
  }

  test("that doesn't exist is named", async () => {
    const dir = join(scratchFolder(), "typo");
    const answer = await check({ dir }, KEY).catch((error) => error);
    assert.ok((answer.hint ?? answer.message).includes(dir));
  });

  test("that is a file is an error", async () => {
    const dir = replaceFile(join(scratchFolder(), "file"), "text");
    await assert.rejects(check({ dir }, KEY), { code: /STATE_UNREADABLE|INVALID_ARGUMENT/, message: /file/ });
  });
});

describe("openclaw.json moves", { concurrency: true }, () => {
  const acpx = (stateDir) => ({ plugins: { entries: { acpx: { config: { stateDir } } } } });
  const records = (folder) => ({ records: join(folder, "sessions") });
  const moves = {
    "the workspace": [
      "2026.9.6",
      (to) => ({ agents: { defaults: { workspace: to } } }),
      (to) => records(join(to, "state")),
    ],
    "the acpx records": ["2026.9.6", acpx, records],
  };
  for (const [name, [layout, config, paths]] of Object.entries(moves)) {
    test(name, async (t) => {
      const to = scratchFolder();
      const state = scratch(t, layout, { paths: paths(to) });
      configure(state, config(to));
      const record = state.record().prompt();
      const { report } = await begin(state, record);
      record.say("Moved.").close();
      assertFields(await woken(report), { result: "Moved.", file: record.path });
    });
  }

  const agentDir = (to) => ({ agentDir: () => to });
  const stores = {
    "the session store": [
      "2026.7",
      (to) => ({ agents: { list: [{ id: "ops" }] }, session: { store: `${to}/{agentId}/s.json` } }),
      (to) => ({ sessionStore: (id) => `${to}/${id}/s.json` }),
    ],
    "an agent's folder, in a list": ["2026.8", (to) => ({ agents: { list: [{ id: "ops", agentDir: to }] } }), agentDir],
    "an agent's folder, in entries": [
      "2026.9.6",
      (to) => ({ agents: { entries: { ops: { agentDir: to } } } }),
      agentDir,
    ],
  };
  for (const [name, [layout, config, paths]] of Object.entries(stores)) {
    test(name, async (t) => {
      const to = scratchFolder();
      const state = scratch(t, layout, { paths: paths(to) });
      configure(state, config(to));
      const session = state.session("agent:ops:deploy");
      const { report } = await begin(state, "deploy");
      session.finish("Moved.");
      assertFields(await woken(report), ok("Moved."));
    });
  }
});

describe("the environment moves", () => {
  async function assertFound(t, config, variables) {
    const workspace = scratchFolder();
    const state = scratch(t, "2026.9.6", { paths: { records: join(workspace, "state/sessions") } });
    configure(state, config);
    const { key } = state.record().prompt().say("Moved.").close();
    const env = { OPENCLAW_STATE_DIR: state.dir, ...variables(workspace) };
    assertFields(await cli(state, ["check", key], { env }), { stdout: "Moved.\n" });
  }

  test("the workspace", (t) => assertFound(t, {}, (workspace) => ({ OPENCLAW_WORKSPACE_DIR: workspace })));

  test("a path that openclaw.json takes from a variable", (t) =>
    assertFound(t, { agents: { defaults: { workspace: "${WORK}" } } }, (workspace) => ({ WORK: workspace })));
});

describe("openclaw.json as people save it", () => {
  const plain = (path) => `{\n  "agents": {\n    "defaults": { "workspace": "${path}" }\n  }\n}\n`;
  const forms = {
    "with comments": (path) => `// mine\n${plain(path).replace('"agents"', '/* see https://example.org */ "agents"')}`,
    "with trailing commas": (path) => plain(path).replace('" }', '", },'),
    "with bare keys and single quotes": (path) =>
      `{ agents: { defaults: { workspace: '${path}' } }, port: 0x4965, ratio: .5 }`,
    "with CRLF": (path) => plain(path).replaceAll("\n", "\r\n"),
    "with a BOM": (path) => `\uFEFF${plain(path)}`,
    "with ~ in a path": (path) => plain(path.replace(process.env.HOME, "~")),
    "with spaces around a path and a slash after it": (path) => plain(` ${path}/ `),
    "with a key written twice": (path) => `{ agents: { defaults: { workspace: "/old", workspace: "${path}" } } }`,
    "with a Latin-1 comment": (path) => Buffer.from(`// café\n${plain(path)}`, "latin1"),
    "split with $include": () => JSON.stringify({ agents: { $include: "./agents.json5" } }),
    "with other settings of the wrong type": (path) =>
      `{ session: 5, plugins: null, agents: { list: "x", defaults: { workspace: "${path}" } } }`,
  };
  for (const [name, text] of Object.entries(forms)) {
    test(name, async (t) => {
      const workspace = scratchFolder();
      const state = scratch(t, "2026.9.6", { paths: { records: join(workspace, "state/sessions") } });
      configure(state, text(workspace));
      replaceFile(join(state.dir, "agents.json5"), { defaults: { workspace } });
      assertFields(await check(state, state.record().prompt().say("Moved.").close()), { result: "Moved." });
    });
  }

  const broken = { "cut short": '{ "agents": {', "nested without end": "[".repeat(200_000) };
  for (const [name, text] of Object.entries(broken)) {
    test(`${name}, it is an error only for a target that the default places lack`, async (t) => {
      const state = scratch(t);
      configure(state, text);
      assertFields(await check(state, state.spawn().finish("Built.")), ok("Built."));
      await assert.rejects(check(state, "nobody"), { code: "STATE_UNREADABLE", message: /openclaw\.json/ });
    });
  }
});
