// Every way that a real agent ends as a child, seen by a wait in another process.
import assert from "node:assert/strict";
import { until } from "../gateway/rig/index.js";
import { assertHas } from "../gateway/scenarios.js";
import { BAD_KEY, CHILDREN, COLD_START, LONG_CHINESE } from "./support.js";

/** The model's step, the error that the report must give, and which children it applies to. */
const FAILURES = {
  "a bad key": [BAD_KEY, /401|API key/i],
  "a rejected request": [{ status: 400, error: "Unsupported model" }, /Unsupported model|rejected/],
  // The host retries this for its own Codex in a new thread, which the scripted model can't tie to the child.
  "a spent quota": [{ status: 429, code: "insufficient_quota", error: "You exceeded your current quota" }, /quota|limit/i, /acp|cli/],
  "a refusal": [{ refuses: true }, /anthropic\.com\/legal\/aup/, /claude/],
};

function define(scenario, name) {
  const { spawn, narrate } = CHILDREN[name];

  /** Has a new child narrate and use a tool, and gives the report of a wait through `finish(child)`. */
  async function play(gateway, { waitThrough }, finish) {
    const parent = gateway.session();
    const child = await spawn(gateway, parent);
    await child.asked(name.endsWith("acp") ? undefined : COLD_START);
    const report = await waitThrough(child, async () => {
      await narrate(child, "I'll check whether the tests FAIL.");
      await finish(child);
    });
    parent.always({ text: "Done." });
    return report;
  }

  scenario(`${name} shows its latest text, and then gives its answer alone`, async (gateway, outside) => {
    const report = await play(gateway, outside, async (child) => {
      await narrate(child, "Now the report:");
      // The host keeps Codex's own turn in memory until it ends.
      if (name !== "Codex") {
        await until("the latest text shows", async () => (await outside.check(child.key)).last_message === "Now the report:", { seconds: 30 });
      }
      await child.say("PASS");
    });
    assertHas(report, { status: "closed", outcome: "ok", result: "PASS" });
    assert.ok(report.usage.output_tokens > 0);
  });

  scenario(`${name} gives all of a long answer in Chinese`, async (gateway, outside) => {
    const report = await play(gateway, outside, (child) => child.say(LONG_CHINESE));
    assertHas(report, { outcome: "ok", result: LONG_CHINESE, result_partial: undefined });
  });

  scenario(`${name} succeeds with an answer that quotes an error`, async (gateway, outside) => {
    const answer = "Fixed. It used to print:\n\nunexpected status 401 Unauthorized: Incorrect API key provided\nAPI Error: 401";
    assertHas(await play(gateway, outside, (child) => child.say(answer)), { outcome: "ok", result: answer });
  });

  scenario(`${name} is silent, and its narration is no answer`, async (gateway, outside) => {
    const report = await play(gateway, outside, (child) => child.always({ text: "NO_REPLY" }));
    assertHas(report, { outcome: "ok", silent: true, result: null });
  });

  for (const [cause, [step, error, only = /./]] of Object.entries(FAILURES)) {
    if (!only.test(name)) continue;
    scenario(`${name} fails on ${cause}`, async (gateway, outside) => {
      const report = await play(gateway, outside, (child) => child.always(step));
      assertHas(report, { status: "closed", outcome: "failed", result: null, error });
    });
  }

  scenario(`${name} is cancelled`, async (gateway, outside) => {
    assertHas(await play(gateway, outside, (child) => child.cancel()), { status: "closed", outcome: "cancelled", result: null });
  });
}

export function childScenarios(scenario) {
  for (const name of Object.keys(CHILDREN)) define(scenario, name);
}
