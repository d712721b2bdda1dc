// What the plugin's tools keep from a model: other sessions, secrets, and waits that could never end.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { since } from "./rig/index.js";
import { assertHas, onEachRelease, readPages } from "./scenarios.js";

const setup = () => ({ config: { tools: { sessions: { visibility: "tree" } } } });

/** A session's key, run id, label and a fragment of its key. */
const targetsOf = ({ key, runId }, label) => [key, runId, label, key.slice(-12)];

onEachRelease("Under tree visibility, a caller", { setup }, (scenario, release) => {
  scenario("can't tell another session's child from an unknown one", async (gateway, { wait }) => {
    const owner = gateway.session();
    const child = await owner.spawn({ label: "private-audit" });
    await child.say("For my parent only.");
    await wait(child.key);
    const hidden = targetsOf(child, "private-audit");
    const unknown = targetsOf({ key: `agent:main:subagent:${randomUUID()}`, runId: randomUUID() }, "made-up-label");

    const stranger = gateway.session();
    async function ask(tool, target, args) {
      const report = await stranger.call(tool, { session_key: target, ...args });
      assertHas(report, { status: "not_found" });
      return JSON.stringify({ ...report, waited_seconds: undefined }).replaceAll(target, "TARGET");
    }
    for (const [index, target] of hidden.entries()) {
      assertHas(await owner.call("sessions_check", { session_key: target }), { result: "For my parent only." });
      for (const [tool, args] of [["sessions_check"], ["sessions_wait", { timeout_seconds: 0 }]]) {
        assert.equal(await ask(tool, target, args), await ask(tool, unknown[index], args));
      }
    }
    assertHas(await stranger.call("sessions_check", {}), { sessions: [] });
  });

  scenario("is shown what sessions_history would show it, if it is the agent's main session", async (gateway, { wait }) => {
    const child = await gateway.session().spawn();
    await child.say("For the main session too.");
    await wait(child.key);
    const main = gateway.session("agent:main:main");
    const isShown = JSON.stringify(await main.call("sessions_history", { sessionKey: child.key })).includes("For the main session too.");
    assert.equal(isShown, since(release, "2026.8"));
    assertHas(await main.call("sessions_check", { session_key: child.key }), { status: isShown ? "closed" : "not_found" });
  });

  scenario("finds its own child by a label that a hidden child shares", async (gateway) => {
    const controller = gateway.session();
    const own = await controller.spawnAcp({ label: "shared-label" });
    await gateway.session().spawn({ label: "shared-label" });
    await own.say("Mine.");
    const report = await controller.call("sessions_wait", { session_key: "shared-label" });
    assertHas(report, { session_key: own.key, result: "Mine." });
  });

  scenario("never sees a token in an answer, even across a page break", async (gateway) => {
    // With nothing but tokens in the answer, every page break falls in or beside one.
    const secret = "Zq7Xw3Kv9Jm5Yt1Rb8Nc4Hd6Lf2Gs0PaUeWi";
    const answer = `${`ghp_${secret} `.repeat(9000)}The end.`;
    const controller = gateway.session();
    const child = await controller.spawn();
    await child.say(answer);
    const pages = await readPages(controller, await controller.call("sessions_wait", { session_key: child.key }));
    assert.ok(pages.length > 1);
    assert.ok(pages.join("").endsWith("The end."));
    // The host's mask keeps a few characters from each end.
    assert.ok(!pages.join("").includes(secret.slice(8, 16)), "a token was shown");
  });

  scenario("loses nothing beside a masked secret", async (gateway) => {
    const controller = gateway.session();
    const [first, second] = [await controller.spawn(), await controller.spawn()];
    await first.say("https://x.test/a?token=abc123\nhttps://x.test/b\nrun --token abc123\nFAILED: 3 tests");
    await second.say("See https://x.test/a?token=abc123");
    const { sessions } = await controller.call("sessions_wait", {});
    assertHas(sessions[0], { session_key: first.key, result: /\nhttps:\/\/x\.test\/b\nrun --token \*+\nFAILED: 3 tests$/ });
    assertHas(sessions[1], { session_key: second.key, outcome: "ok" });
    assertHas(await controller.call("sessions_wait", {}), { sessions: [] });
  });

  scenario("may not wait on itself or an ancestor", async (gateway) => {
    const parent = gateway.session();
    const child = await parent.spawn();
    assertHas(await parent.call("sessions_wait", { session_key: parent.key }), { status: "error", error: /yourself|own session/i });

    const grandchild = await child.spawn();
    await grandchild.say("Done.");
    const { sessions } = await child.call("sessions_wait", { session_keys: [child.key, parent.key, grandchild.key] });
    assertHas(sessions[0], { status: "error", session_key: child.key });
    assertHas(sessions[1], { status: "error", session_key: parent.key });
    assertHas(sessions[2], { outcome: "ok", result: "Done." });
  });
});
