// Some releases take a child's time limit only from the config, so this needs a gateway of its own.
import { until } from "./rig/index.js";
import { assertHas, narrate, onEachRelease } from "./scenarios.js";

const setup = () => ({ plugin: false, config: { agents: { defaults: { subagents: { runTimeoutSeconds: 12 } } } } });

onEachRelease("A child past its own time limit", { setup }, (scenario) => {
  scenario("is timed out unless the host revives it, and its narration is no answer", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawn();
    const waiting = waitThrough(child, () => narrate(child));
    // Up to 2026.7 the host may take the timeout for a crash, and start the child again.
    const isRevived = () => child.requests.some(({ messages }) => messages.at(-1).text.includes("was interrupted"));
    await until("the child is closed or revived", async () => isRevived() || (await check(child.key)).outcome);
    if (isRevived()) await child.say("Second wind.");
    const expected = isRevived() ? { outcome: "ok", result: "Second wind." } : { outcome: "timed_out", result: null };
    for (const report of [await waiting, await check(child.key), await check(child.runId)]) assertHas(report, expected);
  });
});
