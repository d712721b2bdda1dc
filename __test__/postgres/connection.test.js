// How the connection is found and made, and what is said when it can't be.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, test } from "node:test";
import { replaceFile } from "../support/files.js";
import { assertFields, check, ok, scratch, scratchFolder, until, wait } from "../support/harness.js";
import { toolsFor } from "../support/host.js";
import { HAS_PROC, cli, readersOf, startCli } from "../support/processes.js";
import { port } from "./port.js";
import { PASSWORD, freePort, startPostgres } from "./server.js";

const certificates = scratchFolder();
const pem = (name) => join(certificates, `${name}.pem`);
function certify(name, host, ...signer) {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", pem(`${name}-key`)];
  const subject = ["-subj", `/CN=${host}`, "-addext", `subjectAltName=DNS:${host}`];
  execFileSync("openssl", ["req", "-x509", "-days", "2", ...key, ...subject, ...signer, "-out", pem(name)], { stdio: "ignore" });
}
const signed = ["-CA", pem("authority"), "-CAkey", pem("authority-key"), "-addext", "basicConstraints=CA:FALSE"];
certify("authority", "authority");
certify("server", "localhost", ...signed);
certify("client", "claw_reader", ...signed);
certify("self-signed", "localhost");
const serving = (name) => `ssl = on\nssl_cert_file = '${pem(name)}'\nssl_key_file = '${pem(`${name}-key`)}'`;
const server = await startPostgres(`${serving("server")}\nssl_ca_file = '${pem("authority")}'`);

function ported(t, connection, more = {}) {
  const state = scratch(t, "later");
  const child = state.spawn().finish("Built.");
  const schemas = [state.database, state.sessionsOf("main").store].map((database) => port(server, database));
  replaceFile(join(state.dir, "openclaw.json"), { database: { engine: "postgres", postgres: { connection } }, ...more });
  return { state, child, schemas };
}

const checkByCli = ({ state, child }, variables) => cli(state, ["check", child.key, "--json"], { env: { ...process.env, ...variables } });

async function assertReads(setup, variables) {
  assertFields(JSON.parse((await checkByCli(setup, variables)).stdout), ok("Built."));
}

function assertHidesPassword(text) {
  assert.doesNotMatch(text, /s3cret|ss\$word|ss%24word|wrong-password/);
}

/** Every front end fails, in words that name the cause and PostgreSQL, and not the password. */
async function assertRefused(setup, cause) {
  const { state, child } = setup;
  const errors = [check(state, child), wait(state, child, { timeoutSeconds: 0.2 }), check(state, "nobody")];
  for (const error of await Promise.all(errors.map((call) => call.catch((reason) => reason)))) {
    assertFields(error, { code: "STATE_UNREADABLE", message: /PostgreSQL/ });
    assert.match(error.message, cause);
    assertHidesPassword(error.message);
  }
  const [checked, doctor] = [await checkByCli(setup), await cli(state, ["doctor", "--json"])];
  assertFields(checked, { code: 5, stderr: cause });
  assert.match(JSON.parse(doctor.stdout).findings.find(({ code }) => code === "store_unreadable").problem, cause);
  assertHidesPassword(JSON.stringify([checked, doctor]));
}

