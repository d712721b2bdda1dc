// A gateway with nothing installed, and the check that the plugin works in it.
import { delimiter, join } from "node:path";
import { createGateway, EXECUTABLE, run, runOk } from "../gateway/rig/index.js";
import { assertHas } from "../gateway/scenarios.js";
import { ROOT } from "./support.js";

export async function newGateway(t, release) {
  // The rig's ACP backend lies in the checkout, where OpenClaw would take it for a part of the plugin.
  const config = { acp: undefined, plugins: { load: undefined, entries: undefined } };
  const gateway = await createGateway(release, { config });
  t.after(() => gateway.close());
  return gateway;
}

export const withOpenClaw = ({ env, host }) => ({ ...env, PATH: join(host.modules, ".bin") + delimiter + env.PATH });
export const doctor = async ({ env }) => JSON.parse((await run(EXECUTABLE, ["doctor", "--json"], { env })).stdout);

/** Starts the gateway, waits through the tool, and gives the plugin's folder. */
export async function assertWaits(gateway) {
  await gateway.start();
  const controller = gateway.session();
  const child = await controller.spawn();
  const report = await controller.callWhile("sessions_wait", { session_key: child.key }, () => child.say("Installed."));
  assertHas(report, { outcome: "ok", result: "Installed." });
  const diagnosis = await doctor(gateway);
  assertHas(diagnosis, { findings: [], gateway: /^alive/, release: gateway.release });
  return diagnosis.plugin;
}

/** What `npm run plugin:install` does once the plugin is built. Gives what it printed. */
export const installFromCheckout = (gateway) =>
  runOk(process.execPath, ["scripts/install-plugin.mjs"], { cwd: ROOT, env: withOpenClaw(gateway) });
