// A process that stands for a busy gateway: it spawns and ends children when told, and chatters meanwhile.
import { rmSync } from "node:fs";
import { State } from "./state.js";

const state = new State(process.argv[2]);
const children = new Map();
const noisy = state.session("agent:main:noisy");
const chatter = setInterval(() => noisy.writeEntry(), 5);

/** Removes all trace of a child, so that the stores stay the same size and growth can only be a leak. */
function forget(child) {
  state.removeRun(child.runId);
  state.database.remove("task_runs", "child_session_key", child.key);
  const { store } = child.sessions;
  if (state.since("2026.8")) {
    store.remove("session_nodes", "session_key", child.key);
    for (const table of ["transcript_events", "session_transcript_active_events", "session_transcript_index_state"]) {
      store.remove(table, "session_id", child.id);
    }
  } else {
    store.set(child.key, undefined);
    rmSync(child.sessions.transcriptPath(child.id));
  }
  if (child.acpx) rmSync(child.acpx.path);
}

const ORDERS = {
  folder: () => state.dir,
  spawn(kinds) {
    const spawned = state.batch(() => kinds.map((kind) => state[kind]()));
    for (const child of spawned) children.set(child.key, child);
    return spawned.map(({ key, runId }) => ({ key, runId }));
  },
  finish: (key) => void children.get(key).finish(`The answer of ${key}.`),
  fail: (key) => void children.get(key).fail(`The error of ${key}.`),
  forget() {
    state.batch(() => children.forEach(forget));
    children.clear();
  },
};

process.on("message", ({ id, order, argument }) => process.send({ id, value: ORDERS[order](argument) }));
process.on("disconnect", () => {
  clearInterval(chatter);
  state.dispose();
});
