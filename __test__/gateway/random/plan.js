// Turns a seed into stories. A story is plain data: one session of some kind, and what happens in each of its runs.
import { seeded } from "../../support/random.js";
import { since } from "../rig/index.js";

/** The gateway is killed and started again after each round of about this many runs. */
const RUNS_PER_ROUND = 70;

/** Gives rounds of `{ stories, outage }`, with at least `runs` runs. The stories of `outage` are cut off by the restart. */
export function plan({ seed, runs, release }) {
  const dice = seeded(seed);
  const rounds = [];
  let stories = 0;
  const numbered = (story) => ({ number: ++stories, ...story });
  for (let left = runs; left > 0; ) {
    const round = { stories: [], outage: outageStories(dice).map(numbered) };
    while (countRuns(round) < Math.min(left, RUNS_PER_ROUND)) round.stories.push(numbered(anyStory(dice, release)));
    left -= countRuns(round);
    rounds.push(round);
  }
  return rounds;
}

const countRuns = ({ stories, outage }) => [...stories, ...outage].flatMap(({ runs }) => runs).length;

/** Picks a key of `weights`, as often as its value says. */
function weighted(dice, weights) {
  return dice.pick(Object.entries(weights).flatMap(([choice, weight]) => Array(Number(weight)).fill(choice)));
}

function anyStory(dice, release) {
  const kind = weighted(dice, { child: 9, chat: 4, cron: 3, acp: 2, cli: 1, collector: since(release, "2026.8") });
  const story = { kind, ...KINDS[kind](dice, release) };
  // 2026.5 writes a new transcript only with its first reply, so a reset before that can leave no trace of the run.
  if (!since(release, "2026.6")) for (const run of story.runs) if (run.ending === "reset" && run.start !== "spawn") run.narrations ||= 1;
  return since(release, "2026.8") || story.runs.every(isPlayableOnOldHosts) ? story : anyStory(dice, release);
}

/** Up to 2026.7 the host refuses to cancel a turn that came over HTTP, and takes a child that has yielded for finished. */
function isPlayableOnOldHosts({ start, ending, detour }, index, runs) {
  if (detour === "yield") return ENDS_ITSELF.has(ending) && !runs[index + 1]?.queued;
  return !(start === "http" && ending === "cancel");
}

/** What any run has. `delay` is the milliseconds that its model takes over each step. */
function basicRun(dice, start, endings) {
  return {
    start,
    delay: dice.pick([0, 0, 20, 300, 1500]),
    narrations: dice.pick([0, 0, 1, 2]),
    // To a person, silence is an error that the host shows and does not record.
    ending: weighted(dice, start === "chat" || start === "http" ? { ...endings, silent: 0 } : endings),
    text: weighted(dice, { short: 5, long: 1 }),
  };
}

/**
 * Whether a waiter can know of a `sessions_send` before its turn starts. Up to 2026.7 only the sender's transcript shows it,
 * and only a child's sender is known.
 */
export const sendIsOnDisk = (kind, release) => kind !== "chat" || since(release, "2026.8");

const ENDINGS = { answer: 9, silent: 1, fail: 2, cancel: 2, reset: 1 };
const ENDS_ITSELF = new Set(["answer", "silent", "fail"]);

/** A first run and up to three more, each begun once the last has ended, or `queued` while it is at work. */
function conversation(dice, first, { starts, mayQueue }) {
  const runs = [first];
  for (let more = dice.pick([0, 1, 1, 2, 3]); more > 0; more--) {
    const last = runs.at(-1);
    const run = basicRun(dice, dice.pick(starts), ENDINGS);
    if (run.start === "send" && ENDS_ITSELF.has(last.ending) && dice.below(2) === 0 && mayQueue) run.queued = true;
    else if (dice.below(8) === 0) last.resetAfter = true;
    runs.push(run);
  }
  return runs;
}

const KINDS = {
  child(dice, release) {
    const first = basicRun(dice, "spawn", ENDINGS);
    // 2026.8 never resumes a child that has yielded.
    const detour = weighted(dice, { none: 7, stumble: 1, yield: release.startsWith("2026.8.") ? 0 : 2, ask: 2 * since(release, "2026.9") });
    if (detour !== "none") first.detour = detour;
    const name = dice.pick(["label", "taskName", undefined]);
    const announces = detour === "yield" || dice.below(3) === 0;
    if (detour === "none" && dice.below(8) === 0) return { name, deleted: true, runs: [first] };
    return { name, announces, runs: conversation(dice, first, { starts: ["send", "send", "chat"], mayQueue: true }) };
  },

  chat(dice, release) {
    const first = basicRun(dice, dice.pick(["chat", "http"]), ENDINGS);
    const runs = conversation(dice, first, { starts: ["chat", "http", "send"], mayQueue: sendIsOnDisk("chat", release) });
    const last = runs.at(-1);
    if (last.start === "chat" && last.ending === "answer" && dice.below(2) === 0) last.detour = "interjection";
    return { runs };
  },

  cron(dice) {
    if (dice.below(6) === 0) return { runs: [{ ...basicRun(dice, "cron", { timeout: 1 }), narrations: 0 }] };
    const runs = Array.from({ length: 1 + dice.below(3) }, () => basicRun(dice, "cron", { answer: 4, fail: 1 }));
    if (dice.below(3) === 0) Object.assign(runs[0], { detour: "interim", narrations: 0 });
    return { runs };
  },

  acp: (dice) => ({ runs: [basicRun(dice, "spawn", { answer: 3, fail: 1, cancel: 1 })] }),
  cli: (dice) => ({ runs: [{ ...basicRun(dice, "spawn", { answer: 3, fail: 1, cancel: 1 }), narrations: 0 }] }),
  collector: (dice) => ({ runs: [basicRun(dice, "spawn", { submit: 2, forget: 1, fail: 1 })] }),
};

function outageStories(dice) {
  const cut = (start) => basicRun(dice, start, { cut: 1 });
  const answered = (start) => basicRun(dice, start, { answer: 1 });
  return [
    { kind: dice.pick(["child", "acp"]), runs: [cut("spawn")] },
    { kind: "child", runs: [answered("spawn"), cut("send")] },
    { kind: "chat", runs: [answered("chat"), cut(dice.pick(["chat", "http"]))] },
    { kind: "cron", runs: [cut("cron")] },
    { kind: "chat", runs: [basicRun(dice, "chat", { answer: 3, fail: 1 }), basicRun(dice, "local", { answer: 2, fail: 1 })] },
  ];
}
