// A gateway under many children, with waits on all of them from inside and outside its process.
// Afterwards its databases must be sound, and must hold every run.
// Usage: node __test__/gateway/long/load.js [children, default 200]
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { waitSession } from "../../../index.js";
import { NEWEST, now, startGateway } from "../rig/index.js";
import { assertHas } from "../scenarios.js";

// The most children that the host lets one session have at work.
const TEAM_SIZE = 20;

const count = Number(process.argv[2] ?? 200);
if (!Number.isInteger(count) || count < 1) {
  console.error(`The number of children must be a whole number above 0, not "${process.argv[2]}".`);
  process.exit(2);
}

const answerOf = (child) => `${child.key} is done.`;

async function spawnTeam(gateway, size) {
  const controller = gateway.session();
  const children = [];
  while (children.length < size) {
    children.push(await controller.spawn());
    await children.at(-1).asked();
  }
  return { controller, children };
}

/** Has a controller wait until it has heard from all of its children, and gives their reports. */
async function collect(controller) {
  const reports = [];
  for (;;) {
    const group = await controller.result({ seconds: 900 });
    reports.push(...group.sessions.filter((report) => report.status === "closed"));
    if (group.status === "closed") return reports;
    await controller.begin("sessions_wait", {});
  }
}

async function waitOnEveryChild(gateway) {
  const teams = [];
  for (let left = count; left > 0; left -= TEAM_SIZE) teams.push(await spawnTeam(gateway, Math.min(left, TEAM_SIZE)));
  const everyone = teams.flatMap((team) => team.children);
  console.log(`${everyone.length} children of ${teams.length} controllers are at work`);

  const outside = everyone.map(async (child) => {
    const report = await waitSession(child.key, { stateDir: gateway.stateDir, timeoutSeconds: 1200 });
    assertHas(report, { status: "closed", outcome: "ok", result: answerOf(child) });
  });
  await Promise.all(teams.map(({ controller }) => controller.enter("sessions_wait", {})));
  const inside = teams.map(async ({ controller, children }) => {
    const reports = await collect(controller);
    assert.deepEqual(reports.map((report) => report.result).toSorted(), children.map(answerOf).toSorted());
    await controller.say("All are in.");
    await controller.turn;
  });

  const began = now();
  await Promise.all([...everyone.map((child) => child.say(answerOf(child))), ...outside, ...inside]);
  console.log(`All answered at once, and every wait had its answers ${((now() - began) / 1000).toFixed(1)} s later`);
}

function query(path, sql) {
  using database = new DatabaseSync(path, { returnArrays: true });
  return database.prepare(sql).all().flat();
}

function checkDatabases(stateDir) {
  const names = readdirSync(stateDir, { recursive: true }).filter((name) => /^(state|agents)\/.*\.sqlite$/.test(name));
  assert.ok(names.length >= 2, `expected the state and agent databases, and found ${names}`);
  for (const name of names) {
    assert.deepEqual(query(join(stateDir, name), "PRAGMA integrity_check"), ["ok"], name);
    console.log(`${name}: integrity_check ok`);
  }
  // A process that has lost its locks loses commits, and leaves a sound database behind.
  const ended = `SELECT count(*) FROM subagent_runs
    WHERE child_session_key LIKE '%:subagent:%' AND payload_json ->> '$.execution.outcome.status' = 'ok'`;
  assert.deepEqual(query(join(stateDir, "state/openclaw.sqlite"), ended), [count]);
  console.log(`The registry holds all ${count} endings`);
}

const config = { agents: { defaults: { maxConcurrent: count, subagents: { maxConcurrent: count } } } };
const gateway = await startGateway(NEWEST, { config });
try {
  await waitOnEveryChild(gateway);
  // A graceful stop would wait minutes for any turn that the host has begun by itself.
  await gateway.kill();
  checkDatabases(gateway.stateDir);
} finally {
  await gateway.close();
}
