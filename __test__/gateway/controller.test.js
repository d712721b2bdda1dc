// A model drives its children with the plugin's tools, installed from the tarball.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { since } from "./rig/index.js";
import { assertHas, LONG_ANSWER, onEachRelease, readPages } from "./scenarios.js";

const byKey = (reports) => Object.fromEntries(reports.map((report) => [report.session_key, report]));

onEachRelease("A controller", { concurrency: 3 }, (scenario, release) => {
  scenario("is offered both tools directly, under the coding profile", async (gateway) => {
    const { tools } = await gateway.session().asked();
    assert.deepEqual(tools.filter((name) => /^sessions_(wait|check)$/.test(name)).toSorted(), ["sessions_check", "sessions_wait"]);
  });

  scenario("waits once for an ACP builder and once for a native verifier", async (gateway) => {
    const controller = gateway.session();
    const builder = await controller.spawnAcp();
    const built = await controller.callWhile("sessions_wait", { session_key: builder.key }, () => builder.say("Built the parser."));
    assertHas(built, { status: "closed", outcome: "ok", result: "Built the parser.", session_key: builder.key });

    const verifier = await controller.spawn();
    const verified = await controller.callWhile("sessions_wait", { session_key: verifier.key }, () => verifier.say("All 12 tests pass."));
    assertHas(verified, { status: "closed", outcome: "ok", result: "All 12 tests pass.", session_key: verifier.key });

    await controller.say("Shipped.");
    assert.equal((await controller.turn).choices[0].message.content, "Shipped.");
    assert.equal(controller.requests.length, 5, "two spawns, two waits and the reply");
  });

  scenario("may fill the arguments that it doesn't use with blanks, and quote numbers", async (gateway) => {
    const controller = gateway.session();
    const numbers = { timeout_seconds: null, timeoutSeconds: null, min_finished: null, result_offset: null };
    const fillings = [
      { ...numbers, session_keys: [], artifacts: [], agent_id: "", fail_fast: null },
      { timeout_seconds: "60", min_finished: "1", agent_id: null },
      // Earlier releases check these against the schema before the plugin can tidy them.
      ...(since(release, "2026.9") ? [{ session_keys: null, artifacts: "", timeout_seconds: "" }] : []),
    ];
    for (const filling of fillings) {
      const child = await controller.spawn();
      const args = { ...filling, session_key: child.key };
      const report = await controller.callWhile("sessions_wait", args, () => child.say("Understood."));
      assertHas(report, { outcome: "ok", result: "Understood." });
    }
  });

  scenario("learns that a child failed, and why", async (gateway) => {
    const controller = gateway.session();
    const child = await controller.spawn();
    const report = await controller.callWhile("sessions_wait", { session_key: child.key }, () => {
      child.always({ status: 400, error: "The scripted provider refuses." });
    });
    assertHas(report, { status: "closed", outcome: "failed", result: null, error: /scripted provider refuses/ });
  });

  scenario("collects eight children with no arguments, and then only a ninth", async (gateway, { wait }) => {
    const controller = gateway.session();
    const children = [];
    for (let pair = 0; pair < 4; pair++) children.push(await controller.spawn(), await controller.spawnAcp());
    const group = await controller.callWhile("sessions_wait", {}, () => Promise.all(children.map((child, n) => child.say(`Part ${n}.`))));
    assertHas(group, { status: "closed", pending: [] });
    assert.equal(group.sessions.length, 8);
    for (const [n, child] of children.entries()) {
      assertHas(byKey(group.sessions)[child.key], { outcome: "ok", result: `Part ${n}.` });
    }

    const ninth = await controller.spawn();
    await controller.say("Eight are in.");
    await controller.turn;
    await ninth.say("Part 8.");
    await wait(ninth.key);
    controller.tell("Is anything left?");
    const { sessions } = await controller.call("sessions_wait", {});
    assert.deepEqual(sessions.map((report) => [report.session_key, report.result]), [[ninth.key, "Part 8."]]);
    assertHas(await controller.call("sessions_wait", {}), { status: "closed", sessions: [], hint: /./ });
  });

  scenario("chooses how many of three children to wait for", async (gateway) => {
    const controller = gateway.session();
    const [good, bad, slow] = [await controller.spawn(), await controller.spawnAcp(), await controller.spawn()];
    const session_keys = [good.key, bad.key, slow.key];
    const outcomes = ({ sessions }) => sessions.map((report) => report.outcome);

    const first = await controller.callWhile("sessions_wait", { session_keys, min_finished: 1 }, () => good.say("Done."));
    assertHas(first, { status: "closed", pending: [bad.key, slow.key] });

    const tripped = await controller.callWhile("sessions_wait", { session_keys, fail_fast: true }, () => bad.always({ error: "Broken." }));
    assertHas(tripped, { status: "closed", pending: [slow.key] });
    assert.deepEqual(outcomes(tripped), ["ok", "failed", undefined]);

    const two = await controller.call("sessions_wait", { session_keys, min_finished: 2 });
    assertHas(two, { status: "closed", pending: [slow.key] });

    const all = await controller.call("sessions_wait", { session_keys, timeout_seconds: 1 });
    assertHas(all, { status: "timeout", pending: [slow.key] });
    assertHas(all.sessions[0], { result: "Done." });

    const listed = await controller.call("sessions_check", {});
    assert.deepEqual(listed.sessions.map((report) => report.session_key).toSorted(), session_keys.toSorted());
    assert.ok(listed.sessions.every((report) => !report.result));
  });

  scenario("reads a 200 KB answer page by page", async (gateway) => {
    const controller = gateway.session();
    const child = await controller.spawn();
    const report = await controller.callWhile("sessions_wait", { session_key: child.key }, () => child.say(LONG_ANSWER));
    assertHas(report, { outcome: "ok", result_chars: [...LONG_ANSWER].length });
    const pages = await readPages(controller, report);
    assert.ok(pages.join("") === LONG_ANSWER, `${pages.length} pages should join to the answer`);
  });

  scenario("reads on in a follow-up's answer after the child has had another turn", async (gateway, { wait }) => {
    const controller = gateway.session();
    const child = await controller.spawn();
    await child.say("First.");
    await wait(child.key);
    const [followUp, later] = ["a ", "b "].map((word) => word.repeat(10_000).trim());
    async function haveTurn(answer) {
      await gateway.rpc("agent", { sessionKey: child.key, message: "Again.", idempotencyKey: randomUUID() });
      await child.say(answer);
      await wait(child.key);
    }
    await haveTurn(followUp);
    const page = await controller.call("sessions_wait", { sessionKey: child.key });
    await haveTurn(later);
    assertHas({ text: (await readPages(controller, page)).join("") }, { text: followUp });
  });

  scenario("tells a child that wrote its report from one that only said so", async (gateway) => {
    const controller = gateway.session();
    const artifacts = ["reports/*.md"];

    const writer = await controller.spawn();
    const written = await controller.callWhile("sessions_wait", { session_key: writer.key, artifacts }, async () => {
      await writer.call("write", { path: "reports/audit.md", content: "All clear.\n" });
      await writer.say("I wrote the report.");
    });
    assert.equal(written.artifacts.length, 1);
    assertHas(written.artifacts[0], { path: /reports\/audit\.md$/, bytes: 11 });
    assert.deepEqual(written.missing_artifacts ?? [], []);

    // The first child's report is still in the workspace, and must not count for the second.
    const talker = await controller.spawn();
    const promised = await controller.callWhile("sessions_wait", { session_key: talker.key, artifacts }, () => talker.say("I will write it."));
    assertHas(promised, { status: "closed", outcome: "ok", missing_artifacts: artifacts });
  });
});
