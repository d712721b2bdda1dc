// The tools, as the real Codex and Claude Code call them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Session } from "../gateway/rig/index.js";
import { assertHas, readPages } from "../gateway/scenarios.js";
import { CHILDREN, COLD_START, controllerOn, LONG_CHINESE } from "./support.js";

const spawnPlain = (controller, args) => controller.spawn({ agentId: "main", model: "rig/scripted", ...args });

export function controllerScenarios(scenario) {
  for (const [agent, patience] of [["on-codex", { timeoutSeconds: 600 }], ["on-claude", {}]]) {
    scenario(`${agent} is handed each child once`, async (gateway) => {
      const controller = await controllerOn(gateway, agent);
      const children = [await spawnPlain(controller), await spawnPlain(controller)];
      for (const [index, child] of children.entries()) {
        await controller.begin("sessions_wait", { min_finished: 1, ...patience });
        await child.say(`Part ${index} is done.`);
        const reply = await controller.result();
        const closed = (reply.sessions ?? [reply]).filter(({ status }) => status === "closed");
        assert.deepEqual(closed.map(({ result }) => result), [`Part ${index} is done.`]);
      }
      await controller.say("Done.");
    });

    scenario(`${agent} waits for a child that it spawns in the same message`, async (gateway) => {
      const controller = await controllerOn(gateway, agent);
      const child = new Session(gateway);
      const spawn = { task: child.prompt, agentId: "main", model: "rig/scripted", expectsCompletionMessage: false };
      const ids = await controller.beginAll([["sessions_spawn", spawn], ["sessions_wait", patience]]);
      await child.say("Built.");
      const [, reply] = await controller.results(ids);
      assertHas(reply.sessions?.[0] ?? reply, { status: "closed", result: "Built." });
      await controller.say("Done.");
    });

    scenario(`${agent} reads all of a long answer in Chinese, page by page`, async (gateway) => {
      const controller = await controllerOn(gateway, agent);
      const child = await spawnPlain(controller);
      await child.say(LONG_CHINESE);
      const report = await controller.call("sessions_wait", { session_key: child.key, ...patience });
      assertHas(report, { outcome: "ok" });
      assert.equal((await readPages(controller, report)).join(""), LONG_CHINESE);
      await controller.say("Done.");
    });

    scenario(`${agent} waits in one call for longer than Codex's default of 90 s`, async (gateway) => {
      const controller = await controllerOn(gateway, agent);
      const child = await spawnPlain(controller);
      await controller.begin("sessions_wait", { session_key: child.key, ...patience });
      await sleep(100_000);
      await child.say("At last.");
      assertHas(await controller.result(), { status: "closed", result: "At last." });
      await controller.say("Done.");
    });
  }

  async function writtenToInWait(gateway, agent, patience) {
    const controller = await controllerOn(gateway, agent);
    const child = await spawnPlain(controller);
    await controller.enter("sessions_wait", { session_key: child.key, ...patience });
    await controller.chat("How is it going?");
    const isShown = async () => (await controller.asked()).messages.some(({ text }) => text.includes("How is it going?"));
    return { controller, child, isShown };
  }

  scenario("on-codex hears a person who writes while it waits", async (gateway) => {
    const { controller, child, isShown } = await writtenToInWait(gateway, "on-codex", { timeoutSeconds: 600 });
    assertHas(await controller.result(), { status: "running", woke_for: "message" });
    assert.ok(await isShown());
    controller.always({ text: "It is still at work." });
    await child.say("Built.");
  });

  scenario("on-claude waits on when a person writes, as the host keeps the message for the next turn", async (gateway) => {
    const { controller, child, isShown } = await writtenToInWait(gateway, "on-claude");
    await sleep(5000);
    await child.say("Built.");
    assertHas(await controller.result(), { status: "closed", result: "Built." });
    assert.equal(await isShown(), false);
    await controller.say("It is built.");
    assert.ok(await isShown());
    controller.always({ text: "As I said." });
  });

  scenario("on-codex waits for a child of Codex's own spawn_agent", async (gateway) => {
    const [controller, child] = [await controllerOn(gateway, "on-codex"), new Session(gateway)];
    // The child gets a copy of the controller's history, by which the model server would take it for the controller.
    const receive = controller.receive.bind(controller);
    controller.receive = (request) => (request.messages.some(({ text }) => text.includes(child.prompt)) ? child.receive(request) : receive(request));
    await controller.call("spawn_agent", { task_name: "builder", message: child.prompt });
    await child.asked();
    assertHas((await controller.call("sessions_wait", { timeoutSeconds: 2 })).sessions[0], { status: "timeout", phase: "running" });
    const { sessions } = await controller.callWhile("sessions_wait", { timeoutSeconds: 600 }, () => child.say("Built."));
    assertHas(sessions[0], { status: "closed", outcome: "ok", result: "Built." });
    controller.always({ text: "Done." });
  });

  scenario("a sub-agent on Codex gets a whole page of Chinese in a script", async (gateway) => {
    const subAgent = await CHILDREN.Codex.spawn(gateway, gateway.session());
    await subAgent.asked(COLD_START);
    const child = await spawnPlain(subAgent);
    await child.say(LONG_CHINESE);
    const output = await subAgent.call("exec", `text(await tools.openclaw_direct__sessions_wait({ session_key: "${child.key}" }))`);
    const { result, next_offset } = JSON.parse(output.slice(output.indexOf("{")));
    assert.ok(next_offset > 0);
    assert.equal(result, LONG_CHINESE.slice(0, next_offset));
    await subAgent.say("Done.");
  });

  scenario("the doctor notices that a profile hides the tools from claude-cli", async (gateway) => {
    const bare = await controllerOn(gateway, "on-claude-bare");
    assert.ok(!(await bare.asked()).tools.includes("sessions_wait"));
    await bare.say("Done.");
    const { stdout } = await gateway.cli("sessions-wait", "doctor");
    assert.match(stdout, /hides the tools from claude-cli/);
  });
}
