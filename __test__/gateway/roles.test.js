// On a team's gateway, a person's role can hide other people's sessions from the turns that they begin.
import { test } from "node:test";
import { post } from "./rig/http.js";
import { releases, Session, since, startGateway } from "./rig/index.js";
import { assertHas } from "./scenarios.js";

const role = { sessions: { others: "none" }, agents: "*", scopes: ["operator.read", "operator.write"] };
const team = {
  trustedProxies: ["127.0.0.1"],
  auth: { mode: "trusted-proxy", token: undefined, trustedProxy: { userHeader: "x-forwarded-user", allowLoopback: true } },
  roles: { default: "guest", definitions: { guest: role } },
};

/** Begins a turn as the team's proxy would for `person`. */
function sessionOf(gateway, person, key) {
  const session = new Session(gateway, { key });
  const headers = { "x-forwarded-user": person, "x-forwarded-for": "192.0.2.1", "x-openclaw-session-key": key };
  const body = { model: "openclaw/main", messages: [{ role: "user", content: session.prompt }] };
  session.turn = post(`http://127.0.0.1:${gateway.port}/v1/chat/completions`, body, { headers });
  session.turn.catch(() => {});
  return session;
}

for (const release of releases().filter((each) => since(each, "2026.9"))) {
  test(`Under gateway.roles on OpenClaw ${release}, a caller sees its own person's sessions, and not another's`, async (t) => {
    const gateway = await startGateway(release, { config: { gateway: team } });
    t.after(() => gateway.close());
    const diary = await sessionOf(gateway, "first@example.test", "agent:main:writer").spawn();
    await diary.say("Private.");

    const owner = sessionOf(gateway, "first@example.test", "agent:main:owner");
    assertHas(await owner.call("sessions_wait", { session_key: diary.key }), { result: "Private." });
    const other = sessionOf(gateway, "second@example.test", "agent:main:other");
    assertHas(await other.call("sessions_history", { sessionKey: diary.key }), { status: "error" });
    assertHas(await other.call("sessions_check", { session_key: diary.key }), { status: "not_found" });

    const child = await other.spawn();
    await child.say("Mine.");
    assertHas(await other.call("sessions_wait", { session_key: child.key }), { result: "Mine." });
  });
}
