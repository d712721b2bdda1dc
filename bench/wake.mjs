// How soon a wait ends once the child's end is on disk.
import assert from "node:assert/strict";
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, watch, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../__test__/support/mcp.js";
import { waitSession } from "../index.js";
import { EXECUTABLE, inTurns, ms, now, percentile, times, withState } from "./measure.mjs";

/** Longer than any wake, and shorter than the poll: a wake that was left to the poll shows as this. */
const TIMEOUT_SECONDS = 2;

export default async function* ({ quick }) {
  yield* withState("2026.9.6", (state) => recordRenamed(state, quick));
  yield* withState("2026.9.6", (state) => commitVisible(state, quick));
}

async function* recordRenamed(state, quick) {
  const open = () => state.record().prompt().say("Let me look.", "The answer is 42.");
  for (let count = 0; count < 5000; count++) open().close();

  /** `begin` gives a promise of the end. The time runs from just before the rename. */
  const trial = (begin, settleMs) => async () => {
    const record = open();
    const closed = { ...JSON.parse(readFileSync(record.path)), closed: true, closed_at: new Date().toISOString() };
    writeFileSync(`${record.path}.tmp`, JSON.stringify(closed, null, 2));
    const ended = begin(record);
    await sleep(settleMs);
    const began = now();
    renameSync(`${record.path}.tmp`, record.path);
    assert.equal(await ended, "closed");
    return now() - began;
  };
  const bare = ({ path }) =>
    new Promise((resolve) => {
      const watcher = watch(state.recordsDir, (_, name) => {
        if (name !== basename(path) || !JSON.parse(readFileSync(path)).closed) return;
        resolve("closed");
        setImmediate(() => watcher.close());
      });
    });
  const library = async ({ key }) => (await waitSession(key, state.options)).status;
  const cli = async ({ key }) => {
    const child = spawn(EXECUTABLE, ["wait", key, "--json", "--state-dir", state.dir]);
    return JSON.parse(await once(child.stdout, "data")).status;
  };
  let disconnect;
  const server = await connect({ after: (close) => (disconnect = close) }, state);
  const mcp = async ({ key }) => (await server.wait({ session_key: key })).status;

  for (const [name, begin] of Object.entries({ library, CLI: cli, MCP: mcp })) {
    const [ours, floor] = await inTurns(quick ? 40 : 200, trial(begin, 80), trial(bare, 80));
    yield [`record renamed among 5,000, ${name}, p50`, ms(ours), `\`fs.watch\` and read: ${ms(floor)}`, times(ours / floor)];
  }
  await disconnect();
}

async function* commitVisible(state, quick) {
  state.fill(1000);
  const spinner = fork(new URL("./spinner.mjs", import.meta.url), [state.database.path]);
  const lags = [];
  for (let count = quick ? 500 : 10_000; count > 0; count--) {
    const child = state.spawn();
    child.writeReply("Done.");
    child.writeSessionEnd();
    const resolvedAt = waitSession(child.key, { ...state.options, timeoutSeconds: TIMEOUT_SECONDS }).then((report) => {
      assert.equal(report.result, "Done.");
      return now();
    });
    // Spread over the moments at which the wait may still be settling in.
    await sleep(1 + (count % 8));
    spinner.send(child.key);
    await once(spinner, "message");
    const visibleAt = once(spinner, "message");
    child.writeRunEnd("ok", { text: "Done." });
    lags.push((await resolvedAt) - (await visibleAt)[0]);
  }
  spinner.disconnect();
  const missed = lags.filter((lag) => lag > TIMEOUT_SECONDS * 500).length;
  yield [
    `SQLite commit visible, library, ${lags.length} wakes`,
    `p50 ${ms(percentile(lags, 0.5))} later, p99 ${ms(percentile(lags, 0.99))}`,
    "a process that spins on the query",
    `${missed} left to the poll`,
  ];
}
