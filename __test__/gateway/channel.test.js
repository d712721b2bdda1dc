// What a person sees of a wait in a chat, through OpenClaw's own Telegram channel.
import assert from "node:assert/strict";
import { NEWEST, releases, Session, until } from "./rig/index.js";
import { startTelegram } from "./rig/telegram.js";
import { assertHas, onEachRelease } from "./scenarios.js";

const telegram = await startTelegram();
const streaming = { mode: "progress", progress: { toolProgress: true } };
const setup = () => ({
  config: { channels: { telegram: { ...telegram.config, streaming } }, bindings: [{ agentId: "main", match: { channel: "telegram" } }] },
  prepare: (gateway) => delete gateway.env.OPENCLAW_SKIP_CHANNELS,
});
const sees = (pattern) => until(`the chat shows ${pattern}`, () => telegram.shown.some((text) => pattern.test(text)));

onEachRelease("A person on Telegram", { setup, only: releases().filter((release) => release === NEWEST) }, (scenario) => {
  scenario("sees the wait's progress, is heard during it, and gets the outcome once", async (gateway) => {
    const controller = new Session(gateway, { key: "agent:main:main" });
    telegram.write(controller.prompt);
    const [builder, docs] = [await controller.spawn({ label: "builder" }), await controller.spawn({ label: "docs" })];
    await builder.call("read", { path: "notes.md" }, { text: "Private narration." });
    await controller.begin("sessions_wait", {});
    await sees(/Waiting \d+:\d\d for builder \(running\), docs \(running\)/);
    await docs.say("Private answer.");
    await sees(/builder \(running\), docs \(done\)/);

    telegram.write("How is it going?");
    assertHas(await controller.result(), { status: "running", woke_for: "message" });
    assert.ok((await controller.asked()).messages.some(({ text }) => text.includes("How is it going?")));
    await controller.say("The builder is still at work.");
    await sees(/still at work/);

    await builder.say("Private answer.");
    assertHas((await controller.call("sessions_wait", {})).sessions[0], { session_key: builder.key, outcome: "ok" });
    await controller.say("It is built.");
    await sees(/It is built/);
    assert.equal(await controller.asked({ seconds: 4 }).catch(() => null), null);
    assert.equal(telegram.shown.filter((text) => text.includes("It is built")).length, 1);
    assert.deepEqual(telegram.shown.filter((text) => text.includes("Private")), []);
  });
});
