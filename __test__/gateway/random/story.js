// Plays one story in a gateway: begins each run and the waits on it, and asks the host how it ended.
import { randomUUID } from "node:crypto";
import { since } from "../rig/index.js";
import { warmUpAcp } from "../rig/session.js";
import { Judge } from "./judge.js";
import { sendIsOnDisk } from "./plan.js";
import { Run } from "./run.js";

const OUTPUT_SCHEMA = { type: "object", properties: { verdict: { type: "string" } }, required: ["verdict"] };
const SPAWN_ARGUMENTS = {
  acp: { runtime: "acp", agentId: "codex" },
  cli: { agentId: "cli" },
  collector: { collect: true, outputSchema: OUTPUT_SCHEMA, expectsCompletionMessage: undefined },
};
/** The endings that the API of each release calls `ok` or `error`. */
const NAMED_ALIKE = new Set(["answer", "silent", "submit", "fail"]);

export class Story {
  runs = [];
  /** How many runs were played to their end. */
  played = 0;
  #parent;
  #job;

  constructor(gateway, script, outage) {
    Object.assign(this, { gateway, script, outage, number: script.number, judge: new Judge(gateway.stateDir) });
    if (script.kind === "chat") this.key = `agent:main:dashboard:${randomUUID()}`;
  }

  /** The session that spawns this one and sends to it. It stays in one turn for the whole story. */
  get parent() {
    return (this.#parent ??= this.gateway.session());
  }

  async play() {
    const scripts = this.script.runs;
    try {
      let queued;
      for (const [index, script] of scripts.entries()) {
        const run = queued ?? (await this.#begin(script));
        if (script.ending !== "timeout") await this.#watch(run);
        await run.work();
        queued = scripts[index + 1]?.queued ? await this.#begin(scripts[index + 1]) : undefined;
        if (queued) this.judge.queuedBehind(run, queued);
        await run.end();
        await this.#settle(run, { isLast: !queued });
        this.played++;
      }
      await this.judge.recheck("after the story");
    } finally {
      this.#parent?.always({ text: "REPLY_SKIP" });
      for (const run of this.runs) run.always({ text: "NO_REPLY" });
    }
  }

  /** Hands a model request to the newest run that it has the prompt of. */
  route(request) {
    const said = request.messages.filter(({ role }) => role === "user").map(({ text }) => text);
    const latest = request.messages.slice(request.messages.findLastIndex(({ role }) => role === "assistant") + 1);
    // Up to 2026.8 the host follows `sessions_send` with a turn of its own, which is nobody's answer.
    if (latest.some(({ role, text }) => role === "user" && text.includes("Agent-to-agent announce step"))) {
      this.judge.note("the host asks for an announcement");
      return request.answer({ text: this.number % 2 ? "ANNOUNCE_SKIP" : "An announcement." });
    }
    const run = this.runs.findLast(({ prompt }) => said.some((text) => text.includes(prompt))) ?? this.runs.at(-1);
    if (run.isOver) this.judge.note(`the host asks again after ${run.name}: ${JSON.stringify(latest).slice(0, 300)}`);
    run.onceAsked?.();
    run.onceAsked = undefined;
    return run.take(request);
  }

  /** Sends with `sessions_send`, and gives the new run's id. */
  async send(message) {
    const receipt = await this.parent.call("sessions_send", { sessionKey: this.key, message, timeoutSeconds: 0 }, { seconds: 180 });
    // The host drops a call when an announcement reaches the caller first.
    if (typeof receipt === "string" && receipt.startsWith("Skipped")) return this.send(message);
    if (receipt.status !== "accepted") throw new Error(`sessions_send answered ${JSON.stringify(receipt)}`);
    return receipt.runId;
  }

  async #begin(script) {
    const run = new Run(this, script, `run ${this.runs.length + 1}`);
    if (script.start === "cron") await this.#addJob(script);
    if (script.start === "local") run.local = await this.#goLocal();
    this.runs.push(run);
    run.key = this.key;
    if (script.ending === "timeout") run.mayEnd([{ outcome: "timed_out", result: null }]);
    if (this.key && !script.queued) this.judge.wait(run, "key and time", this.key, { after: new Date() });
    run.beganAt = Date.now();
    run.hostId = await this.#start(run);
    this.judge.note(`${run.name} begins by ${script.start}${script.queued ? ", queued" : ""}: ${run.key} ${run.hostId ?? ""}`);
    if (script.start === "spawn" || (script.start === "send" && sendIsOnDisk(this.script.kind, this.gateway.release))) {
      this.judge.wait(run, "key, from the receipt", this.key, { follows: true });
      // Up to 2026.7 the id of a message that has to wait is kept in memory only.
      if (!script.queued || since(this.gateway.release, "2026.8")) this.judge.wait(run, "the receipt's id", run.hostId);
    }
    return run;
  }

  async #start(run) {
    const { start } = run.script;
    if (start === "spawn") return this.#spawn(run);
    if (start === "send") return this.send(run.prompt);
    if (start === "chat") return run.chat(run.prompt);
    if (start === "cron") return this.#job.run();
    if (start === "http") run.tell(run.prompt);
    else run.command = run.local(run.prompt).finally(() => this.outage.localDone());
    return undefined;
  }

