// Whether the cost of a check grows with the number of sessions or the size of a transcript.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { LAYOUTS, State } from "../__test__/support/state.js";
import { checkSession, listSessions } from "../index.js";
import { inTurns, ms, timed, times } from "./measure.mjs";

function build(layout, sessions, transcriptBytes) {
  const state = new State(layout);
  state.fill(sessions - 1);
  const [child] = state.fill(1, () => {
    const worker = state.spawn({ label: "the-one" });
    for (let bytes = 0; bytes < transcriptBytes; bytes += 5000) worker.useTool("Reading.", { output: "x".repeat(4400) });
    return worker.finish("Done.");
  });
  const check = (target) => async () => assert.equal((await checkSession(target, state.options)).result, "Done.");
  return { state, child, byKey: check(child.key), byRun: check(child.runId), byLabel: check("the-one") };
}

export default async function* ({ quick }) {
  for (const layout of quick ? ["2026.5", "2026.9.6"] : LAYOUTS) {
    const [small, large] = [build(layout, 10, 5000), build(layout, 10_000, 50e6)];
    await sleep(100);
    const cold = await timed(large.byKey);
    for (const [name, kind] of Object.entries({ key: "byKey", "run id": "byRun", label: "byLabel" })) {
      if (kind !== "byKey" && layout !== "2026.5" && layout !== "2026.9.6") continue;
      const [ours, base] = await inTurns(500, () => timed(large[kind]), () => timed(small[kind]));
      const first = kind === "byKey" ? ` (first: ${ms(cold)})` : "";
      yield [`warm check by ${name}, ${layout}, 10,000 sessions, 50 MB`, ms(ours) + first, `10 sessions, 5 KB: ${ms(base)}`, times(ours / base)];
    }
    if (layout === "2026.9.6") {
      const [all, few] = await inTurns(3, ...[large, small].map(({ state }) => () => timed(() => listSessions(state.options))));
      yield [`list of 10,000 sessions, ${layout}`, ms(all), `10 sessions: ${ms(few)}`, times(all / few)];
    }
    small.state.dispose();
    large.state.dispose();
  }
}