describe("the connection is found", () => {
  const url = server.url();
  const variable = { source: "env", provider: "default", id: "CLAW_DSN" };

  test("in the config", (t) => assertReads(ported(t, url)));
  test("with its password in a variable of libpq's", (t) => assertReads(ported(t, server.url({ password: "" })), { PGPASSWORD: PASSWORD }));
  test("with its password filled in", (t) =>
    assertReads(ported(t, url.replace(encodeURIComponent(PASSWORD), "${CLAW_PASSWORD}")), { CLAW_PASSWORD: encodeURIComponent(PASSWORD) }));
  test("on a Unix socket", (t) => assertReads(ported(t, `postgresql://claw_reader@/postgres?host=${server.folder}&port=${server.port}`)));

  for (const reference of [variable, "${CLAW_DSN}", "$CLAW_DSN"]) {
    test(`in the variable of ${JSON.stringify(reference)}`, (t) => assertReads(ported(t, reference), { CLAW_DSN: url }));
  }

  test("in the config's own variables", (t) => assertReads(ported(t, variable, { env: { vars: { CLAW_DSN: url } } })));

  test("in the state folder's .env, as an editor on Windows saves it", async (t) => {
    const setup = ported(t, variable);
    replaceFile(join(setup.state.dir, ".env"), `\uFEFFexport CLAW_DSN = "${url.replace("%24", "$")}" # ours\r\nOTHER=1\r\n`);
    await assertReads(setup);
  });

  for (const [mode, id, content] of [["json", "/db/a~1b", { db: { "a/b": url } }], ["singleValue", "value", `${url}\n`]]) {
    test(`in a ${mode} file`, (t) => {
      const path = join(scratchFolder(), "secret");
      replaceFile(path, content);
      return assertReads(ported(t, { source: "file", provider: "mine", id }, { secrets: { providers: { mine: { source: "file", path, mode } } } }));
    });
  }

  test("by a tool in its gateway's config, where only the gateway can resolve it", async (t) => {
    const { state, child } = ported(t, { source: "exec", provider: "vault", id: "db" });
    const tools = toolsFor(state, child.parent, { config: { database: { postgres: { connection: url } } } });
    assertFields(await tools.wait({ session_key: child.key, timeout_seconds: 20 }), ok("Built."));
  });

  test("in SESSIONS_WAIT_DATABASE_URL before all else", async (t) => {
    for (const connection of [server.url({ password: "wrong-password" }), { source: "exec", provider: "vault", id: "db" }, undefined]) {
      await assertReads(ported(t, connection), { SESSIONS_WAIT_DATABASE_URL: url });
    }
  });
});

describe("it is an error", () => {
  test("to have no connection", (t) => assertRefused(ported(t), /has no database\.postgres\.connection/));
  test("to name a variable that is not set", (t) => assertRefused(ported(t, "${CLAW_DSN}"), /variable CLAW_DSN/));
  test("to give a wrong password", (t) => assertRefused(ported(t, server.url({ password: "wrong-password" })), /password authentication failed/));
  test("to give no password", (t) => assertRefused(ported(t, server.url({ password: "" })), /password missing/));
  test("to leave a password unescaped", (t) => assertRefused(ported(t, `postgres://claw_reader:${PASSWORD}@localhost/postgres`), /%2F/));
  test("to name another database", (t) => assertRefused(ported(t, server.url({ database: "other" })), /"other" does not exist/));
  test("to name a port where nothing listens", async (t) =>
    assertRefused(ported(t, server.url().replace(server.port, await freePort())), /cannot be reached.*refused/));

  test("to name a server that never answers", async (t) => {
    const mute = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
    await once(mute, "listening");
    t.after(() => mute.close());
    const setup = ported(t, server.url().replace(server.port, mute.address().port));
    assertFields(await checkByCli(setup), { code: 5, stderr: /PostgreSQL.*does not answer/ });
  });

  test("to need a program for the connection, which is not run", async (t) => {
    const trace = join(scratchFolder(), "ran");
    const secrets = { providers: { vault: { source: "exec", command: "/usr/bin/touch", args: [trace] } } };
    await assertRefused(ported(t, { source: "exec", provider: "vault", id: "db" }, { secrets }), /exec.*SESSIONS_WAIT_DATABASE_URL/);
    assert.throws(() => readFileSync(trace), { code: "ENOENT" });
  });

  const faults = {
    "for the schema to be missing": [({ name }) => `DROP SCHEMA ${name} CASCADE`, /schema "openclaw_\w+", which is missing/],
    "for the anchor to be another store's": [() => "UPDATE openclaw_schema_meta SET store_id = 'other'", /anchor does not match/],
    "for the role to have no access to the schema": [({ name }) => `REVOKE USAGE ON SCHEMA ${name} FROM claw_reader`, /permission denied for schema/],
  };
  for (const [name, [harm, cause]] of Object.entries(faults)) {
    for (const [n, store] of ["state", "agent"].entries()) {
      test(`${name}: ${store}`, (t) => {
        const setup = ported(t, server.url());
        setup.schemas[n].exec(harm(setup.schemas[n]));
        return assertRefused(setup, cause);
      });
    }
  }
});