  async #spawn(run) {
    const { kind, name, announces = false, deleted } = this.script;
    if (kind === "acp") await warmUpAcp(this.gateway);
    if (name) this.names = [`story_${randomUUID().slice(0, 8)}`];
    const args = { expectsCompletionMessage: announces, ...SPAWN_ARGUMENTS[kind], cleanup: deleted && "delete" };
    if (name) args[name] = this.names[0];
    const receipt = await this.parent.call("sessions_spawn", { task: run.prompt, ...args }, { seconds: 180 });
    if (receipt.status !== "accepted") throw new Error(`sessions_spawn answered ${JSON.stringify(receipt)}`);
    this.key = run.key = receipt.childSessionKey;
    return receipt.runId;
  }

  async #addJob({ ending }) {
    if (this.#job) return;
    this.#job = await this.gateway.cronJob(ending === "timeout" ? { timeoutSeconds: 20 } : {});
    this.#job.receive = (request) => this.route(request);
    this.key = this.#job.key;
    this.names = [this.#job.id, this.#job.name];
  }

  async #goLocal() {
    const local = await this.runs[0].localRunner();
    await this.outage.reached({ local: true });
    await this.outage.down;
    return local;
  }

  /** Once the model is being asked, the run is at work by any target. */
  async #watch(run) {
    await run.think();
    // Before 2026.9 a busy gateway can ask the model before it has written anything of a turn that has no row.
    if (!since(this.gateway.release, "2026.9") && (run.script.start === "chat" || this.script.kind === "chat")) {
      // The run before it is also `running`, while its end is held.
      await this.judge.expectSoon(run, { status: "running" }, ({ started_at }) => run.script.queued || Date.parse(started_at) >= run.beganAt);
    }
    await this.judge.checkRunning(run);
    this.judge.wait(run, "key, mid-run", this.key, { follows: true });
    for (const name of this.names ?? []) this.judge.wait(run, `the name ${name}`, name, { follows: true });
    if (this.#job) this.judge.wait(run, "the id from cron.run", run.hostId);
  }

  async #settle(run, { isLast }) {
    const host = await this.#hostsWord(run);
    if (host) this.judge.note(`the host on ${run.name}: ${host.status} ${host.error ?? ""}`);
    await this.judge.collect(run);
    // The host has a word only on a run that lasted to its last step. From 2026.9 the transcript shows that this was one run.
    const endedEarly = () => since(this.gateway.release, "2026.9") && run.report.result === run.remark;
    const agrees = () => host.status === (run.report.outcome === "ok" ? "ok" : "error") && !endedEarly();
    if (host && run.report && NAMED_ALIKE.has(run.script.ending) && !agrees()) {
      this.judge.fault(`the host's API disagrees on ${run.name}`, run.hostId, host, run.report);
    }
    run.isOver = true;
    if (!run.wasCut) run.always({ text: "NO_REPLY" });
    if (!isLast) return;
    if (run.script.resetAfter) await run.reset().then(() => this.judge.note("the session is reset"));
    this.judge.wait(run, "key, after the end", this.key);
    if (this.#job && host?.sessionKey) this.judge.wait(run, "the key from cron.runs", host.sessionKey);
    await this.judge.collect(run);
  }

  async #hostsWord(run) {
    if (run.command) return { status: (await run.command).code === 0 ? "ok" : "error" };
    if (run.wasCut) return undefined;
    if (this.#job) return this.#job.logged(run.hostId);
    if (run.script.start === "http") await run.turn.catch(() => {});
    if (!run.hostId || !NAMED_ALIKE.has(run.script.ending)) return undefined;
    // 2026.5 calls a chat turn a success even if it has failed.
    if (!since(this.gateway.release, "2026.6") && run.script.start === "chat" && run.script.ending === "fail") return undefined;
    const word = await this.gateway.rpc("agent.wait", { runId: run.hostId, timeoutMs: 120_000 });
    // A chat message that has to wait is called done at once, and runs later under an id that nobody is told.
    return run.script.start === "chat" && word.endedAt < run.releasedAt ? undefined : word;
  }
}
