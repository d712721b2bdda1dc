// A controller's loop: it spawns and waits in one message, hears its user, and is woken for the children that it left.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Session, since } from "./rig/index.js";
import { assertHas, onEachRelease } from "./scenarios.js";

const spawning = (child, label) => ["sessions_spawn", { task: child.prompt, label, expectsCompletionMessage: false }];
const shows = ({ messages }, text) => messages.some((message) => message.text.includes(text));
const isAskedWithin = (session, seconds) => session.asked({ seconds }).then(Boolean, () => false);

/** A controller in the web chat that is waiting for a child. */
async function waitingInChat(gateway) {
  const controller = new Session(gateway, { key: `agent:main:chat:${randomUUID()}` });
  await controller.chat(controller.prompt);
  const child = await controller.spawn();
  await child.asked();
  await controller.enter("sessions_wait", {});
  return { controller, child };
}

onEachRelease("In its loop, a controller", { concurrency: 1 }, (scenario, release) => {
  // These two come first, as the host puts a wake off while any other session is in a turn.
  scenario("hears its user, and is then woken once or told that it won't be", async (gateway) => {
    const { controller, child } = await waitingInChat(gateway);
    await controller.chat("How is it going?");
    const canWake = since(release, "2026.9");
    assertHas(await controller.result(), { status: "running", woke_for: "message", hint: canWake ? /will be woken/ : /Nothing will wake you/ });
    assert.ok(shows(await controller.asked(), "How is it going?"));
    await controller.say("It is still at work.");
    if (!canWake) return;

    assert.equal(await isAskedWithin(controller, 2), false);
    await child.say("Built.");
    assert.ok(shows(await controller.asked(), "Call sessions_wait"));
    assertHas((await controller.call("sessions_wait", {})).sessions[0], { result: "Built." });
    await controller.say("It is built.");
    assert.equal(await isAskedWithin(controller, 4), false);
  });

  scenario("is not woken after /stop", async (gateway) => {
    const { controller } = await waitingInChat(gateway);
    await controller.chat("How is it going?");
    await controller.say("It is still at work.");
    assert.equal(await isAskedWithin(controller, 2), false);
    await controller.chat("/stop");
    assert.equal(await isAskedWithin(controller, 6), false);
  });

  scenario("waits for the spawns in the same message, whichever comes first", async (gateway) => {
    const controller = gateway.session();
    for (const [round, waitsFirst] of [false, true].entries()) {
      const child = new Session(gateway);
      const calls = [spawning(child, "builder"), ["sessions_wait", { session_key: "builder" }]];
      const ids = await controller.beginAll(waitsFirst ? calls.toReversed() : calls);
      await child.say(`Round ${round}.`);
      assertHas((await controller.results(ids)).at(waitsFirst ? 0 : 1), { result: `Round ${round}.` });
    }
  });

  scenario("waits for the answer to a send in the same message", async (gateway) => {
    const controller = gateway.session();
    const child = await controller.spawn();
    await controller.callWhile("sessions_wait", {}, () => child.say("First."));
    const send = ["sessions_send", { sessionKey: child.key, message: "Again.", timeoutSeconds: 0 }];
    await controller.beginAll([send, ["sessions_wait", { session_key: child.key }]]);
    await child.say("Second.");
    child.always({ text: "ANNOUNCE_SKIP" });
    assertHas(await controller.result(), { result: "Second." });
  });

  if (!since(release, "2026.9")) return;

  scenario("hears a message that the Control UI steers, and no command", async (gateway) => {
    const { controller } = await waitingInChat(gateway);
    await controller.chat("/status");
    assert.equal(await isAskedWithin(controller, 4), false);
    await gateway.rpc("chat.send", { sessionKey: controller.key, message: "Use Rust.", queueMode: "steer", idempotencyKey: randomUUID() });
    assertHas(await controller.result(), { woke_for: "message" });
    assert.ok(shows(await controller.asked(), "Use Rust."));
  });

  scenario("waits on through messages that the host keeps for a later turn", async (gateway) => {
    const { controller, child } = await waitingInChat(gateway);
    await gateway.rpc("chat.send", { sessionKey: controller.key, message: "Later.", queueMode: "followup", idempotencyKey: randomUUID() });
    await gateway.rpc("agent", { sessionKey: controller.key, message: "Later still.", idempotencyKey: randomUUID() });
    assert.equal(await isAskedWithin(controller, 4), false);
    await child.say("Built.");
    assertHas(await controller.result(), { status: "closed" });
  });

  scenario("gets twenty answers of 3,000 characters in one call", async (gateway) => {
    const controller = gateway.session();
    const children = Array.from({ length: 20 }, () => new Session(gateway));
    const answer = "Checked it.\n".repeat(230).padEnd(2770, ".");
    for (const child of children) child.always({ text: answer });
    await controller.beginAll([...children.map((child, n) => spawning(child, `part-${n}`)), ["sessions_wait", {}]]);
    const { sessions } = await controller.result({ seconds: 300 });
    assert.deepEqual(sessions.map(({ result }) => result), Array(20).fill(answer));
  });
});
