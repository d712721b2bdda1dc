// An operator's view of one controller's nightly runs.
import assert from "node:assert/strict";
import { watchSessions } from "../../index.js";
import { EXECUTABLE, NEWEST, releases, run } from "./rig/index.js";
import { assertHas, onEachRelease } from "./scenarios.js";

const ROOT = "agent:main:nightly";
process.env.OPENCLAW_RELEASES = releases([NEWEST]).join();

onEachRelease("Two nights of one controller", { setup: () => ({ plugin: false }) }, (scenario) => {
  scenario("a wait, a list and a watch each show only their own night", async (gateway) => {
    const cli = (...args) => run(EXECUTABLE, [...args, "--json"], { env: gateway.env });
    const brief = (report) => `${report.label ?? report.session_key} ${report.outcome}`;
    let controller;

    /** The controller delegates and says "hold on". Its summary comes in the turn for the announce. */
    async function night(name, endTester) {
      const after = new Date().toISOString();
      if (controller) controller.tell(`The ${name} night.`);
      controller ??= gateway.session(ROOT);
      const waiting = cli("wait", ROOT, "--tree", "--after", after, "--timeout", "240");
      const builder = await controller.spawn({ label: `${name} builder`, expectsCompletionMessage: true });
      await controller.say("Hold on.");
      await controller.turn;
      const tester = await builder.spawn({ label: `${name} tester` });
      await endTester(tester);
      await tester.endedTask();
      builder.always({ text: "Built." });
      await controller.say(`Summary of the ${name} night.`);
      const { code, stdout } = await waiting;
      const { sessions } = JSON.parse(stdout);
      assertHas(sessions[0], { session_key: ROOT, result: `Summary of the ${name} night.` });
      return { after, code, tree: sessions.map(brief) };
    }

    const fail = (tester) => tester.always({ status: 400, error: "bad schema" });
    const first = await night("first", fail);
    assertHas(first, { code: 1, tree: [`${ROOT} ok`, "first builder ok", "first tester failed"] });

    const watch = watchSessions({ stateDir: gateway.stateDir, timeoutSeconds: 240 });
    const second = await night("second", (tester) => tester.say("Green."));
    const tree = [`${ROOT} ok`, "second builder ok", "second tester ok"];
    assertHas(second, { code: 0, tree });
    assert.deepEqual(JSON.parse((await cli("list", "--tree", "--since", second.after)).stdout).map(brief), tree);

    const results = [];
    for await (const { status, result } of watch) if (status === "closed" && results.push(result) === 4) break;
    assert.deepEqual(results.sort(), ["Built.", "Green.", "Hold on.", "Summary of the second night."]);
  });
});
