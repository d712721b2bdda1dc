// Real OpenClaw gateways whose model is played by the test, one held request at a time:
//
//   const gateway = await startGateway("2026.9.6");
//   const controller = gateway.session();
//   const child = await controller.spawn();
//   const report = await controller.callWhile("sessions_wait", {}, () => child.say("Built."));
//   await gateway.close();
//
// OPENCLAW_RELEASES      the releases to test: a comma list, or `all`
// SESSIONS_WAIT_CACHE    where they are installed
// SESSIONS_WAIT_TARBALL  a packed plugin to use instead of the checkout
// SESSIONS_WAIT_KEEP     keeps each gateway's home, and prints its path
export { createGateway, startGateway } from "./gateway.js";
export { installHost } from "./host.js";
export { now } from "./model.js";
export { run, runOk, until } from "./process.js";
export { installFlags, NEWEST, OLDEST, releases, since } from "./releases.js";
export { Session } from "./session.js";
export { EXECUTABLE, tarball } from "./tarball.js";
