// The tool beside OpenClaw's own waits, in a real gateway.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { NEWEST, Session, startGateway } from "../__test__/gateway/rig/index.js";
import { writeChart } from "./chart.mjs";
import { inTurns, ms, times } from "./measure.mjs";

/** Lets the gateway finish the work of the spawn and the call, so that only the wake is timed. */
const SETTLE_MS = 1500;
const STAGGER_MS = 1000;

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
    const trials = Object.keys(WAITS).map((tool) => () => wake(gateway, tool));
    await inTurns(2, ...trials);
    const [ours, collector, yielded] = await inTurns(quick ? 7 : 21, ...trials);
    const work = "child's last byte to the parent's next request, p50";
    yield [work, ms(ours), `\`agents_wait\`: ${ms(collector)}`, times(ours / collector)];
    yield [work, ms(ours), `\`sessions_yield\`: ${ms(yielded)}`, times(ours / yielded)];

    if (chart) writeChart({ sessions_wait: ours, agents_wait: collector, sessions_yield: yielded });

    const [barrier, loop] = [await collectEight(gateway, "sessions_wait"), await collectEight(gateway, "agents_wait")];
    const cost = ({ turns, bytes }) => `${turns} model turn${turns === 1 ? "" : "s"}, ${(bytes / 1000).toFixed(0)} KB of prompt`;
    yield ["eight staggered children, all answers", cost(barrier), `\`agents_wait\` loop: ${cost(loop)}`, times(barrier.bytes / loop.bytes)];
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

async function collectEight(gateway, tool) {
  const parent = gateway.session();
  let pending = [];
  while (pending.length < 8) pending.push(await spawn(gateway, parent, tool));
  const answer = (child) => `The answer of ${child.runId}.`;
  const finishing = Promise.all(pending.map((child, index) => sleep(SETTLE_MS + index * STAGGER_MS).then(() => child.say(answer(child)))));
  const before = parent.requests.length;
  while (pending.length > 0) {
    const reply = JSON.stringify(await parent.call(tool, tool === "sessions_wait" ? {} : WAITS[tool].args(pending)));
    pending = pending.filter((child) => !reply.includes(answer(child)));
  }
  await finishing;
  const turns = parent.requests.slice(before);
  parent.always({ text: "Done." });
  return { turns: turns.length, bytes: turns.reduce((total, { bytes }) => total + bytes, 0) };
}
