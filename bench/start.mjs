// What a whole new process costs, on a real gateway's state.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { NEWEST, startGateway } from "../__test__/gateway/rig/index.js";
import { waitSession } from "../index.js";
import { EXECUTABLE, inTurns, ms, timed, times } from "./measure.mjs";

const GNU_TIME = "/usr/bin/time";

export default async function* ({ quick }) {
  const gateway = await startGateway(NEWEST, { plugin: false });
  try {
    const { env, host, stateDir } = gateway;
    const child = await gateway.session().spawn();
    await child.say("Done.");
    await waitSession(child.key, { stateDir });
    const run = ([program, ...args]) => () => timed(() => execFileSync(program, args, { env, stdio: "ignore" }));
    const memory = (command) => {
      if (!existsSync(GNU_TIME)) return "";
      const { stderr } = spawnSync(GNU_TIME, ["-f", "%M", ...command], { env, encoding: "utf8" });
      return `, ${(Number(stderr.trim().split("\n").at(-1)) / 1024).toFixed(0)} MB`;
    };

    const check = [EXECUTABLE, "check", child.key];
    const show = [host.node, host.entry, "tasks", "show", child.runId];
    const [ours, theirs] = await inTurns(quick ? 3 : 9, run(check), run(show));
    yield ["`sessions-wait check`, whole process", ms(ours) + memory(check), `\`openclaw tasks show\`: ${ms(theirs)}${memory(show)}`, `${times(theirs / ours)} faster`];

    const script = `import(${JSON.stringify(new URL("../index.js", import.meta.url))}).then((library) => library.checkSession("${child.key}"))`;
    for (const [name, node] of [[process.version, process.execPath], ["the gateway's", host.node]]) {
      const [first, empty] = await inTurns(quick ? 15 : 61, run([node, "-e", script]), run([node, "-e", "0"]));
      yield [`first check in a new Node (${name}), import included`, ms(first), `\`node -e 0\`: ${ms(empty)}`, `${ms(first - empty)} more`];
    }
  } finally {
    await gateway.close();
  }
}
