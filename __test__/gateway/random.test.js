// A short seed of the randomised test, beside the stories in which longer ones have found a wrong report.
import assert from "node:assert/strict";
import { test } from "node:test";
import { keptStories } from "./random/kept.js";
import { plan } from "./random/plan.js";
import { playRounds } from "./random/play.js";
import { releases } from "./rig/index.js";

for (const release of releases()) {
  test(`Random stories get no wrong report, on OpenClaw ${release}`, { timeout: 900_000 }, async () => {
    const [{ stories, outage }] = plan({ seed: 1, runs: 16, release });
    const { runs, wrong, stalled } = await playRounds(release, [{ stories: [...keptStories(release), ...stories], outage }]);
    assert.equal(wrong, 0);
    // The host now and then drops a message without a word in its log. That stalls a story, with no report at fault.
    assert.ok(stalled <= 1 && runs > 16, `${runs} runs were played, and ${stalled} stories stalled`);
  });
}
