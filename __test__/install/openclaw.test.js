// Every way into OpenClaw but the plain tarball, which the gateway tests use.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { platform } from "../../js/native.js";
import { releases, runOk } from "../gateway/rig/index.js";
import { assertWaits, doctor, installFromCheckout, newGateway, withOpenClaw } from "./host.js";
import { newRepository, ROOT } from "./support.js";

for (const release of releases()) {
  describe(`On OpenClaw ${release}, the plugin`, () => {
    test("installs with plugin:install, also after an uninstall", async (t) => {
      const gateway = await newGateway(t, release);
      await installFromCheckout(gateway);
      await gateway.cliOk("plugins", "uninstall", "sessions-wait", "--force");
      assert.ok((await doctor(gateway)).findings.some(({ code }) => code === "not_installed"));
      assert.match(await installFromCheckout(gateway), /has loaded sessions_wait and sessions_check.*No problems found/s);
      await assertWaits(gateway);
    });

    test("installs from the built directory, without its build's leftovers", async (t) => {
      const gateway = await newGateway(t, release);
      await gateway.installPlugin(ROOT);
      const megabytes = Number.parseInt(await runOk("du", ["-sm", await assertWaits(gateway)]));
      assert.ok(megabytes < 300, `${megabytes} MB were copied`);
    });

    test("installs from a prebuilt git tag, which leaves main alone", async (t) => {
      const { folder, git, url } = await newRepository();
      cpSync(join(ROOT, "native"), join(folder, "native"), { recursive: true });
      await runOk(process.execPath, ["scripts/release-git.mjs"], { cwd: folder });
      assert.equal(await git("status", "--porcelain"), "");
      assert.equal(await git("log", "--format=%s", "main"), "Source\n");

      const gateway = await newGateway(t, release);
      await gateway.installPlugin(`git:${url}@prebuilt-${platform()}`);
      await assertWaits(gateway);
    });

    test("loads from git without its binary, and its tools say what to do", async (t) => {
      const gateway = await newGateway(t, release);
      await gateway.installPlugin(`git:${(await newRepository()).url}`);
      await gateway.start();
      const reply = JSON.stringify(await gateway.session().call("sessions_wait", {}));
      assert.match(reply, new RegExp(`${platform()}.*npm run plugin:install`));
      assert.deepEqual((await doctor(gateway)).findings.map(({ code }) => code), ["binary_missing"]);
    });

    test("passes plugin:validate, and plugin:build changes nothing", async (t) => {
      const { folder } = await newRepository();
      const options = { cwd: folder, env: withOpenClaw(await newGateway(t, release)) };
      await runOk("npm", ["run", "plugin:validate"], options);
      await runOk("npm", ["run", "plugin:build"], options);
      for (const name of ["openclaw.plugin.json", "package.json"]) {
        const [built, committed] = [folder, ROOT].map((root) => JSON.parse(readFileSync(join(root, name), "utf8")));
        assert.deepEqual(built, committed);
      }
    });
  });
}
