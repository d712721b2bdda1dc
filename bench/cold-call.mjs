// usage: node cold-call.mjs NAME STATE_FOLDER ARGUMENT...
// Makes one call in a new process, so with nothing cached but the system's pages, and prints how long it took.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import Sqlite from "libsql";
import { toolsFor } from "../__test__/support/host.js";
import { listSessions } from "../index.js";
import { FRONT_ENDS } from "./front-ends.mjs";
import { EXECUTABLE, timed } from "./measure.mjs";

const [name, dir, ...args] = process.argv.slice(2);
const cli = (...words) => JSON.parse(execFileSync(EXECUTABLE, [...words, "--json", "--state-dir", dir], { maxBuffer: Infinity }));

/** Each gets ready, and gives the work to time. */
const CALLS = {
  async wait([frontEnd, target]) {
    const { wait, close } = await FRONT_ENDS[frontEnd](dir);
    process.once("timed", close);
    return async () => assert.equal((await wait(target)).result, "Done.");
  },
  noTarget() {
    const tools = toolsFor({ dir });
    return async () => assert.equal((await tools.wait({ timeout_seconds: 30 })).status, "closed");
  },
  active: ([frontEnd]) => async () =>
    assert.ok(Array.isArray(frontEnd === "CLI" ? cli("list", "--active") : await listSessions({ stateDir: dir, active: true }))),
  labels: (labels) => () => assert.equal(cli("check", ...labels).sessions.length, labels.length),
  sql: ([query, ...files]) => () => assert.ok(files.flatMap((file) => new Sqlite(file).prepare(query).raw().all()).length > 0),
};

console.log(await timed(await CALLS[name](args)));
process.emit("timed");
