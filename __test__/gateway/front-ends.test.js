// The CLI and the MCP server beside a live gateway, and the plugin through a reload.
import { EXECUTABLE, run, since } from "./rig/index.js";
import { assertHas, onEachRelease } from "./scenarios.js";

onEachRelease("With the plugin installed", { concurrency: 1 }, (scenario, release) => {
  scenario("`openclaw sessions-wait check` prints the answer, and exits by the outcome", async (gateway, { waitThrough }) => {
    const child = await gateway.session().spawn();
    await child.asked();
    assertHas(await gateway.cli("sessions-wait", "check", child.key), { code: 124 });

    await waitThrough(child, () => child.say("Checked from a shell."));
    assertHas(await gateway.cli("sessions-wait", "check", child.key), { code: 0, stdout: "Checked from a shell.\n" });
    const { stdout } = await gateway.cli("sessions-wait", "check", child.runId, "--json");
    assertHas(JSON.parse(stdout), { session_key: child.key, outcome: "ok" });
  });

  scenario("`wait --after now` gives the answer of the turn that `openclaw agent` is starting", async (gateway) => {
    const session = gateway.session("agent:main:nightly");
    await session.say("Yesterday's answer.");
    await session.turn;

    const { sessions } = await gateway.rpc("sessions.list", { search: session.key });
    // `--session-key` came after 2026.5.
    const address = since(release, "2026.6") ? ["--session-key", session.key] : ["--session-id", sessions[0].sessionId];
    const agent = gateway.cliOk("agent", ...address, "--message", "Again, please.");
    const waiting = run(EXECUTABLE, ["wait", session.key, "--after", "now", "--timeout", "120"], { env: gateway.env });
    await Promise.all([agent, session.say("Today's answer.")]);
    assertHas(await waiting, { code: 0, stdout: "Today's answer.\n" });
  });

  // Earlier releases load a plugin once, at start.
  if (since(release, "2026.9")) {
    scenario("a reload during a wait loses nothing", async (gateway) => {
      const controller = gateway.session();
      const child = await controller.spawn();
      await child.asked();
      await controller.enter("sessions_wait", { session_key: child.key, timeoutSeconds: 240 });
      await gateway.cliOk("plugins", "reload", "sessions-wait");
      await child.say("Outlasted the reload.");
      assertHas(await controller.result(), { outcome: "ok", result: "Outlasted the reload." });

      await controller.say("Done.");
      await controller.turn;
      controller.tell("Look again.");
      assertHas(await controller.call("sessions_check", { session_key: child.key }), { result: "Outlasted the reload." });
    });
  }
});

const mcpOnly = () => ({
  plugin: false,
  prepare: (gateway) => gateway.cliOk("mcp", "set", "waits", JSON.stringify({ command: EXECUTABLE, args: ["mcp"] })),
});

onEachRelease("With only the MCP server", { setup: mcpOnly }, (scenario) => {
  scenario("a controller waits for its child in one call", async (gateway) => {
    const controller = gateway.session();
    const child = await controller.spawn();
    await child.asked();
    const args = { session_key: child.key };
    const report = await controller.callWhile("waits__sessions_wait", args, () => child.say("Heard over MCP."));
    assertHas(report, { status: "closed", outcome: "ok", result: "Heard over MCP." });
  });
});
