// Installs the checkout over an earlier release in a running gateway: npm run test:upgrade -- EARLIER.tgz
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { releases } from "../../gateway/rig/index.js";
import { assertHas } from "../../gateway/scenarios.js";
import { assertWaits, installFromCheckout, newGateway } from "../host.js";

const [earlier] = process.argv.slice(2);
assert.ok(earlier, "Pass the tarball of an earlier release.");

for (const release of releases()) {
  test(`On OpenClaw ${release}, an upgrade loses no child's answer`, async (t) => {
    const gateway = await newGateway(t, release);
    await gateway.installPlugin(resolve(earlier));
    await gateway.start();
    const controller = gateway.session();
    const child = await controller.spawn();
    const target = { session_key: child.key };
    assertHas(await controller.callWhile("sessions_wait", target, () => child.say("From before.")), { result: "From before." });
    await controller.say("Done.");
    await controller.turn;
    // By default 2026.5 shows a child only to its own parent.
    async function checkInNewTurn() {
      controller.tell("Look again.");
      const report = await controller.call("sessions_check", target);
      await controller.say("Looked.");
      await controller.turn;
      return report;
    }

    // The doctor, which the script ends with, fails where a restart is still needed.
    await installFromCheckout(gateway).catch((error) => assert.match(error.message, /has loaded sessions_wait.*restart/s));
    const before = await checkInNewTurn();
    t.diagnostic(`before a restart: ${JSON.stringify(before)}`);
    // The earlier addon is still loaded, and cannot talk to the new reader. That must be an error, never a wrong report.
    assert.ok(before.result === "From before." || before.status === "error");

    await gateway.kill();
    await assertWaits(gateway);
    assertHas(await checkInNewTurn(), { outcome: "ok", result: "From before." });
  });
}
