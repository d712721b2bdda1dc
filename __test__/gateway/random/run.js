// One run of a story: the actor that plays its model, and what it does on the way to its end.
import { setTimeout as sleep } from "node:timers/promises";
import { Actor } from "../rig/actor.js";
import { Session, since } from "../rig/index.js";

const PATIENCE = { seconds: 180 };

export class Run extends Session {
  /** The reports that are right, once the run may end. */
  truths = [];
  /** The id by which the host's API knows how this run ends, if there is one. */
  hostId;
  #story;

  constructor(story, script, name) {
    super(story.gateway, { task: `Do ${name} of story ${story.number}.` });
    this.#story = story;
    this.script = script;
    this.name = name;
  }

  /** No two runs answer alike, and a long answer is longer than every copy that the host cuts. */
  get answer() {
    const line = `The answer of ${this.name} in story ${this.#story.number}: naïve 日本語 🦞.`;
    return this.script.text === "long" ? Array.from({ length: 300 }, (_, n) => `${n}. ${line}`).join("\n") : line;
  }

  /** The model server knows a session by its first prompt, so the story picks the run. */
  receive(request) {
    this.#story.route(request);
  }

  take(request) {
    Actor.prototype.receive.call(this, request);
  }

  asked() {
    return super.asked(PATIENCE);
  }

  async think() {
    await this.asked();
    await sleep(this.script.delay);
  }

  /** Everything between the first request and the last. */
  async work() {
    for (let step = 0; step < this.script.narrations; step++) {
      await this.think();
      await this.call("read", { path: `notes-${step}.md` }, { text: `Narration ${step} of ${this.name}.` });
    }
    if (!this.script.detour) return;
    this.#story.judge.note(`${this.name} takes the detour ${this.script.detour}`);
    await this.think();
    await DETOURS[this.script.detour](this, this.#story);
  }

  async end() {
    const { ending } = this.script;
    if (ending !== "timeout") await this.think();
    this.#story.judge.note(`${this.name} ends: ${ending}`);
    await ENDINGS[ending](this, this.#story);
  }

  /** From now on `truths` are right, and the model gives `step` however often the host asks. */
  mayEnd(truths, step) {
    this.truths.push(...truths);
    this.releasedAt = Date.now();
    if (step) this.always(step);
  }
}

const ended = (outcome) => ({ outcome, result: null });

const DETOURS = {
  stumble: (run) => run.fail(500, "The provider stumbles."),
  interim: (run) => run.say("On it, give me a few minutes."),

  async yield(run, { judge }) {
    const helper = await run.spawn({ expectsCompletionMessage: true });
    await helper.asked(PATIENCE);
    await run.begin("sessions_yield", {}, { text: "Waiting for my helper." });
    run.hostId = undefined;
    await judge.expectSoon(run, { status: "running", phase: "paused" });
    await sleep(run.script.delay);
    helper.always({ text: "The helper's answer." });
    // A message that came before the resume would be taken for it.
    await run.asked();
  },

  async ask(run, story) {
    const question = `What next for ${run.name}?`;
    await run.begin("sessions_yield", { waitFor: "message" }, { text: question });
    await story.judge.expectSoon(run, { status: "running", needs: "answer", question });
    run.hostId = await story.send("Go on.");
  },

  /** A person writes again mid-turn. The host takes it into this turn, or keeps it for a turn of its own. */
  async interjection(run) {
    run.remark = `What ${run.name} said before it read on.`;
    await run.chat("One more thing.");
    await sleep(2000);
    run.mayEnd([{ outcome: "ok", result: run.remark }]);
    await run.say(run.remark);
  },
};

const ENDINGS = {
  answer: (run) => run.mayEnd([{ outcome: "ok", result: run.answer, result_partial: undefined }], { text: run.answer }),
  fail: (run) => run.mayEnd([ended("failed")], { status: 400, error: `The provider refuses ${run.name}.` }),
  forget: (run) => run.mayEnd([ended("failed")], { text: "Looks fine to me." }),
  timeout() {},

  silent(run, { gateway }) {
    // 2026.9 can take a silent reply to a message for an error. The host's API then says which it was.
    if (since(gateway.release, "2026.9") && run.script.start === "send") run.mayEnd([ended("failed")]);
    run.mayEnd([{ ...ended("ok"), silent: true }], { text: "NO_REPLY" });
  },

  async submit(run) {
    const structured = { verdict: run.answer };
    await run.begin("structured_output", { result: structured });
    run.mayEnd([{ outcome: "ok", structured, result: JSON.stringify(structured) }], { text: "Submitted." });
  },

  async cancel(run, { gateway }) {
    run.mayEnd([ended("cancelled")]);
    if (run.script.start === "spawn" && run.script.detour !== "ask") return run.cancel();
    const reply = await gateway.rpc("sessions.abort", { key: run.key });
    if (reply.status !== "aborted") throw new Error(`sessions.abort answered ${JSON.stringify(reply)}`);
  },

  reset(run, { gateway }) {
    run.mayEnd([ended("cancelled")]);
    // 2026.5 first aborts the run, and records that as a timeout before there is any trace of the reset.
    if (!since(gateway.release, "2026.7")) run.mayEnd([ended("timed_out")]);
    return run.reset();
  },

  /** The host may record a failure, take the run up again, or leave it for good. */
  async cut(run, { outage }) {
    await outage.reached();
    run.wasCut = true;
    run.mayEnd([ended("lost"), ended("failed")]);
    await outage.down;
    run.onceAsked = () => ENDINGS.answer(run);
    await outage.over;
  },
};
