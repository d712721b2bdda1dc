// The randomised test: npm run test:random -- [--runs N] [--seed S] [--lanes N] [--stories 3,17]
import { parseArgs } from "node:util";
import { releases } from "../rig/index.js";
import { plan } from "./plan.js";
import { playRounds } from "./play.js";

const option = (value) => ({ type: "string", default: value });
const { values } = parseArgs({ options: { runs: option("60"), seed: option("1"), lanes: option("8"), stories: { type: "string" } } });

function wholeNumber(name, text = values[name]) {
  if (/^\s*[1-9]\d*\s*$/.test(text)) return Number(text);
  console.error(`--${name} takes a whole number from 1 up, and not "${text}".`);
  return process.exit(2);
}

const [runs, seed, lanes] = ["runs", "seed", "lanes"].map((name) => wholeNumber(name));
const chosen = values.stories?.split(",").map((text) => wholeNumber("stories", text));
const keep = (stories) => stories.filter(({ number }) => chosen?.includes(number) ?? true);

for (const release of releases()) {
  const rounds = plan({ seed, runs, release }).map(({ stories, outage }) => ({ stories: keep(stories), outage: keep(outage) }));
  const tally = await playRounds(release, rounds, { lanes });
  console.log(
    `\n${release}, seed ${seed}: ${tally.runs} runs and ${tally.reports} reports. ` +
      `Stories wrong: ${tally.wrong}, stalled: ${tally.stalled}, spoiled by the host: ${tally.spoiled}.`,
  );
  if (tally.wrong + tally.stalled > 0 || tally.runs === 0) process.exitCode = 1;
}
