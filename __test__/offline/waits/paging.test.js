import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFields, check, scratch, wait } from "../../support/harness.js";
import { LAYOUTS } from "../../support/state.js";

test("a page is counted in code points, and says where the next one starts", async (t) => {
  const state = scratch(t);
  const child = state.spawn().finish("a🙂é漢🙂z");
  const page = (resultOffset) => check(state, child, { resultOffset, maxResultChars: 4 });
  assertFields(await page(0), { result: "a🙂é漢", result_chars: 6, next_offset: 4, result_partial: undefined });
  const last = await page(4);
  assertFields(last, { result: "🙂z", result_chars: 6 });
  assert.equal(last.next_offset ?? null, null);
});

test("a result that fits is no page", async (t) => {
  const state = scratch(t);
  const child = state.spawn().finish("Built.");
  assertFields(await wait(state, child, { maxResultChars: 6 }), {
    result: "Built.",
    result_chars: undefined,
    next_offset: undefined,
  });
});

test("an offset alone gives all the rest", async (t) => {
  const state = scratch(t);
  const child = state.spawn().finish(`skip${"x".repeat(100_000)}`);
  assertFields(await check(state, child, { resultOffset: 4 }), { result: "x".repeat(100_000), result_chars: 100_004 });
});

test("an offset past the end is refused with the result's length", async (t) => {
  const state = scratch(t);
  const child = state.spawn().finish("Built.");
  await assert.rejects(check(state, child, { resultOffset: 99 }), { code: "INVALID_ARGUMENT", message: /99.* 6 / });
});

test("the hint pages by run id, so that a newer run can't splice in", async (t) => {
  const state = scratch(t);
  const child = state.ago(60, () => state.spawn().finish("first answer"));
  const first = await check(state, child, { maxResultChars: 6 });
  assert.ok(first.hint.includes(child.runId), first.hint);
  child.followUp().finish("SECOND ANSWER");
  const rest = await check(state, first.run_id, { resultOffset: first.next_offset });
  assert.equal(first.result + rest.result, "first answer");
});

for (const layout of LAYOUTS) {
  test(`${layout}: the hint pages an ordinary session's turn, whatever follows it`, async (t) => {
    const state = scratch(t, layout);
    const session = state.session().finish("Earlier.").start().useTool().finish("aaaaaaaa");
    const { hint } = await check(state, session, { maxResultChars: 4 });
    const rest = () => check(state, hint.match(/"(.*)"/)[1], { resultOffset: 4 });
    for (const step of [() => {}, () => session.start(), () => session.finish("bbbbbbbb")]) {
      step();
      assertFields(await rest(), { result: "aaaa" });
    }
  });
}
