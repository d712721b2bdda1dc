// A controller, a builder and a verifier in a real, throwaway OpenClaw gateway. Only the models are
// scripted, so it needs no API key.
import { setTimeout as sleep } from "node:timers/promises";
import { NEWEST, now, releases, startGateway, warmUpAcp } from "../__test__/gateway/rig/index.js";

const WORK_SECONDS = 3;
const [release] = releases([NEWEST]);

console.log(`Starting OpenClaw ${release} in a scratch home, with the plugin installed from its tarball.\n`);
const gateway = await startGateway(release);
await warmUpAcp(gateway);
const began = now();

function show(who, what) {
  console.log(`${((now() - began) / 1000).toFixed(2).padStart(6)} s  ${who.padEnd(10)}  ${what}`);
}

/** The controller makes one `sessions_wait` call, during which `child` works and then answers. */
async function waitFor(controller, name, child, answer) {
  show("controller", `calls sessions_wait on ${child.key}`);
  const report = await controller.callWhile("sessions_wait", { session_key: child.key }, async () => {
    await child.asked();
    show(name, "is at work");
    await sleep(WORK_SECONDS * 1000);
    await child.say(answer);
    show(name, "answers");
  });
  if (report.result !== answer) throw new Error(`Expected the ${name}'s answer, and got ${JSON.stringify(report)}`);

  const delay = controller.requests.at(-1).receivedAt - child.requests.at(-1).answeredAt;
  const { status, outcome, result } = report;
  show("controller", `has it ${Math.round(delay)} ms later: ${JSON.stringify({ status, outcome, result })}`);
  return result;
}

try {
  show("user", "asks for a --dry-run flag, built and checked");
  const controller = gateway.session("agent:main:demo");

  const builder = await controller.spawnAcp({ label: "builder", task: "Add a --dry-run flag." });
  show("controller", "spawns a builder over ACP");
  const built = await waitFor(controller, "builder", builder, "Added --dry-run, with 3 tests.");

  const verifier = await controller.spawn({ label: "verifier", task: `Check this claim: ${built}` });
  show("controller", "spawns a native verifier");
  await waitFor(controller, "verifier", verifier, "Confirmed: all 3 tests pass.");

  await controller.say("--dry-run is built and verified.");
  const { choices } = await controller.turn;
  show("controller", `replies: ${choices[0].message.content}`);
  console.log(`\nOne turn and ${controller.requests.length} model calls: two spawns, two waits and the reply.`);
} finally {
  await gateway.close();
}
