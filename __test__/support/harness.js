// What every test file starts from. Importing it hides the user's own OpenClaw from the tests.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { inspect } from "node:util";
import { checkSession, waitSession } from "../../index.js";
import { State } from "./state.js";

const root = realpathSync(mkdtempSync(join(tmpdir(), "sessions-wait-")));
process.on("exit", () => {
  try {
    rmSync(root, { recursive: true, force: true });
  } catch (error) {
    // Windows keeps what the reader or the watcher still has open.
    if (process.platform !== "win32") throw error;
  }
});
for (const name of Object.keys(process.env)) if (name.startsWith("OPENCLAW_")) delete process.env[name];
// The downloads stay in the real home, whichever module is imported first.
process.env.XDG_CACHE_HOME ||= join(homedir(), ".cache");
for (const name of process.platform === "win32" ? ["HOME", "TEMP"] : ["HOME", "TMPDIR"]) process.env[name] = root;

/** Ample for a busy machine, and well short of the 60 s poll in `state.options`. */
export const PATIENCE_SECONDS = 20;

export const scratchFolder = () => mkdtempSync(join(root, "folder-"));

/** A state folder that goes away with the test `t`. */
export function scratch(t, layout, options) {
  const state = new State(layout, options);
  t.after(() => state.dispose());
  return state;
}

/** Resolves with the first truthy value of `probe`. */
export async function until(what, probe, seconds = PATIENCE_SECONDS) {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const value = await probe();
    if (value) return value;
    assert.ok(performance.now() < deadline, `gave up waiting until ${what}`);
    await delay(10);
  }
}

const fits = (value, want) => (want instanceof RegExp ? typeof value === "string" && want.test(value) : value === want);

/** Compares the named fields only. A RegExp matches a text, and `undefined` asks that a field be left out. */
export function assertFields(report, expected) {
  const shown = (name) =>
    expected[name] instanceof RegExp && fits(report[name], expected[name]) ? expected[name] : report[name];
  const actual = Object.fromEntries(Object.keys(expected).map((name) => [name, shown(name)]));
  const brief = (value) => inspect(value, { breakLength: Infinity, maxStringLength: 200, depth: 4 });
  assert.deepEqual(actual, expected, `expected ${brief(expected)}\ngot ${brief(report)}`);
}

export const ok = (result) => ({ status: "closed", outcome: "ok", result });

export const check = (state, target, options) =>
  checkSession(target.key ?? target, { stateDir: state.dir, ...options });

export const wait = (state, target, options) =>
  waitSession(target.key ?? target, { ...state.options, timeoutSeconds: PATIENCE_SECONDS, ...options });

/**
 * Starts a wait, and resolves once it has looked and found the child at work.
 * `report` is the wait's promise, and `sees(fields)` resolves when its progress shows those fields.
 */
export async function begin(state, target, options) {
  const progress = [];
  let ended;
  const report = wait(state, target, { onProgress: (update) => progress.push(update), ...options });
  report.then(
    (value) => (ended = value),
    (error) => (ended = error),
  );
  const sees = (fields) =>
    until(`progress shows ${inspect(fields)}`, () => {
      const last = progress.at(-1);
      assert.equal(ended, undefined, `the wait ended early: ${inspect(ended)}`);
      return last && Object.entries(fields).every(([name, want]) => fits(last[name], want));
    });
  await sees({});
  return { report, progress, sees };
}

/** Lets a wait that is already under way look at the state, by running a short one beside it to its end. */
export const aLookLater = (state) => wait(state, "agent:main:nobody", { timeoutSeconds: 0.2 }).catch(() => {});

/** Neither a check nor a short wait takes the child for finished. */
export async function assertUnfinished(state, target, fields = {}) {
  assertFields(await check(state, target), { status: "running", outcome: undefined, ...fields });
  assertFields(await wait(state, target, { timeoutSeconds: 0.1 }), {
    status: "timeout",
    outcome: undefined,
    ...fields,
  });
}

/**
 * A wait looks once more at its timeout, so a right report alone doesn't show that it woke.
 * This resolves with the report only if it came well before that.
 */
export async function woken(promise) {
  const began = performance.now();
  const report = await promise;
  assert.ok(
    performance.now() - began < PATIENCE_SECONDS * 500,
    `the wait slept through the change: ${inspect(report)}`,
  );
  return report;
}
