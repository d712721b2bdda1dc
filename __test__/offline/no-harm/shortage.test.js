// A moment without a free descriptor passes, and leaves nothing behind. These need Linux's prlimit.
import { describe, test } from "node:test";
import { assertFields, ok, scratch, until, woken } from "../../support/harness.js";
import { HAS_PROC, runScript, startScript } from "../../support/processes.js";
import { LAYOUTS } from "../../support/state.js";

const through = ["prlimit", "--nofile=128"];
const DESCRIPTORS = `
  const { openSync, closeSync } = await import("node:fs");
  const held = [];
  const exhaust = () => { try { for (;;) held.push(openSync("/dev/null")); } catch {} };
  const free = () => held.splice(0).forEach((descriptor) => closeSync(descriptor));
  print(await api.checkSession("agent:main:nobody", { stateDir: "/no/such/folder" }).catch((error) => error));`;

for (const layout of HAS_PROC ? [LAYOUTS[0], LAYOUTS.at(-1)] : []) {
  describe(`${layout}, with no free descriptor`, { concurrency: true }, () => {
    test("a check says so, a wait sits it out, and the next check works", async (t) => {
      const state = scratch(t, layout);
      const source = `${DESCRIPTORS}
        exhaust();
        const waited = api.waitSession(input.key, input.options).catch((error) => error);
        await api.checkSession(input.key, { stateDir: input.options.stateDir }).then(print, print);
        free();
        print(await waited);
        print(await api.checkSession(input.key, { stateDir: input.options.stateDir }));`;
      const input = { key: state.spawn().finish("Built.").key, options: state.options };
      const [, during, waited, after] = await runScript(source, input, { through });
      assertFields(during, { code: "STATE_UNREADABLE", message: /out of threads, file descriptors or memory/ });
      for (const report of [waited, after]) assertFields(report, ok("Built."));
    });

    test("a wait that is under way hears of an end that came meanwhile", async (t) => {
      const state = scratch(t, layout);
      const child = state.spawn();
      const source = `${DESCRIPTORS}
        process.stdin.once("data", free);
        let isExhausted = false;
        function onProgress() {
          if (isExhausted) return;
          isExhausted = true;
          exhaust();
          print("exhausted");
        }
        print(await api.waitSession(input.key, { ...input.options, onProgress }));`;
      const script = startScript(source, { key: child.key, options: state.options }, { through });
      t.after(() => script.child.kill("SIGKILL"));
      await until("it has none left", () => script.printed().includes("exhausted"));
      child.finish("Built.");
      script.child.stdin.end("free");
      await woken(script.done);
      assertFields(script.printed().at(-1), ok("Built."));
    });
  });
}