test("doctor shows each store's engine", async (t) => {
  const { state, schemas } = ported(t, server.url());
  state.session("agent:ops:main");
  const { stores, findings } = JSON.parse((await cli(state, ["doctor", "--json"])).stdout);
  const engines = stores.filter(({ holds }) => holds !== "tasks").map(({ holds, engine, schema }) => [holds, engine, schema]);
  assert.deepEqual(engines, [["runs", "postgres", schemas[0].name], ["sessions", "postgres", schemas[1].name], ["sessions", "sqlite", undefined]]);
  assert.deepEqual(findings.filter(({ code }) => code === "store_unreadable"), []);
  assertFields(await cli(state, ["doctor"]), { stdout: /runs .*PostgreSQL, connected/ });
});

if (HAS_PROC) {
  test("the password is in no reader's arguments or environment", async (t) => {
    const { state } = ported(t, "${CLAW_DSN}");
    const { child } = startCli(state, ["wait", state.spawn().key], { env: { ...process.env, CLAW_DSN: server.url() } });
    t.after(() => child.kill());
    await until("it has a reader for each engine", () => readersOf(child.pid).length === 2);
    for (const pid of readersOf(child.pid)) {
      for (const file of ["cmdline", "environ"]) assertHidesPassword(readFileSync(`/proc/${pid}/${file}`, "utf8"));
    }
  });
}

describe("TLS", () => {
  const trusting = `sslrootcert=${pem("authority")}`;
  const over = (t, query, host = "localhost") => ported(t, server.url({ host, query }));
  function demand(rule, settings = "") {
    const hba = join(server.data, "pg_hba.conf");
    replaceFile(hba, `local all all trust\nhostssl all all 127.0.0.1/32 ${rule}\n`);
    server.configure(settings);
    server.stop();
    server.start();
  }

  test("is not used unless the URL asks, as by the gateway", async (t) => {
    demand("scram-sha-256");
    await assertRefused(over(t), /no encryption/);
  });
  test("trusts the authority that the URL names", (t) => assertReads(over(t, `sslmode=verify-full&${trusting}`)));
  test("trusts NODE_EXTRA_CA_CERTS", (t) => assertReads(over(t, "sslmode=require"), { NODE_EXTRA_CA_CERTS: pem("authority") }));
  test("refuses an unknown authority", (t) => assertRefused(over(t, "sslmode=require"), /certificate.*UnknownIssuer/));
  test("refuses a certificate for another host", (t) => assertRefused(over(t, trusting, "127.0.0.1"), /not valid for name/));
  test("names a file that it can't read", (t) => assertRefused(over(t, "sslrootcert=/no/such.pem"), /\/no\/such\.pem/));
  test("skips the checks that the URL waives", async (t) => {
    await assertReads(over(t, "sslmode=no-verify"));
    await assertReads(over(t, `uselibpqcompat=true&sslmode=verify-ca&${trusting}`, "127.0.0.1"));
  });
  test("shows a client's certificate", async (t) => {
    demand("cert");
    await assertReads(over(t, `${trusting}&sslcert=${pem("client")}&sslkey=${pem("client-key")}`));
  });
  test("trusts a self-signed certificate only if it is named", async (t) => {
    demand("scram-sha-256", serving("self-signed"));
    await assertReads(over(t, `sslrootcert=${pem("self-signed")}`));
    await assertRefused(over(t, trusting), /certificate/);
  });
});
