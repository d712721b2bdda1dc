import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { aLookLater, assertFields, begin, check, ok, scratch, wait, woken } from "../../support/harness.js";
import { acpKey, writeShortRecord } from "../../support/records.js";
import { LAYOUTS } from "../../support/state.js";

const ID = "8d30ee5d-71c2-4f6a-9b1e-5a7c3e90d412";
const KEY = `agent:main:subagent:${ID}`;
const NOT_FOUND = { status: "not_found" };

async function assertAmbiguous(state, target, sessions) {
  const report = await check(state, target);
  assertFields(report, { status: "ambiguous", result: undefined });
  assert.deepEqual(report.candidates.toSorted(), sessions.map(({ key }) => key).sort());
}

for (const layout of LAYOUTS) {
  describe(layout, () => {
    test("a child is found however its key, run id or label is typed", async (t) => {
      const state = scratch(t, layout);
      const { runId } = state.spawn({ key: KEY, label: "Fix the Build" }).finish("Built.");
      state.spawn({ label: "other" }).finish("Other.");
      const keys = [
        KEY,
        encodeURIComponent(KEY),
        KEY.toUpperCase(),
        `  ${KEY}\n`,
        `"${KEY}"`,
        `'${KEY}'`,
        `subagent:${ID}`,
      ];
      const fragments = [
        ID,
        "8d30ee5d",
        "8D30EE5D...",
        "5a7c3e90d412",
        "agent:main:subagent:8d30ee5d",
        "agent:main:subagent:8d3...",
      ];
      for (const target of [...keys, ...fragments, runId, runId.toUpperCase(), "Fix the Build", "fix the build"]) {
        assertFields({ target, ...(await check(state, target)) }, { ...ok("Built."), session_key: KEY });
      }
    });

    test("a bare key that two agents have needs agentId, and never means main", async (t) => {
      const state = scratch(t, layout);
      const sessions = ["main", "ops"].map((agent) =>
        state.session(`agent:${agent}:slack:channel:x`).finish(`From ${agent}.`),
      );
      await assertAmbiguous(state, "slack:channel:x", sessions);
      assertFields(await check(state, "slack:channel:x", { agentId: "ops" }), ok("From ops."));
      assertFields(await check(state, "slack:channel:x", { agentId: " OPS " }), ok("From ops."));
      assertFields(await check(state, "slack:channel:x", { agentId: "nobody" }), NOT_FOUND);
      assertFields(await check(state, "agent:nobody:slack:channel:x"), NOT_FOUND);
    });

    test("each kind of target beats the kinds after it", async (t) => {
      const state = scratch(t, layout);
      state.session("agent:main:deploy-notes").finish("Fragment.");
      assertFields(await check(state, "deploy"), ok("Fragment."));
      state.spawn({ label: "deploy" }).finish("Label.");
      assertFields(await check(state, "deploy"), ok("Label."));
      state.session("agent:ops:deploy").finish("Bare key.");
      assertFields(await check(state, "deploy"), ok("Bare key."));
      state.spawn({ runId: "deploy" }).finish("Run id.");
      assertFields(await check(state, "deploy"), ok("Run id."));
    });

    test("a full key is not a fragment of a longer name", async (t) => {
      const state = scratch(t, layout);
      state.session("agent:main:job-10").finish("Ten.");
      assertFields(await check(state, "agent:main:job-1"), NOT_FOUND);
      assertFields(await check(state, "agent:main:job-1..."), ok("Ten."));
      state.session("agent:main:slack:channel:c123").finish();
      assertFields(await check(state, "slack:channel:c12"), NOT_FOUND);
      assertFields(await check(state, "channel:c123"), { outcome: "ok" });
      state.session("agent:main:job-1").finish("One.");
      assertFields(await check(state, "agent:main:job-1"), ok("One."));
    });

    test("a label or a fragment that fits several is ambiguous", async (t) => {
      const state = scratch(t, layout);
      const twins = ["a", "b"].map((end) =>
        state.spawn({ key: `${KEY.slice(0, -1)}${end}`, label: "builder", parent: `agent:main:${end}` }),
      );
      twins[0].finish();
      await assertAmbiguous(state, "builder", twins);
      await assertAmbiguous(state, "8d30ee5d", twins);
      assertFields(await woken(wait(state, "builder")), { status: "ambiguous" });
    });

    test("the stores and records of one ACP child are one match", async (t) => {
      const state = scratch(t, layout);
      const child = state.spawnAcp({ key: `agent:codex:acp:${ID}`, label: "builder" }).finish("Built.");
      state.record({ key: child.key }).close();
      for (const target of ["8d30ee5d", "builder", `acp:${ID}`]) assertFields(await check(state, target), ok("Built."));
    });

    test("wildcards, quotes and paths are only text", async (t) => {
      const state = scratch(t, layout);
      state.spawn({ key: KEY, label: "builder" }).finish();
      const outside = acpKey();
      writeShortRecord(state.home, outside, { answer: "Not in the state folder." });
      const patterns = [
        "%",
        "_",
        "*",
        "?",
        "[a-z]",
        "\\",
        "b_ilder",
        "b%r",
        "build*",
        "8d30%",
        "%zz",
        "%ff",
        "%00",
        "\0",
        "builder\0",
        "\ud83d",
      ];
      const quotes = ["x' OR '1'='1", 'x" OR ""="', "'; DROP TABLE task_runs; --"];
      const paths = [
        "..",
        "../..",
        "/",
        `../../../../${outside}`,
        `agent:..:${outside}`,
        "agent:../../..:main",
        "agent:\0:main",
      ];
      for (const target of [...patterns, ...quotes, ...paths]) {
        const answer = await check(state, target).catch((error) => error);
        if (answer.code !== "INVALID_ARGUMENT") assertFields({ target, ...answer }, NOT_FOUND);
      }
    });

    test("labels and keys that hold such characters are found", async (t) => {
      const state = scratch(t, layout);
      for (const label of [
        "100%",
        "50%25",
        "a_b",
        "a*b",
        "it's",
        'say "hi" now',
        "../up",
        "Größe prüfen",
        "日本語",
        "🙂",
      ]) {
        state.spawn({ label }).finish(label);
        assertFields(await check(state, label), ok(label));
      }
      assertFields(await check(state, "GRÖßE PRÜFEN"), ok("Größe prüfen"));
      const { key } = state.session("agent:main:matrix:room:!AbC/é%41:example.org").finish("Mixed case.");
      for (const target of [key, key.toLowerCase(), encodeURIComponent(key)]) {
        assertFields(await check(state, target), { ...ok("Mixed case."), session_key: key });
      }
    });
  });
}

