// Packs the built plugin, installs it into the `openclaw` on the PATH, and confirms that its tools load.
// Arguments go to `openclaw`, as in: npm run plugin:install -- --profile work
import { tools } from "../js/generated.js";
import { platform } from "../js/native.js";
import { pack, scratchFolder, stageComplete } from "./packages.mjs";
import { fail, output, ROOT, run } from "./run.mjs";

const withOptions = (/** @type {string[]} */ ...args) => [...process.argv.slice(2), ...args];

// A copy is installed, never a link, so that it outlives this checkout.
const tarball = pack(stageComplete(platform(), `${ROOT}/native`), scratchFolder());
// From 2026.8 an install needs consent, with a flag that earlier releases reject.
const consent = output("openclaw", withOptions("plugins", "install", "--help")).match(/--accept-capabilities/) ?? [];
run("openclaw", withOptions("plugins", "install", tarball, "--force", ...consent));
// After an uninstall, the host leaves the next install disabled.
run("openclaw", withOptions("plugins", "enable", "sessions-wait"));

// An install can exit with 0 and leave a plugin that does not load.
const { plugin } = JSON.parse(output("openclaw", withOptions("plugins", "inspect", "sessions-wait", "--runtime", "--json")));
if (!tools.every(({ name }) => plugin.toolNames.includes(name))) {
  fail(`The plugin is installed, but its tools did not load: ${plugin.error ?? plugin.status}`);
}
console.log(`\nOpenClaw has loaded ${plugin.toolNames.join(" and ")}.\n`);

// The doctor runs through the installed binary, and names what is left to do, such as a restart.
run("openclaw", withOptions("sessions-wait", "doctor"));
