// usage: node __test__/soak.js [count]
// Makes `count` waits, checks and aborts against busy writers. Fails on a missed or wrong wake, or on growth.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { getEventListeners, setMaxListeners } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { checkSession, waitSession } from "../index.js";
import { assertFields, ok } from "./support/harness.js";
import { readersOf, resourcesOf } from "./support/processes.js";
import { seeded } from "./support/random.js";

const COUNT = Number(process.argv[2] ?? 100_000);
const CHILDREN = 10;
const SAMPLES = 10;
/** A wait that needs this long was not woken by an event: its poll and its timeout are longer. */
const MISSED_SECONDS = 15;
/** How far a figure may rise from the first half of the run to the end. Allocators and thread pools breathe. */
const SLACK = {
  memoryMiB: 24,
  heapMiB: 2,
  threads: 2,
  descriptors: 2,
  watches: 0,
  listeners: 0,
  readerMiB: 12,
  readerDescriptors: 6,
};

assert.ok(Number.isInteger(COUNT) && COUNT > 0, "usage: node __test__/soak.js [count]");
setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const random = seeded();
const tally = { waits: 0, checks: 0, aborts: 0 };
const total = () => tally.waits + tally.checks + tally.aborts;
let slowestWake = 0;

/** One signal for the whole run, as a host might keep: listeners left on it would pile up. */
const lasting = new AbortController().signal;
setMaxListeners(0, lasting);

async function startWriter(layout) {
  const process = fork(new URL("support/busy-writer.js", import.meta.url), [layout]);
  const replies = new Map();
  let next = 0;
  process.on("message", ({ id, value }) => {
    replies.get(id)(value);
    replies.delete(id);
  });
  process.on("exit", (code) => assert.equal(code, 0, `the writer of ${layout} failed`));
  const tell = (order, argument) =>
    new Promise((resolve) => {
      replies.set(++next, resolve);
      process.send({ id: next, order, argument });
    });
  const kinds = layout === "2026.5" ? ["spawn"] : ["spawn", "spawn", "spawnAcp"];
  return { tell, kinds, stateDir: await tell("folder"), stop: () => process.disconnect() };
}

/** Starts a wait. `looked` resolves once it has seen the child at work. */
function begin(target, stateDir, signal) {
  let report;
  const progress = new Promise((onProgress) => {
    report = waitSession(target, { stateDir, signal, onProgress, pollInterval: 60, timeoutSeconds: 30 });
  });
  return { report, looked: Promise.race([progress, report]) };
}

async function abortOne(target, stateDir) {
  const controller = new AbortController();
  const { report, looked } = begin(target, stateDir, controller.signal);
  const rejection = Promise.all([report, looked]).catch((reason) => reason);
  if (random.below(2)) await looked;
  controller.abort("stop");
  assert.equal(await rejection, "stop");
  tally.aborts++;
}

/** One child's life: waits begin before and during its end, beside checks and aborts. */
async function live({ tell, stateDir }, { key, runId }) {
  const early = [key, runId, key].map((target) => begin(target, stateDir, lasting));
  for (const { looked } of early) assertFields(await looked, { status: "running", session_key: key });
  await Promise.all([abortOne(key, stateDir), abortOne(runId, stateDir)]);
  assertFields(await checkSession(key, { stateDir }), { status: "running" });

  const fails = random.below(5) === 0;
  const expected = fails ? { outcome: "failed", error: `The error of ${key}.` } : ok(`The answer of ${key}.`);
  const ending = tell(fails ? "fail" : "finish", key);
  const racing = [key, runId, key].map((target) => begin(target, stateDir, lasting));
  await ending;
  const ended = performance.now();
  for (const { report } of [...early, ...racing]) assertFields(await report, { session_key: key, ...expected });
  slowestWake = Math.max(slowestWake, (performance.now() - ended) / 1000);
  assert.ok(slowestWake < MISSED_SECONDS, `a wait on ${key} missed its wake`);
  assertFields(await checkSession(runId, { stateDir }), expected);
  tally.waits += early.length + racing.length;
  tally.checks += 2;
}

async function round(writer) {
  const children = await writer.tell(
    "spawn",
    Array.from({ length: CHILDREN }, () => random.pick(writer.kinds)),
  );
  await Promise.all(children.map((child) => live(writer, child)));
  await writer.tell("forget");
}

function sample() {
  collectGarbage();
  const { memoryMiB, threads, descriptors, watches } = resourcesOf(process.pid);
  const reader = resourcesOf(readersOf(process.pid)[0]);
  const listeners =
    getEventListeners(lasting, "abort").length +
    process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0);
  const heapMiB = process.memoryUsage().heapUsed / 2 ** 20;
  const figures = {
    memoryMiB,
    heapMiB,
    threads,
    descriptors,
    watches,
    listeners,
    readerMiB: reader.memoryMiB,
    readerDescriptors: reader.descriptors,
  };
  return {
    calls: total(),
    ...Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Math.round(value * 10) / 10])),
  };
}

const began = performance.now();
const writers = await Promise.all(["2026.5", "2026.9.6"].map(startWriter));
const samples = [];
for (let n = 1; n <= SAMPLES; n++) {
  do await Promise.all(writers.map(round));
  while (total() < (COUNT * n) / SAMPLES);
  samples.push(sample());
}
for (const writer of writers) writer.stop();

console.table(samples);
const seconds = Math.round((performance.now() - began) / 1000);
console.log(
  `${tally.waits} waits, ${tally.checks} checks and ${tally.aborts} aborts in ${seconds} s; slowest wake ${slowestWake.toFixed(2)} s`,
);
for (const [name, slack] of Object.entries(SLACK)) {
  // A leak lifts even the lowest of the last samples above the highest of the early ones.
  const early = Math.max(...samples.slice(0, SAMPLES / 2).map((figures) => figures[name]));
  const late = Math.min(...samples.slice(-2).map((figures) => figures[name]));
  assert.ok(late <= early + slack, `${name} grew from ${early} to ${late}`);
}
console.log("no missed or wrong wake, and no growth");
