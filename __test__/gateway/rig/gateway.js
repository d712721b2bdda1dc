// A real OpenClaw gateway in a scratch home, which is gone when the process that made it is.
import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gatewayConfig } from "./config.js";
import { CACHE, installHost } from "./host.js";
import { post } from "./http.js";
import { startModel } from "./model.js";
import { connectOperator } from "./operator.js";
import { run, runOk, startReaper, until } from "./process.js";
import { installFlags, since } from "./releases.js";
import { Session } from "./session.js";
import { tarball } from "./tarball.js";

/**
 * Makes a gateway, installs the plugin and starts it. `config` is merged over the rig's own,
 * `plugin` is a spec to install instead of the tarball (or `false` for none), and
 * `prepare(gateway)` runs just before the start.
 */
export async function startGateway(release, { config, plugin, prepare } = {}) {
  const gateway = await createGateway(release, { config });
  try {
    if (plugin !== false) await gateway.installPlugin(plugin ?? (await tarball()));
    await prepare?.(gateway);
    await gateway.start();
    if (since(release, "2026.9")) await warmUpAcp(gateway);
    return gateway;
  } catch (error) {
    await gateway.close();
    throw error;
  }
}

/** On a busy machine 2026.9 may lose the metadata of an agent's first ACP child, with or without the plugin. */
async function warmUpAcp(gateway) {
  const parent = gateway.session();
  const child = await parent.spawnAcp();
  child.always({ text: "Warm." });
  await parent.say("Warm.");
  const taskId = await child.taskId();
  await until("the first ACP child has ended", async () => (await gateway.rpc("tasks.get", { taskId })).task.endedAt);
}

/** Makes a gateway's home and model, and neither installs nor starts anything. */
export async function createGateway(release, { config = {} } = {}) {
  const host = await installHost(release);
  return new Gateway(host, await startModel(), await freePort(), config);
}

class Gateway {
  token = randomUUID();
  #process;
  #operator;
  #reaper;

  constructor(host, model, port, config) {
    this.host = host;
    this.release = host.release;
    this.model = model;
    this.port = port;
    this.home = realpathSync(mkdtempSync(join(tmpdir(), `sessions-wait-${host.release}-`)));
    this.stateDir = join(this.home, ".openclaw");
    this.configPath = join(this.stateDir, "openclaw.json");
    this.logPath = join(this.home, "gateway.log");
    this.env = {
      PATH: host.path,
      HOME: this.home,
      TMPDIR: tmpdir(),
      NODE_COMPILE_CACHE: join(CACHE, "compile-cache"),
      OPENCLAW_DISABLE_BONJOUR: "1",
      OPENCLAW_NO_AUTO_UPDATE: "1",
      OPENCLAW_NO_RESPAWN: "1",
      OPENCLAW_OFFLINE: "1",
      OPENCLAW_SKIP_CHANNELS: "1",
    };

    const keep = Boolean(process.env.SESSIONS_WAIT_KEEP);
    if (keep) console.error(`Keeping ${this.home}`);
    this.#reaper = startReaper(keep ? [] : [this.home, outsideLock(this.configPath)]);
    mkdirSync(join(this.stateDir, "workspace"), { recursive: true });
    writeFileSync(this.configPath, JSON.stringify(gatewayConfig({ ...this, modelUrl: model.url }, config), null, 2));
  }

  get pid() {
    return this.#process?.pid;
  }

  /** Runs `openclaw …` in this home, and gives `{ code, stdout, stderr }`. */
  cli(...args) {
    return run(this.host.node, [this.host.entry, ...args], { env: this.env, cwd: this.home });
  }

  /** Like `cli`, but gives stdout and throws unless the command succeeds. */
  cliOk(...args) {
    return runOk(this.host.node, [this.host.entry, ...args], { env: this.env, cwd: this.home });
  }

  installPlugin(spec) {
    return this.cliOk("plugins", "install", spec, ...installFlags(this.release));
  }

  /** Starts the gateway, or starts it again after `kill`, and waits until it is ready. */
  async start() {
    const log = openSync(this.logPath, "a");
    const options = { env: this.env, cwd: this.home, stdio: ["ignore", log, log], detached: true };
    const child = spawn(this.host.node, [this.host.entry, "gateway", "run"], options);
    closeSync(log);
    this.#process = child;
    this.#reaper.watch(child.pid);
    await until("the gateway is ready", async () => {
      if (hasExited(child)) throw new Error(`OpenClaw ${this.release} did not start:\n${this.log()}`);
      return (await this.#probe())?.ok;
    }, { seconds: 300 });
  }

  #probe() {
    return fetch(`http://127.0.0.1:${this.port}/readyz`).catch(() => null);
  }

  /** Signals the gateway and its helpers, and waits for it to exit. */
  async kill(signal = "SIGKILL") {
    const child = this.#process;
    if (!child || hasExited(child)) return;
    this.#operator = undefined;
    process.kill(-child.pid, signal);
    await once(child, "exit");
    // The launcher may be gone before the gateway that it started.
    await until("the gateway's port is closed", () => this.#probe().then((response) => !response));
    this.#reaper.forget();
  }

  /** Kills the gateway and deletes its home, unless `SESSIONS_WAIT_KEEP` is set. */
  async close() {
    await this.kill();
    this.model.close();
    await this.#reaper.reap();
  }

  log() {
    return readFileSync(this.logPath, "utf8");
  }

  /** Begins a turn in a new ordinary session, and gives that session for the test to play. */
  session(key = `agent:main:chat:${randomUUID()}`) {
    const session = new Session(this, { key });
    session.tell(session.prompt);
    return session;
  }

  /** Sends a user's message to a session, and gives the reply's body once the turn has ended. */
  turn(sessionKey, content) {
    const body = { model: "openclaw/main", messages: [{ role: "user", content }] };
    const headers = { authorization: `Bearer ${this.token}`, "x-openclaw-session-key": sessionKey };
    return post(`http://127.0.0.1:${this.port}/v1/chat/completions`, body, { headers });
  }

  /** Calls a gateway method, always over the same operator's connection. */
  async rpc(method, params) {
    return (await this.operator()).request(method, params);
  }

  /** The operator's connection, made on first use so that it costs a benchmark nothing. */
  operator() {
    this.#operator ??= connectOperator(this);
    return this.#operator;
  }
}

const hasExited = (child) => child.exitCode !== null || child.signalCode !== null;

/** Before 2026.8 the gateway's lock is outside its home, and a SIGKILL leaves it there. */
function outsideLock(configPath) {
  const hash = createHash("sha256").update(configPath).digest("hex").slice(0, 8);
  return join(tmpdir(), `openclaw-${process.getuid()}`, `gateway.${hash}.lock`);
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
