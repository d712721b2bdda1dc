// What a first call costs on a long-used installation, and what a wait for something absent costs on a busy one.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import Sqlite from "libsql";
import { FRONT_ENDS } from "./front-ends.mjs";
import { EXECUTABLE, cpuMsEver, median, samplesInTurns, spread, times } from "./measure.mjs";
import { CALLER, newInstallation, oldInstallation, stateDatabase } from "./old-install.mjs";

const COLD_CALL = fileURLToPath(new URL("cold-call.mjs", import.meta.url));
const call = (...args) => () => Number(execFileSync(process.execPath, [COLD_CALL, ...args]));

export default async function* ({ quick }) {
  const sessions = quick ? 5000 : 50_000;
  const [fresh, old] = [await newInstallation(), await oldInstallation(sessions)];
  try {
    for (const rows of [firstCalls(fresh, old, quick ? 3 : 5), absent(old, quick ? 4 : 10)]) {
      for await (const [work, ...rest] of rows) yield [`${sessions.toLocaleString("en")} sessions: ${work}`, ...rest];
    }
  } finally {
    rmSync(old.dir, { recursive: true });
  }
}

async function* firstCalls(fresh, { dir, recent, children, agentDatabases }, rounds) {
  /** One baseline, in turns with all the works that are compared with it. */
  async function* beside(name, baseline, works) {
    const [base, ...ours] = await samplesInTurns(rounds, baseline, ...Object.values(works));
    for (const [n, work] of Object.keys(works).entries()) {
      yield [work, spread(ours[n]), `${name}: ${spread(base)}`, times(median(ours[n]) / median(base))];
    }
  }
  for (const frontEnd of Object.keys(FRONT_ENDS)) {
    yield* beside("a new installation", call("wait", fresh.dir, frontEnd, recent.key), {
      [`a key, ${frontEnd}`]: call("wait", dir, frontEnd, recent.key),
    });
  }
  const ownRuns = `SELECT run_id, payload_json FROM subagent_runs WHERE requester_session_key = '${CALLER}'`;
  yield* beside("one query for the caller's runs", call("sql", dir, ownRuns, stateDatabase(dir)), {
    "no target, tool": call("noTarget", dir),
    "a child's label, tool": call("wait", dir, "tool", "recent-label"),
  });
  yield* beside("one scan of the sessions", call("sql", dir, "SELECT session_key, status, label FROM session_nodes", ...agentDatabases), {
    "active sessions, CLI": call("active", dir, "CLI"),
    "active sessions, library": call("active", dir, "library"),
    "50 labels, CLI": call("labels", dir, ...children.slice(0, 50).map(({ label }) => label)),
  });
}

async function* absent({ dir, agentDatabases }, seconds) {
  const gateway = new Sqlite(agentDatabases[0], { timeout: 10_000 });
  gateway.exec("PRAGMA synchronous = OFF");
  const commit = () => gateway.exec(`UPDATE session_nodes SET updated_at = updated_at + 1 WHERE session_key = '${CALLER}'`);
  const chatter = setInterval(commit, 100);
  for (const [kind, target] of Object.entries({ key: "agent:main:nightly", label: "nightly" })) {
    const wait = spawn(EXECUTABLE, ["wait", target, "--after", "now", "--state-dir", dir]);
    await sleep(4000);
    const before = cpuMsEver(wait.pid);
    await sleep(seconds * 1000);
    const share = (cpuMsEver(wait.pid) - before) / seconds / 1000;
    yield [`an absent ${kind}, at 10 commits a second, CLI`, `${(share * 100).toFixed(2)}% of a core`, "1/80 of a core", times(share * 80)];
    wait.kill();
    await once(wait, "exit");
  }
  clearInterval(chatter);
  gateway.close();
}
