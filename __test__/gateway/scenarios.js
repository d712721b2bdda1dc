// What the test files share: one gateway per file and release, and ways to look at it from outside.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { inspect, isDeepStrictEqual } from "node:util";
import { checkSession, waitSession } from "../../index.js";
import { faultExplains, hostFault, linesAbout } from "./replay.js";
import { cast, releases, startGateway } from "./rig/index.js";

/** About 200 KB, with characters of one to four bytes, and no two lines alike. */
export const LONG_ANSWER = Array.from({ length: 5000 }, (_, n) => `Line ${n}: naïve 日本語 🦞🦀 "quoted".`).join("\n");

/**
 * Calls `define(scenario, release)` for each release under test, or `only` some. The scenarios of a release share a
 * gateway, started with `setup(release)` as its options, and run `concurrency` at a time.
 */
export function onEachRelease(title, { setup = () => ({}), concurrency = 4, only = releases() }, define) {
  for (const release of only) {
    describe(`${title}, on OpenClaw ${release}`, { concurrency }, () => {
      let gateway;
      before(async () => {
        gateway = await startGateway(release, setup(release));
        if (concurrency > 1) await gateway.warmUp();
      });
      after(() => gateway?.close());
      define((name, play) => it(name, { timeout: 600_000 }, (t) => playThrough(gateway, play, t)), release);
    });
  }
}

/** A scenario that the host has spoiled shows nothing, and is played again. */
async function playThrough(gateway, play, t) {
  for (let attempt = 1; ; attempt++) {
    const logged = gateway.log().length;
    const sessions = [];
    try {
      return await cast.run(sessions, () => play(gateway, outsider(gateway, t)));
    } catch (error) {
      const log = gateway.log().slice(logged);
      const fault = hostFault(log, sessions);
      if (!fault || !faultExplains(error) || attempt === 4) {
        t.diagnostic(`The host's log of its sessions:\n${linesAbout(log, sessions).slice(-20).join("\n")}`);
        throw error;
      }
      t.diagnostic(`Playing it again, as the host logged "${fault}": ${error.message}`);
    }
  }
}

/** The library, pointed at a gateway's state. Its waits end with the test. */
function outsider({ stateDir }, t) {
  const ended = new AbortController();
  t.after(() => ended.abort());
  const check = (target) => checkSession(target, { stateDir });
  function wait(target, options) {
    // With the safety re-read as long as the wait, only a file event can wake it in time.
    const waiting = waitSession(target, { stateDir, timeoutSeconds: 120, pollInterval: 120, signal: ended.signal, ...options });
    waiting.catch(() => {});
    return waiting;
  }
  /** Begins a wait while `session` is at work, runs `finish`, and gives that wait's report. */
  async function waitThrough(session, finish) {
    await session.asked();
    const waiting = wait(session.key);
    assertHas(await check(session.key), { status: "running", session_key: new RegExp(`^${session.key}(:run:|$)`) });
    await finish();
    return waiting;
  }
  return { check, wait, waitThrough };
}

/** Asserts the fields that `expected` names: by pattern for a RegExp, and otherwise by equality. */
export function assertHas(actual, expected) {
  for (const [field, wanted] of Object.entries(expected)) {
    const got = actual?.[field];
    const message = `${field} should be ${brief(wanted)} in ${brief(actual)}`;
    const holds = wanted instanceof RegExp ? typeof got === "string" && wanted.test(got) : isDeepStrictEqual(got, wanted);
    if (!holds) throw Object.assign(new assert.AssertionError({ message }), { report: actual });
  }
}

const brief = (value) => inspect(value, { depth: 4, maxStringLength: 400 });

/** Has a session say something and use a tool, so that there is earlier text to mistake for its answer. */
export const narrate = (session) => session.call("read", { path: "notes.md" }, { text: "Let me look first." });

/** Follows `next_offset` from a tool's `report` as a model would, and gives every page's text. */
export async function readPages(reader, report) {
  const pages = [report.result];
  for (let page = report; page.next_offset !== undefined; ) {
    const [, session_key] = page.hint.match(/session_key (\S+)/);
    page = await reader.call("sessions_check", { session_key, result_offset: page.next_offset });
    pages.push(page.result);
  }
  return pages;
}
