// Stands for a gateway, in a process of its own so that its work is not counted as the waits'.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { port } from "../__test__/postgres/port.js";
import { startPostgres } from "../__test__/postgres/server.js";
import { replaceFile } from "../__test__/support/files.js";
import { writeLock } from "../__test__/support/gateway.js";
import { State } from "../__test__/support/state.js";
import { now } from "./measure.mjs";

/** Gives `order(name, argument)`, which resolves with what the order of that name gives, and `stop()`. */
export async function startWriter(layout, engine = "sqlite") {
  const writer = fork(new URL(import.meta.url), ["writer", layout, engine]);
  await once(writer, "message");
  async function order(name, argument) {
    writer.send({ name, argument });
    return (await once(writer, "message"))[0];
  }
  return { order, stop: () => (writer.disconnect(), once(writer, "exit")) };
}

async function serve(layout, engine) {
  const state = new State(layout);
  const unrelated = state.spawn();
  writeLock(state);
  const server = engine === "postgres" && (await startPostgres("shared_preload_libraries = pg_stat_statements"));
  if (server) {
    server.sql("CREATE EXTENSION pg_stat_statements");
    for (const database of [state.database, unrelated.sessions.store]) port(server, database);
    replaceFile(join(state.dir, "openclaw.json"), { database: { postgres: { connection: server.url() } } });
  }
  const children = new Map();
  let perSecond = 0;

  /** Where sessions are in a database, three commits in four go there, as in a busy gateway. */
  async function chatter() {
    for (let count = 0, due = now(); perSecond > 0; count++) {
      if (count % 4 && state.since("2026.8")) unrelated.writeEntry();
      else unrelated.writeRecord({ lastEventAt: count });
      due += 1000 / perSecond;
      await sleep(Math.max(0, due - now()));
    }
  }
  let chattering;
  const each = (keys, write) => state.batch(() => keys.forEach((key) => write(children.get(key))));

  const orders = {
    places: () => ({ dir: state.dir, database: state.database.path }),
    async chatter(rate) {
      perSecond = 0;
      await chattering;
      perSecond = rate;
      chattering = chatter();
    },
    spawn(count) {
      const spawned = state.batch(() => Array.from({ length: count }, () => state.spawn().useTool()));
      if (count > 1 && server) server.sql("ANALYZE");
      return spawned.map((child) => (children.set(child.key, child), child.key));
    },
    /** Everything of an end but the commit that makes it one. */
    answer: (keys) =>
      each(keys, (child) => {
        child.writeReply("Done.");
        child.writeSessionEnd();
      }),
    /** Gives the time just before that commit. */
    end(keys) {
      let began;
      state.batch(() => {
        for (const key of keys) {
          const child = children.get(key);
          child.writeRunEnd("ok", { text: "Done." });
          child.writeTaskEnd("succeeded", { text: "Done." });
          if (state.since("2026.8")) continue;
          child.writeResultCopy("Done.");
          // A gateway rewrites sessions.json as a run ends, and the wait has to parse it again.
          child.writeEntry();
        }
        began = now();
      });
      return began;
    },
    statements: () => Number(server.sql("SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE userid = 'claw_reader'::regrole")),
  };
  process.on("message", async ({ name, argument }) => process.send((await orders[name](argument)) ?? null));
  process.on("disconnect", () => {
    state.dispose();
    process.exit();
  });
  process.send("ready");
}

if (process.argv[2] === "writer") await serve(...process.argv.slice(3));
