import assert from "node:assert/strict";
import { test } from "node:test";
import { faultExplains, hostFault } from "./replay.js";
import { assertHas } from "./scenarios.js";

const log = [
  "lane task error: lane=session:agent:main:subagent:one error=EmbeddedAttemptSessionTakeoverError",
  "lane task error: lane=session:agent:main:subagent:83*** error=file lock stale",
  "run ended for agent:main:subagent:two",
].join("\n");

function failureOf(assertion) {
  try {
    assertion();
  } catch (error) {
    return error;
  }
  throw new Error("The assertion held.");
}

test("only a fault in a scenario's own session counts", () => {
  assert.equal(hostFault(log, [{ key: "agent:main:subagent:one" }]), "EmbeddedAttemptSessionTakeoverError");
  assert.equal(hostFault(log, [{ key: "agent:main:subagent:83fc-e0687ad0de4e" }]), "file lock stale");
  assert.equal(hostFault(log, [{ key: "agent:main:subagent:two" }, { key: undefined }]), undefined);
});

test("a host's fault excuses a stall or a failure, and never a wrong closed", () => {
  const excused = (report) => faultExplains(failureOf(() => assertHas(report, { result: "Built." })));
  assert.ok(faultExplains(new Error("No model request came")));
  assert.ok(excused({ status: "timeout" }));
  assert.ok(excused({ status: "closed", outcome: "failed" }));
  assert.ok(!excused({ status: "closed", outcome: "ok", result: "Stale." }));
  assert.ok(!excused({ status: "closed", outcome: "lost" }));
  assert.ok(!excused({ status: "timeout", sessions: [{ status: "closed", outcome: "ok" }, { status: "timeout" }] }));
  assert.ok(!faultExplains(failureOf(() => assert.equal("Stale.", "Built."))));
});
