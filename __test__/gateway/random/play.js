// Plays rounds of stories side by side in one gateway, and tells of each story that went wrong.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { faultExplains, hostFault } from "../replay.js";
import { cast, since, startGateway } from "../rig/index.js";
import { Outage } from "./outage.js";
import { Story } from "./story.js";

/** What the host's own API answers when it fails to do what a story asks of it. */
const REFUSALS = /gateway (request )?timeout|became failed while cancellation was in progress|no-active-run|process owns state-lifecycle/;

function gatewayOptions(release) {
  const tools = { sessions: { visibility: "all" } };
  const config = since(release, "2026.8") ? { tools: { ...tools, swarm: { enabled: true } } } : { tools, cron: { maxConcurrentRuns: 8 } };
  return { plugin: false, cliAgent: true, config };
}

/**
 * Gives `{ runs, reports, wrong, stalled, spoiled }`. The last three count stories: those with a wrong report, those that
 * could not be played to their end, and those in which the host logged that it dropped a turn.
 */
export async function playRounds(release, rounds, { lanes = 8, print = console.log } = {}) {
  const gateway = await startGateway(release, gatewayOptions(release));
  const tally = { runs: 0, reports: 0, wrong: 0, stalled: 0, spoiled: 0 };
  const stories = [];

  /** Tells of what has gone wrong in `story` since the last call. */
  function review(story, stall) {
    const faults = story.judge.faults.splice(0);
    if (faults.length === 0 && !stall) return;
    const excused = faults.every(({ actual }) => faultExplains({ code: "ERR_ASSERTION", report: actual }));
    // The host writes some of its faults only into the run's record.
    const recorded = faults.map(({ actual }) => `${actual.session_key} ${actual.error}`);
    const spoiled = excused && (hostFault([gateway.log(), ...recorded].join("\n"), story.sessions) ?? stall?.message.match(REFUSALS)?.[0]);
    const verdict = spoiled ? "spoiled" : faults.length > 0 ? "wrong" : "stalled";
    tally[verdict]++;
    if (spoiled || stall) story.judge.abandon();
    if (spoiled) story.played = 0;
    print(spoiled ? `Story ${story.number} does not count, as the host said "${spoiled}".` : account(story, verdict, faults, stall));
    if (spoiled && story.kept) rmSync(story.kept, { recursive: true });
    story.kept = undefined;
  }

  async function play(script, outage) {
    const story = Object.assign(new Story(gateway, script, outage), { sessions: [] });
    stories.push(story);
    story.judge.onFault = () => (story.kept ??= keepState(gateway, story.number));
    const playing = cast.run(story.sessions, () => story.play()).catch((error) => error);
    const stall = await Promise.race([playing, droppedByHost(story, playing)]);
    outage?.leave();
    review(story, stall);
  }

  try {
    await gateway.warmUp();
    for (const round of rounds) {
      const waiting = [...round.stories];
      const lane = async () => {
        while (waiting.length > 0) await play(waiting.shift());
      };
      await Promise.all(Array.from({ length: lanes }, lane));
      const outage = new Outage();
      const cutOff = round.outage.map((script) => play(script, outage.join()));
      if (cutOff.length > 0) await Promise.all([outage.play(gateway), ...cutOff]);
      tally.runs = stories.reduce((sum, { played }) => sum + played, 0);
      print(`${release}: ${tally.runs} runs so far, with ${tally.wrong} wrong stories.`);
    }
    await Promise.all(stories.map((story) => story.judge.recheck("at the end").then(() => review(story))));
    return { ...tally, reports: stories.reduce((sum, { judge }) => sum + judge.reportCount, 0) };
  } finally {
    for (const { judge } of stories) judge.abandon();
    await gateway.close();
  }
}

/** Gives up on a story soon after the host has dropped one of its turns, so that it doesn't hold a lane for minutes. */
async function droppedByHost({ gateway, sessions }, playing) {
  const isOver = () => Promise.race([playing.then(() => true), sleep(5000, false, { ref: false })]);
  while (!(await isOver())) {
    if (hostFault(gateway.log(), sessions)) return sleep(45_000, new Error("The host dropped a turn."), { ref: false });
  }
  return playing;
}

const RECEIPTS = /^(file|cwd|pid|hint|usage|model|parent|message_count|.*_seconds|duration_ms)$/;

function account({ gateway, number, script, judge, kept }, verdict, faults, stall) {
  const show = (value) => inspect(value, { depth: 4, maxStringLength: 130, breakLength: Infinity, compact: true });
  const details = faults.map(({ expected, actual }) => {
    const telling = Object.entries(actual).filter(([field]) => !RECEIPTS.test(field));
    return `  expected: ${show(expected)}\n  actual:   ${show(Object.fromEntries(telling))}`;
  });
  return [
    `\n=== ${gateway.release}, story ${number}: ${verdict}. The state is kept in ${kept ?? keepState(gateway, number)}`,
    JSON.stringify(script),
    ...judge.log,
    ...(stall ? [`It stalled: ${stall.message}`] : []),
    ...faults.flatMap(({ what, target }, index) => {
      const heading = `- ${what} (${target})`;
      return details[index] === details[index - 1] ? [`${heading}, likewise`] : [heading, details[index]];
    }),
  ].join("\n");
}

/** The gateway is stopped for the copy, so that each database goes with its own log. */
function keepState(gateway, number) {
  const folder = mkdtempSync(join(tmpdir(), `sessions-wait-${gateway.release}-story-${number}-`));
  const filter = (path) => path !== join(gateway.stateDir, "cache");
  gateway.whileStopped(() => cpSync(gateway.stateDir, folder, { recursive: true, verbatimSymlinks: true, filter }));
  cpSync(gateway.logPath, join(folder, "gateway.log"));
  return folder;
}
