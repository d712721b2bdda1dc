// The tool beside OpenClaw's own waits, in a real gateway.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { NEWEST, Session, startGateway } from "../__test__/gateway/rig/index.js";
import { writeChart } from "./chart.mjs";
import { inTurns, ms, times } from "./measure.mjs";

/** Lets the gateway finish the work of the spawn and the call, so that only the wake is timed. */
const SETTLE_MS = 1500;
const STAGGER_MS = 3000;
const ALL_RECORDED_MS = 8000;

/** How each wait wants its child spawned, and how it is called. */
const WAITS = {
  sessions_wait: { spawn: { expectsCompletionMessage: false }, args: ([child]) => ({ session_key: child.key }) },
  agents_wait: { spawn: { collect: true }, args: (children) => ({ ids: children.map((child) => child.runId), timeoutSeconds: 60 }) },
  sessions_yield: { spawn: {}, args: () => ({}) },
};

export default async function* ({ quick, chart }) {
  const subagents = { maxConcurrent: 16, maxChildrenPerAgent: 16 };
  const gateway = await startGateway(NEWEST, { config: { agents: { defaults: { subagents } } } });
  try {
    yield* costs(gateway);

    const trials = Object.keys(WAITS).map((tool) => () => wake(gateway, tool));
    await inTurns(2, ...trials);
    const [ours, collector, yielded] = await inTurns(quick ? 7 : 21, ...trials);
    const work = "child's last byte to the parent's next request, p50";
    yield [work, ms(ours), `\`agents_wait\`: ${ms(collector)}`, times(ours / collector)];
    yield [work, ms(ours), `\`sessions_yield\`: ${ms(yielded)}`, times(ours / yielded)];
    if (chart) writeChart({ sessions_wait: ours, agents_wait: collector, sessions_yield: yielded });
  } finally {
    await gateway.close();
  }
}

async function spawn(gateway, parent, tool) {
  const child = new Session(gateway);
  const { childSessionKey, runId } = await parent.call("sessions_spawn", { task: child.prompt, ...WAITS[tool].spawn });
  await child.asked();
  return Object.assign(child, { key: childSessionKey, runId });
}

async function wake(gateway, tool) {
  const parent = gateway.session();
  const child = await spawn(gateway, parent, tool);
  await parent.begin(tool, WAITS[tool].args([child]));
  await sleep(SETTLE_MS);
  const { answeredAt } = await child.say("The child's answer.");
  const { receivedAt, messages } = await parent.asked();
  assert.ok(messages.some((message) => message.text.includes("The child's answer.")), `${tool} woke without the answer`);
  parent.always({ text: "Done." });
  await sleep(SETTLE_MS);
  return receivedAt - answeredAt;
}

async function* costs(gateway) {
  const cost = ({ calls, bytes }) => `${calls} model call${calls === 1 ? "" : "s"}, ${(bytes / 1000).toFixed(0)} KB of prompt`;
  for (const [how, apart] of [["end together", 0], ["end one by one", STAGGER_MS]]) {
    const ours = await collectEight(gateway, "sessions_wait", apart);
    for (const tool of ["agents_wait", "sessions_yield"]) {
      const theirs = await collectEight(gateway, tool, apart);
      const ratios = `${times(ours.calls / theirs.calls)} the calls, ${times(ours.bytes / theirs.bytes)} the bytes`;
      yield [`eight children that ${how}`, cost(ours), `\`${tool}\`: ${cost(theirs)}`, ratios];
    }
  }
}

/**
 * Counts the parent's model calls from the one that spawns until it is shown the last answer. The bytes also
 * include the request that shows it. Each wait is used at its best: it shares the spawns' message if it needs
 * no ids, and children that end together have all ended before `agents_wait` is called.
 */
async function collectEight(gateway, tool, apart) {
  const parent = gateway.session();
  const children = Array.from({ length: 8 }, () => new Session(gateway));
  const answer = (child) => `Answer ${children.indexOf(child)}: ${"all is well. ".repeat(75)}`.trim();
  const spawns = children.map((child) => ["sessions_spawn", { task: child.prompt, ...WAITS[tool].spawn }]);
  const ids = await parent.beginAll(tool === "agents_wait" ? spawns : [...spawns, [tool, {}]]);
  await Promise.all(children.map((child) => child.asked()));
  const finishing = Promise.all(children.map((child, index) => sleep(SETTLE_MS + index * apart).then(() => child.say(answer(child)))));
  if (tool === "agents_wait") {
    for (const [index, { runId }] of (await parent.results(ids)).entries()) children[index].runId = runId;
    if (apart === 0) await finishing.then(() => sleep(ALL_RECORDED_MS));
  }
  for (let pending = children; ; ) {
    const { messages } = await parent.asked();
    pending = pending.filter((child) => !messages.some(({ text }) => text.includes(answer(child))));
    if (pending.length === 0) break;
    await parent.begin(tool, tool === "agents_wait" ? WAITS[tool].args(pending) : {});
  }
  const requests = [...parent.requests];
  parent.always({ text: "Done." });
  await sleep(SETTLE_MS);
  return { calls: requests.length - 1, bytes: requests.reduce((total, { bytes }) => total + bytes, 0) };
}
