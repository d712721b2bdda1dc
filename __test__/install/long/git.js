// `npm install` from a git URL, which compiles everything and so takes minutes.
import { test } from "node:test";
import { NEWEST, startGateway } from "../../gateway/rig/index.js";
import { assertWaitsFrom, newProject, newRepository } from "../support.js";

test("an install from git builds by itself", async (t) => {
  const project = await newProject(`git+${(await newRepository()).url}`);
  const gateway = await startGateway(NEWEST, { plugin: false });
  t.after(() => gateway.close());
  await assertWaitsFrom(project, process.execPath, gateway);
});
