import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFields, check, ok, scratch, wait } from "../../support/harness.js";
import { seeded } from "../../support/random.js";
import { LAYOUTS } from "../../support/state.js";

const ANSWER = "The whole answer. ".repeat(500).trim();

/** Merges lists at random, keeping each one's own order: every store has its own writer. */
function interleaved(random, lists) {
  const turns = random.shuffled(lists.flatMap((list, n) => list.map(() => n)));
  const left = lists.map((list) => [...list]);
  return turns.map((n) => left[n].shift());
}

/** Each ending in the words of the transcript, the session, the registry and the tasks, and as it is reported. */
const ENDINGS = [
  {
    reply: [ANSWER],
    session: "done",
    run: "ok",
    task: "succeeded",
    details: { text: ANSWER },
    expected: { ...ok(ANSWER), result_partial: undefined },
  },
  {
    reply: [[], { stopReason: "error", errorMessage: "400 no" }],
    session: "failed",
    run: "error",
    task: "failed",
    details: { error: "400 no" },
    expected: { outcome: "failed", error: /400 no/ },
  },
  {
    reply: [[], { stopReason: "aborted" }],
    session: "timeout",
    run: "timeout",
    task: "timed_out",
    details: {},
    expected: { outcome: "timed_out" },
  },
  {
    reply: [[], { stopReason: "aborted" }],
    session: "killed",
    run: "error",
    task: "cancelled",
    details: { error: "killed", reason: "subagent-killed" },
    expected: { outcome: "cancelled" },
  },
];
const [SUCCESS] = ENDINGS;

function nativeEnd(child, random, ending) {
  const { reply, session, run, task: status, details } = ending;
  const transcript = [() => child.writeReply(...reply)];
  const registry = [
    () => child.writeRunEnd(run, details),
    () => child.writeResultCopy(details.text),
    () => child.cleanUp(),
  ];
  const tasks = child.tasks.map((task) => [
    () => child.writeTaskEnd(status, { tasks: [task], error: details.error }),
    () => child.writeTaskEnd(status, { tasks: [task], ...details }),
  ]);
  const stores = [[() => child.writeSessionEnd(session, { error: details.error })], registry, ...tasks];
  // Only on success is the transcript sure to be first.
  return ending === SUCCESS
    ? [...transcript, ...interleaved(random, stores)]
    : interleaved(random, [transcript, ...stores]);
}

/** From 2026.8 the registry says that a run is paused, but 2026.8 still ends its task. */
function yielding(child, random) {
  const paused = () => ({
    pauseReason: "sessions_yield",
    execution: { ...child.record.execution, status: "terminal", endedAt: child.endTime() },
  });
  const writes = [() => child.writeEntry({ endedAt: child.endTime() }), () => child.writeRecord(paused())];
  if (!child.state.since("2026.9.6")) writes.push(() => child.writeTaskEnd());
  return [() => child.useTool("Waiting.", { name: "sessions_yield" }), ...random.shuffled(writes)];
}

/** A yield up to 2026.7 is written as a success. The flag that says otherwise comes at any time. */
function falseSuccess(child, random) {
  const text = "Waiting for my worker.";
  const registry = [
    () => child.writeRunEnd(),
    () => child.writeResultCopy(text),
    () => child.writeRecord({ wakeOnDescendantSettle: true }),
  ];
  const others = [
    () => child.writeSessionEnd(),
    () => child.writeTaskEnd("succeeded", { text }),
    () => child.writeReply(text, { api: "cli" }),
  ];
  return [
    () => child.useTool(text, { name: "sessions_yield" }),
    ...interleaved(random, [registry, ...others.map((write) => [write])]),
  ];
}

