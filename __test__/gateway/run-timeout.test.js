// Some releases take a child's time limit only from the config, so this needs a gateway of its own.
import { assertHas, narrate, onEachRelease } from "./scenarios.js";

const setup = () => ({ plugin: false, config: { agents: { defaults: { subagents: { runTimeoutSeconds: 12 } } } } });

onEachRelease("A child past its own time limit", { setup }, (scenario) => {
  scenario("is timed out, and its narration is no answer", async (gateway, { check, waitThrough }) => {
    const child = await gateway.session().spawn();
    const expected = { status: "closed", outcome: "timed_out", result: null };
    assertHas(await waitThrough(child, () => narrate(child)), expected);
    assertHas(await check(child.key), expected);
  });
});