describe("mistakes get told apart", () => {
  test("a key and an agentId must agree", async (t) => {
    const state = scratch(t);
    state.spawn({ key: KEY }).finish("Built.");
    assertFields(await check(state, KEY, { agentId: "main" }), ok("Built."));
    await assert.rejects(check(state, KEY, { agentId: "ops" }), {
      code: "INVALID_ARGUMENT",
      message: /ops.*main|main.*ops/,
    });
  });

  test("an agentId shaped like a key is refused", async (t) => {
    await assert.rejects(check(scratch(t), "builder", { agentId: KEY }), {
      code: "INVALID_ARGUMENT",
      message: /session_key/,
    });
  });

  test("an agentId is no path", async (t) => {
    const state = scratch(t, "2026.7");
    const other = scratch(t, "2026.7");
    other.session("agent:main:secret").finish();
    const answer = await check(state, "secret", {
      agentId: join("../../..", other.dir.split("/").at(-2), ".openclaw/agents/main"),
    }).catch((error) => error);
    assert.match(answer.status ?? answer.code, /^(not_found|INVALID_ARGUMENT)$/);
  });

  test("a doubled prefix gets a hint", async (t) => {
    const state = scratch(t);
    state.spawn({ key: KEY });
    assertFields(await check(state, `agent:main:${KEY}`), { status: "not_found", hint: /twice|doubl|repeat/i });
  });

  test("not_found names the folder that was searched", async (t) => {
    const state = scratch(t);
    const report = await check(state, KEY);
    assertFields(report, { status: "not_found", session_key: KEY, files_found: 0 });
    assert.ok(report.hint.includes(state.dir), report.hint);
  });
});

test("a wait gives an exact match time to appear, before it settles for a fragment", async (t) => {
  const state = scratch(t);
  state.session("agent:main:slack:channel:deploys").finish("Old news.");
  const report = wait(state, "deploy");
  await aLookLater(state);
  state.spawn({ label: "deploy" }).finish("Deployed.");
  assertFields(await report, ok("Deployed."));
  assertFields(await wait(state, "deplo", { agentId: "main", timeoutSeconds: 0.2 }), ok("Old news."));
});

test("a wait keeps to the child that it found when a namesake appears", async (t) => {
  const state = scratch(t);
  const first = state.spawn({ label: "builder" });
  const { report, sees } = await begin(state, "builder");
  state.spawn({ label: "builder" }).finish("Namesake.");
  first.useTool("Still at it.");
  await sees({ last_message: "Still at it." });
  first.finish("First.");
  assertFields(await woken(report), ok("First."));
});
