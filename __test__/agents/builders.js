// The loop that the product is for, with real agents on both sides.
import { assertHas } from "../gateway/scenarios.js";
import { BAD_KEY, CHILDREN, controllerOn } from "./support.js";

export function builderScenarios(scenario) {
  for (const [agent, builder, failure, error] of [
    ["on-codex", "codex-acp", BAD_KEY, /401.*Incorrect API key provided/s],
    // The host lets no claude-cli session spawn an ACP child.
    ["on-claude", "claude-cli", { refuses: true }, /anthropic\.com\/legal\/aup/],
  ]) {
    scenario(`a controller ${agent} reads why ${builder} failed, and then a second builder's answer`, async (gateway) => {
      const { spawn, narrate } = CHILDREN[builder];
      const controller = await controllerOn(gateway, agent);
      async function build(lastStep) {
        const child = await spawn(gateway, controller);
        await controller.begin("sessions_wait", { session_key: child.key, ...(agent === "on-codex" && { timeoutSeconds: 600 }) });
        await narrate(child, "I'll check whether the tests FAIL.");
        child.always(lastStep);
        return controller.result();
      }
      assertHas(await build(failure), { status: "closed", outcome: "failed", result: null, error });
      assertHas(await build({ text: "PASS" }), { status: "closed", outcome: "ok", result: "PASS" });
      await controller.say("Done.");
    });
  }
}
