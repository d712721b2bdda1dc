// The tests of endings and groups once more, with the stores of each layout from 2026.9.6 on in PostgreSQL.
import assert from "node:assert/strict";
import { after } from "node:test";
import { State } from "../support/state.js";
import { port } from "./port.js";
import { startPostgres } from "./server.js";

const server = await startPostgres();
process.env.SESSIONS_WAIT_DATABASE_URL = server.url();
State.onDatabase = (database, state) => state.since("2026.9.6") && port(server, database);

await Promise.all([import("../offline/runs/endings.test.js"), import("../offline/waits/groups.test.js")]);

after(() => assert.ok(Number(server.sql("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'openclaw%'")) > 0));
