// A session in a gateway: an actor that knows its key, and can spawn and steer children.
import { Actor } from "./actor.js";
import { until } from "./process.js";
import { since } from "./releases.js";

const ACP = { runtime: "acp", agentId: "codex" };
const warmUps = new WeakMap();

/** On a busy machine 2026.9 may lose the metadata of an agent's first ACP child, with or without the plugin. */
export async function warmUpAcp(gateway) {
  if (since(gateway.release, "2026.9") && !warmUps.has(gateway)) warmUps.set(gateway, runSpareAcpChild(gateway));
  await warmUps.get(gateway);
}

async function runSpareAcpChild(gateway) {
  const parent = gateway.session();
  const child = await parent.spawn(ACP);
  child.always({ text: "Warm." });
  await parent.say("Warm.");
  const taskId = await child.taskId();
  await until("the first ACP child has ended", async () => (await gateway.rpc("tasks.get", { taskId })).task.endedAt);
}

export class Session extends Actor {
  #gateway;

  constructor(gateway, { key, task } = {}) {
    super(gateway.model, task);
    this.#gateway = gateway;
    this.key = key;
  }

  /** Begins a turn with a user's message. `this.turn` settles when that turn ends. */
  tell(message) {
    this.turn = this.#gateway.turn(this.key, message);
    // Most turns are still open when their gateway is killed, and nobody asks how they went.
    this.turn.catch(() => {});
  }

  /** Calls a tool, runs `meanwhile` once the host has begun the call, and gives the tool's result. */
  async callWhile(name, args, meanwhile) {
    await this.enter(name, args);
    await meanwhile();
    return this.result();
  }

  /** Like `begin`, but returns only once the host has begun the call. */
  async enter(name, args) {
    const { startedCalls } = await this.#gateway.operator();
    const id = await this.begin(name, args);
    await until(`the host has begun ${name}`, () => startedCalls.has(id));
  }

  /** Spawns a quiet child with `sessions_spawn`, and gives it with its `key` and `runId`. */
  async spawn({ task, ...args } = {}) {
    const child = new Session(this.#gateway, { task });
    const receipt = await this.call("sessions_spawn", { task: child.prompt, expectsCompletionMessage: false, ...args });
    if (receipt?.status !== "accepted") throw new Error(`sessions_spawn answered ${JSON.stringify(receipt)}`);
    child.key = receipt.childSessionKey;
    child.runId = receipt.runId;
    return child;
  }

  async spawnAcp(args) {
    await warmUpAcp(this.#gateway);
    return this.spawn({ ...ACP, ...args });
  }

  /** The id of this child's task, as `openclaw tasks` lists it. */
  async taskId() {
    const runtime = this.key.includes(":acp:") ? "acp" : "subagent";
    const task = await until(`${this.key} has a task`, async () => {
      const { tasks } = await this.#gateway.rpc("tasks.list", { sessionKey: this.key });
      return tasks.find((each) => each.childSessionKey === this.key && each.runtime === runtime);
    });
    return task.taskId;
  }

  /** Cancels this child as `openclaw tasks cancel` does. */
  async cancel() {
    const reply = await this.#gateway.rpc("tasks.cancel", { taskId: await this.taskId() });
    if (!reply.cancelled) throw new Error(`tasks.cancel answered ${JSON.stringify(reply)}`);
  }
}
