// What a whole new process costs, on a real gateway's state.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NEWEST, installHost } from "../__test__/gateway/rig/index.js";
import { EXECUTABLE, median, ms, samplesInTurns, spread, timed, times } from "./measure.mjs";
import { newInstallation } from "./old-install.mjs";

export default async function* ({ quick }) {
  const [host, { dir, recent }] = [await installHost(NEWEST), await newInstallation()];
  const home = mkdtempSync(join(tmpdir(), "home-"));
  cpSync(dir, join(home, ".openclaw"), { recursive: true });
  const env = { PATH: process.env.PATH, HOME: home, OPENCLAW_OFFLINE: "1", OPENCLAW_NO_AUTO_UPDATE: "1" };
  const run = (program, ...args) => () => timed(() => execFileSync(program, args, { env, stdio: "ignore" }));
  try {
    const show = run(process.execPath, host.entry, "tasks", "show", recent.runId);
    const [ours, theirs] = await samplesInTurns(quick ? 3 : 5, run(EXECUTABLE, "check", recent.key), show);
    yield ["`sessions-wait check`, whole process", spread(ours), `\`openclaw tasks show\`: ${spread(theirs)}`, `${times(median(theirs) / median(ours))} faster`];

    const script = `import(${JSON.stringify(new URL("../index.js", import.meta.url))}).then((library) => library.checkSession("${recent.key}"))`;
    const [first, empty] = await samplesInTurns(quick ? 9 : 31, run(process.execPath, "-e", script), run(process.execPath, "-e", "0"));
    yield ["first check in a new Node, import included", spread(first), `\`node -e 0\`: ${spread(empty)}`, `${ms(median(first) - median(empty))} more`];
  } finally {
    rmSync(home, { recursive: true });
  }
}