/** The writes of a run before its end, and those of the end. */
const LIVES = {
  native(state, random) {
    const child = state.queue({ announce: random.pick([true, false]) });
    const before = [() => child.writeSessionStart(), () => child.writePrompt()];
    for (let n = random.below(3); n > 0; n--) {
      before.push(
        random.pick([() => child.useTool(), () => child.writeReply([], { stopReason: "error", errorMessage: "500" })]),
      );
    }
    if (random.below(2)) {
      let worker;
      const pause = state.since("2026.8") ? yielding(child, random) : falseSuccess(child, random);
      const spawn = () => (worker = state.spawn({ parent: child.key, announce: true }));
      before.push(spawn, ...interleaved(random, [pause, [() => worker.finish("Worker's text.")]]));
      before.push(
        () => child.writeReplacementRecord(`announce:v1:${child.runId}`),
        ...random.shuffled([() => worker.deliver(), () => child.writeSessionStart()]),
      );
    }
    const ending = random.pick([SUCCESS, ...ENDINGS]);
    return { child, before, end: nativeEnd(child, random, ending), expected: ending.expected };
  },

  acp(state, random) {
    const child = state.queueAcp();
    const before = [() => child.start(), () => child.narrate(""), () => state.record({ key: child.key }).close()];
    const rest = [() => child.writeTranscript(), () => child.writeHostEnd()];
    // Only 2026.5 may record its end before the transcript.
    return {
      child,
      before,
      expected: SUCCESS.expected,
      end: [
        () => child.writeAgentEnd("succeeded", { answer: ANSWER }),
        ...(state.since("2026.7") ? rest : random.shuffled(rest)),
      ],
    };
  },
};

for (const layout of LAYOUTS) {
  test(`${layout}: no order of the host's writes gives closed before the run has ended, or a wrong ending after`, async (t) => {
    const random = seeded();
    const state = scratch(t, layout);
    for (let round = 0; round < 40; round++) {
      const { child, before, end, expected } = LIVES[round % 4 ? "native" : "acp"](state, random);
      const target = random.pick([child.key, child.runId]);
      let closed = false;
      for (const [step, write] of [...before, ...end].entries()) {
        write();
        const report = { round, step, write: String(write), ...(await check(state, target)) };
        closed ||= step >= before.length && report.status === "closed";
        assertFields(report, closed ? expected : { status: "running" });
      }
      // Up to 2026.7 a timeout without a last message is held for a moment, as it may prove to be a stop.
      const isHeld = !state.since("2026.8") && expected.outcome === "timed_out";
      if (isHeld) assertFields(await wait(state, target), expected);
      else assert.ok(closed, `round ${round} never closed`);
    }
  });
}

test("pages always join", async (t) => {
  const random = seeded();
  const state = scratch(t);
  const alphabet = ["a", " ", "\n", "\r", '"', "\\", "\0", "é", "e\u0301", "漢", "🙂", "👩‍👩‍👧", "\u2028", "\uFEFF"];
  for (let round = 0; round < 60; round++) {
    const answer = `<${random.text(alphabet, random.below(random.pick([5, 200, 6000])))}>`;
    const points = [...answer];
    const child = state.spawn().finish(answer);
    let offset = 0;
    do {
      const size = 1 + random.below(points.length);
      const page = await check(state, child, { resultOffset: offset, maxResultChars: size });
      assert.equal(page.result, points.slice(offset, offset + size).join(""), `round ${round}`);
      offset += size;
      assert.equal(page.next_offset ?? null, offset < points.length ? offset : null, `round ${round}`);
    } while (offset < points.length);
  }
});

for (const layout of LAYOUTS) {
  test(`${layout}: resolving never picks among several matches`, async (t) => {
    const random = seeded();
    const state = scratch(t, layout);
    // So few letters make names collide, and none of them is in a key's fixed parts or in a run id.
    const word = (most) => random.text(["x", "y", "z", "_"], 2 + random.below(most - 1));
    const keys = new Set(Array.from({ length: 40 }, () => `agent:${random.pick(["main", "ops"])}:${word(4)}`));
    const sessions = state.batch(() =>
      [...keys].map((key) => (random.below(2) ? state.spawn({ key, label: word(3) }) : state.session(key))),
    );
    const kinds = [
      (session, target) => session.key.split(":")[2] === target,
      (session, target) => session.label === target,
      (session, target) => session.key.includes(target),
    ];
    for (let round = 0; round < 120; round++) {
      const target = word(4);
      const matches =
        kinds
          .map((fits) => sessions.filter((session) => fits(session, target)).map(({ key }) => key))
          .find((found) => found.length > 0) ?? [];
      const report = { target, ...(await check(state, target)) };
      if (matches.length === 0) assertFields(report, { status: "not_found" });
      else if (matches.length === 1) assertFields(report, { status: "running", session_key: matches[0] });
      else {
        assertFields(report, { status: "ambiguous" });
        assert.ok(
          report.candidates.length > 1 && report.candidates.every((key) => matches.includes(key)),
          JSON.stringify(report),
        );
      }
    }
  });
}
