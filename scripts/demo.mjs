// A controller, a builder and a verifier in a real, throwaway OpenClaw gateway. Only the models are
// scripted, so it needs no API key.
import { setTimeout as sleep } from "node:timers/promises";
import { NEWEST, now, releases, Session, startGateway, warmUpAcp } from "../__test__/gateway/rig/index.js";

const WORK_SECONDS = 3;
const [release] = releases([NEWEST]);

console.log(`Starting OpenClaw ${release} in a scratch home, with the plugin installed from its tarball.\n`);
const gateway = await startGateway(release);
await warmUpAcp(gateway);
const began = now();

/**
 * @param {string} who
 * @param {string} what
 */
function show(who, what) {
  console.log(`${((now() - began) / 1000).toFixed(2).padStart(6)} s  ${who.padEnd(10)}  ${what}`);
}

/**
 * In one message, the controller spawns a child and waits for it. The child works, and then answers.
 * @param {Session} controller
 * @param {string} name
 * @param {{ task: string, runtime?: string, agentId?: string }} spawning The arguments of `sessions_spawn`.
 * @param {string} answer
 */
async function delegate(controller, name, { task, ...spawn }, answer) {
  const child = new Session(gateway, { task });
  await controller.beginAll([
    ["sessions_spawn", { task: child.prompt, label: name, expectsCompletionMessage: false, ...spawn }],
    ["sessions_wait", { session_key: name }],
  ]);
  show("controller", `spawns a ${name} ${spawn.runtime ? "over ACP " : ""}and calls sessions_wait, in one message`);
  await child.asked();
  show(name, "is at work");
  await sleep(WORK_SECONDS * 1000);
  await child.say(answer);
  show(name, "answers");
  const report = await controller.result();
  if (report.result !== answer) throw new Error(`Expected the ${name}'s answer, and got ${JSON.stringify(report)}`);

  const delay = controller.requests.at(-1).receivedAt - child.requests.at(-1).answeredAt;
  const { status, outcome, result } = report;
  show("controller", `has it ${Math.round(delay)} ms later, with OpenClaw's own work: ${JSON.stringify({ status, outcome, result })}`);
  return result;
}

try {
  show("user", "asks for a --dry-run flag, built and checked");
  const controller = gateway.session("agent:main:demo");

  const overAcp = { runtime: "acp", agentId: "codex" };
  const built = await delegate(controller, "builder", { task: "Add a --dry-run flag.", ...overAcp }, "Added --dry-run, with 3 tests.");
  await delegate(controller, "verifier", { task: `Check this claim: ${built}` }, "Confirmed: all 3 tests pass.");

  await controller.say("--dry-run is built and verified.");
  const { choices } = await controller.turn;
  show("controller", `replies: ${choices[0].message.content}`);
  console.log(`\nOne turn and ${controller.requests.length} model calls: the builder, the verifier and the reply.`);
} finally {
  await gateway.close();
}
