// On a team's gateway, a person's role can hide other people's sessions from the turns that they begin.
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { releases, Session, since, startGateway } from "./rig/index.js";
import { connectOperator } from "./rig/operator.js";
import { assertHas } from "./scenarios.js";

const [FIRST, SECOND] = ["first@example.test", "second@example.test"];
const scopes = ["operator.read", "operator.write"];
const trustedProxy = { userHeader: "x-forwarded-user", allowLoopback: true };
const team = {
  trustedProxies: ["127.0.0.1"],
  auth: { mode: "trusted-proxy", token: undefined, trustedProxy, identityScopes: { [FIRST]: scopes, [SECOND]: scopes } },
  roles: { default: "guest", definitions: { guest: { sessions: { others: "none" }, agents: "*", scopes } } },
};

/** Begins a session as `person`, who comes through the team's proxy. */
async function sessionOf(gateway, person) {
  const headers = { "x-forwarded-user": person, "x-forwarded-for": "192.0.2.1" };
  const { request } = await connectOperator({ ...gateway, token: undefined }, { headers });
  const session = new Session(gateway, { key: `agent:main:chat:${randomUUID()}` });
  await request("chat.send", { sessionKey: session.key, message: session.prompt, idempotencyKey: randomUUID() });
  return session;
}

for (const release of releases().filter((each) => since(each, "2026.9"))) {
  test(`Under gateway.roles on OpenClaw ${release}, a caller sees its own person's sessions, and not another's`, async (t) => {
    const gateway = await startGateway(release, { config: { gateway: team } });
    t.after(() => gateway.close());
    const diary = await sessionOf(gateway, FIRST);
    await diary.say("Private.");

    const owner = await sessionOf(gateway, FIRST);
    assertHas(await owner.call("sessions_wait", { session_key: diary.key }), { result: "Private." });
    const other = await sessionOf(gateway, SECOND);
    assertHas(await other.call("sessions_history", { sessionKey: diary.key }), { status: "error" });
    assertHas(await other.call("sessions_check", { session_key: diary.key }), { status: "not_found" });
  });
}
