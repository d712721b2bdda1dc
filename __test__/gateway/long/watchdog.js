// A controller asks for 900 s again and again, while its child outlasts the host's watchdog, which
// aborts a whole run that spends too long in one tool call. This takes up to 17 minutes a release.
// Usage: node __test__/gateway/long/watchdog.js
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { releases, startGateway } from "../rig/index.js";
import { assertHas, narrate } from "../scenarios.js";

// The slowest watchdog strikes at 900 s, and looks every 30 s.
const CHILD_SECONDS = 990;
const STEP_SECONDS = 30;

/** Takes a step now and then, or the watchdog would abort the child instead. */
async function workSlowly(child) {
  for (let spent = 0; spent < CHILD_SECONDS; spent += STEP_SECONDS) {
    await child.call("write", { path: "progress.txt", content: `${spent} s` });
    await sleep(STEP_SECONDS * 1000);
  }
  await narrate(child);
  await child.say("Done at last.");
}

async function waitPatiently(controller, child, release) {
  for (;;) {
    const args = { session_key: child.key, timeout_seconds: 900 };
    const report = await controller.call("sessions_wait", args, { seconds: 1000 });
    console.log(`${release}: ${report.status} after ${report.waited_seconds} s`);
    if (report.status !== "timeout") return report;
    assertHas(report, { timeout_seconds: 900, phase: "running", hint: /again/ });
  }
}

async function outlastWatchdog(release) {
  const gateway = await startGateway(release);
  try {
    const controller = gateway.session();
    const child = await controller.spawn();
    const [report] = await Promise.all([waitPatiently(controller, child, release), workSlowly(child)]);
    assertHas(report, { status: "closed", outcome: "ok", result: "Done at last." });

    // An aborted run would have answered its user with an error, and long ago.
    await controller.say("Collected.");
    assert.equal((await controller.turn).choices[0].message.content, "Collected.");
    console.log(`${release}: collected, with no run aborted`);
  } finally {
    await gateway.close();
  }
}

// The gateways are idle nearly all the time, so they can run side by side.
await Promise.all(releases().map(outlastWatchdog));
