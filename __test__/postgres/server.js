// A real PostgreSQL on loopback, for one test process. `claw_reader` is a role that has nothing but SELECT.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, closeSync, existsSync, mkdtempSync, openSync, readFileSync, readSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CACHE } from "../gateway/rig/host.js";

export const PASSWORD = "s3cret/p@ss$word";
const END_OF_REPLY = "-- end of reply --\n";

/** The folder with PostgreSQL's programs, of version 16 or later: `POSTGRES_BIN`, or else conda-forge's. */
export function installPostgres() {
  if (process.env.POSTGRES_BIN) return process.env.POSTGRES_BIN;
  const folder = join(CACHE, "postgres");
  if (!existsSync(join(folder, "bin/postgres"))) {
    console.error(`Installing PostgreSQL into ${folder} with micromamba. To use your own, set POSTGRES_BIN.`);
    execFileSync("micromamba", ["create", "-y", "-q", "-p", folder, "-c", "conda-forge", "postgresql=16"], { stdio: "inherit" });
  }
  return join(folder, "bin");
}

export async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

/** `settings` are lines for postgresql.conf. The server stops when this process exits. */
export async function startPostgres(settings = "") {
  return new Server(await freePort(), settings);
}

class Server {
  #bin = installPostgres();
  #session;

  constructor(port, settings) {
    this.port = port;
    this.folder = mkdtempSync(join(tmpdir(), "postgres-"));
    this.data = join(this.folder, "data");
    this.#run("initdb", "-D", this.data, "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256");
    this.configure(`port = ${port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '${this.folder}'\nfsync = off\n${settings}`);
    this.start();
    // It must go before the folder that the harness removes on exit.
    process.prependListener("exit", () => {
      if (existsSync(join(this.data, "postmaster.pid"))) this.stop("immediate");
      rmSync(this.folder, { recursive: true, force: true });
    });
    this.sql(`CREATE ROLE claw_reader LOGIN PASSWORD '${PASSWORD}'`);
  }

  url({ password = PASSWORD, host = "127.0.0.1", database = "postgres", query } = {}) {
    return `postgres://claw_reader:${encodeURIComponent(password)}@${host}:${this.port}/${database}${query ? `?${query}` : ""}`;
  }

  /** Takes effect at the next start. */
  configure(lines) {
    appendFileSync(join(this.data, "postgresql.conf"), `${lines}\n`);
  }

  start() {
    this.#run("pg_ctl", "start", "-D", this.data, "-l", join(this.folder, "log"));
  }

  stop(mode = "fast") {
    for (const pipe of Object.values(this.#session ?? {})) closeSync(pipe);
    this.#session = undefined;
    this.#run("pg_ctl", "stop", "-D", this.data, "-m", mode);
  }

  get log() {
    return readFileSync(join(this.folder, "log"), "utf8");
  }

  /** The connections that Sessions Wait has open. */
  get connections() {
    return Number(this.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'claw_reader'"));
  }

  /** Runs SQL as the administrator, and gives what psql prints. It blocks, as the builders' writes to SQLite do. */
  sql(statements) {
    const { input, output } = (this.#session ??= this.#connect());
    const script = join(this.folder, "script.sql");
    writeFileSync(script, statements);
    writeSync(input, `\\i '${script}'\n\\echo ${END_OF_REPLY}`);
    const buffer = Buffer.alloc(1 << 16);
    let reply = "";
    while (!reply.endsWith(END_OF_REPLY)) {
      const length = readSync(output, buffer);
      if (length === 0) {
        this.#session = undefined;
        throw new Error(`psql failed: ${reply}`);
      }
      reply += buffer.toString("utf8", 0, length);
    }
    return reply.slice(0, -END_OF_REPLY.length).trim();
  }

  /** Node's own pipes to a child cannot block, so these are named ones. */
  #connect() {
    const [to, from] = ["to", "from"].map((name) => join(mkdtempSync(join(this.folder, "pipe-")), name));
    execFileSync("mkfifo", [to, from]);
    const psql = [join(this.#bin, "psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", this.folder, "-p", this.port, "-U", "admin", "postgres"];
    const env = { PGCLIENTENCODING: "UTF8", PGOPTIONS: "-c client_min_messages=error" };
    spawn("/bin/sh", ["-c", `exec "$@" <'${to}' >'${from}' 2>&1`, "sh", ...psql], { stdio: "ignore", env }).unref();
    return { input: openSync(to, "w"), output: openSync(from, "r") };
  }

  /** PostgreSQL does not run as root, and no other user may be able to reach the cache. */
  #run(program, ...args) {
    const asAnother = process.getuid() === 0 ? ["unshare", "--map-user=65534", "--map-group=65534"] : [];
    const [command, ...rest] = [...asAnother, join(this.#bin, program), ...args];
    execFileSync(command, rest, { stdio: ["ignore", "ignore", "inherit"] });
  }
}
