// With no host rule to load, a caller sees its own descendants and nothing else.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertFields, ok, scratch } from "../../support/harness.js";
import { toolsFor } from "../../support/host.js";
import { LAYOUTS } from "../../support/state.js";

const ID = "8d30ee5d-71c2-4f6a-9b1e-5a7c3e90d412";
const RUN_ID = "c41a77f0-2b6e-4d19-8c35-0e9f6a1b7d28";
const REFUSED = { code: "REFUSED" };

for (const layout of LAYOUTS) {
  describe(layout, () => {
    test("a caller sees its children and grandchildren, in any agent", async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      const grandchild = state.spawnAcp({ parent: child.key }).finish("Deep.");
      assertFields(await toolsFor(state).check({ session_key: child.key }), { status: "running" });
      assertFields(await toolsFor(state).check({ session_key: grandchild.key }), ok("Deep."));
    });

    test("a hidden session can't be told from an unknown one, by any kind of target", async (t) => {
      const state = scratch(t, layout);
      state.spawn().finish();
      const tools = toolsFor(state);
      const targets = [
        `agent:codex:acp:${ID}`,
        `acp:${ID}`,
        "8d30ee5d",
        RUN_ID,
        "theirs",
        "slack:channel:x",
        "agent:main:slack:channel:x",
        "agent:codex:acp:stray",
      ];
      const ask = async (session_key) => {
        const { waited_seconds: _, ...waited } = await tools.wait({ session_key, timeout_seconds: 0 });
        return [await tools.check({ session_key }), waited];
      };
      const unknown = await Promise.all(targets.map(ask));
      assert.deepEqual(new Set(unknown.flat().map(({ status }) => status)), new Set(["not_found"]));
      state.spawnAcp({ key: targets[0], runId: RUN_ID, label: "theirs", parent: "agent:main:other" }).finish("Secret.");
      state.spawn({ label: "theirs", parent: "agent:main:other" });
      state.session("agent:main:slack:channel:x").finish("Secret.");
      state.record({ key: "agent:codex:acp:stray" }).prompt().say("Secret.").close();
      assert.deepEqual(await Promise.all(targets.map(ask)), unknown);
    });

    test("a hidden match neither outranks a visible one nor makes it ambiguous", async (t) => {
      const state = scratch(t, layout);
      state.spawn({ key: `agent:main:subagent:${ID}`, label: "builder" }).finish("Mine.");
      state.spawn({ key: `agent:main:subagent:${ID.slice(0, -1)}f`, label: "builder", parent: "agent:main:other" });
      state.session("agent:main:builder").finish("An exact bare key.");
      for (const session_key of ["builder", "8d30ee5d"])
        assertFields(await toolsFor(state).check({ session_key }), ok("Mine."));
    });

    test("a sibling is hidden", async (t) => {
      const state = scratch(t, layout);
      const [caller, sibling] = [state.spawn(), state.spawn().finish()];
      assertFields(await toolsFor(state, caller.key).check({ session_key: sibling.key }), { status: "not_found" });
    });

    test("waiting on oneself or an ancestor is refused", async (t) => {
      const state = scratch(t, layout);
      const root = state.session();
      const parent = state.spawn();
      const caller = state.spawn({ parent: parent.key, label: "me" });
      const tools = toolsFor(state, caller.key);
      for (const session_key of [caller.key, caller.key.toUpperCase(), caller.runId, "me", parent.key, root.key]) {
        await assert.rejects(tools.wait({ session_key, timeout_seconds: 0.1 }), REFUSED, session_key);
      }
    });
  });
}

test("a refused target spoils only its own place in a group", async (t) => {
  const state = scratch(t);
  const caller = state.session();
  const { sessions } = await toolsFor(state).wait({ session_keys: [caller.key, state.spawn().finish("Built.").key] });
  assertFields(sessions[0], { status: "error", session_key: caller.key, code: "REFUSED" });
  assertFields(sessions[1], ok("Built."));
});

test("a caller with no session key sees nothing", async (t) => {
  const state = scratch(t);
  const { key } = state.spawn().finish("Secret.");
  for (const sessionKey of [null, ""]) {
    for (const args of [{ session_key: key }, {}]) {
      const answer = await toolsFor(state, sessionKey)
        .check(args)
        .catch((error) => error);
      assert.notEqual(answer.code, "INTERNAL");
      assert.doesNotMatch(JSON.stringify(answer), /Secret|"outcome"/);
    }
  }
});

test("a config that opens every session opens none while the host's rule can't be loaded", async (t) => {
  const state = scratch(t);
  const { key } = state.spawn({ parent: "agent:main:other" }).finish();
  const tools = toolsFor(state, undefined, { config: { tools: { sessions: { visibility: "all" } } } });
  assertFields(await tools.check({ session_key: key }), { status: "not_found" });
});

test("sessions that name each other as parents don't hang the search", async (t) => {
  const state = scratch(t);
  const [a, b] = ["a", "b"].map((name) => `agent:main:subagent:${name}`);
  state.spawn({ key: a, parent: b });
  state.spawn({ key: b, parent: a });
  assertFields(await toolsFor(state).check({ session_key: a }), { status: "not_found" });
  await assert.rejects(toolsFor(state, a).wait({ session_key: a, timeout_seconds: 0 }), REFUSED);
});
