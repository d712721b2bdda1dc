// An isolated cron job. Each of its runs is a new conversation, and the job's actor plays them all.
import { randomUUID } from "node:crypto";
import { until } from "./process.js";
import { Session } from "./session.js";

const DAY = 86_400_000;

export class CronJob extends Session {
  name = `job-${randomUUID().slice(0, 8)}`;
  #gateway;

  constructor(gateway) {
    super(gateway);
    this.#gateway = gateway;
  }

  /** Registers the job, which then has its `id` and `key`. */
  async add(payload) {
    const { id } = await this.#gateway.rpc("cron.add", {
      name: this.name,
      agentId: "main",
      schedule: { kind: "every", everyMs: DAY },
      sessionTarget: "isolated",
      wakeMode: "now",
      payload: { kind: "agentTurn", message: this.prompt, ...payload },
      delivery: { mode: "none" },
    });
    return Object.assign(this, { id, key: `agent:main:cron:${id}` });
  }

  /** Starts a run, and gives the id that `cron.run` names it by. */
  async run() {
    const reply = await this.#gateway.rpc("cron.run", { id: this.id, mode: "force" });
    if (!reply.runId) throw new Error(`cron.run answered ${JSON.stringify(reply)}`);
    return reply.runId;
  }

  /** What `cron.runs` says of the run `runId`, once it has ended. */
  logged(runId) {
    return until(`the host has logged the cron run ${runId}`, async () => {
      const { entries } = await this.#gateway.rpc("cron.runs", { id: this.id });
      return entries.find((entry) => entry.runId === runId);
    }, { everyMs: 500 });
  }
}
