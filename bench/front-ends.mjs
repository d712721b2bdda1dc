// The four ways to make a call. Each gives `{ wait(key), close() }` for a state folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { toolsFor } from "../__test__/support/host.js";
import { waitSession } from "../index.js";
import { EXECUTABLE } from "./measure.mjs";

/** Longer than any wake, and shorter than the poll: a wake that was left to the poll shows as this. */
const TIMEOUT_SECONDS = 4;

export const FRONT_ENDS = {
  tool(dir) {
    const tools = toolsFor({ dir });
    return { wait: (key) => tools.wait({ session_key: key, timeout_seconds: TIMEOUT_SECONDS }), close() {} };
  },
  library: (dir) => ({ wait: (key) => waitSession(key, { stateDir: dir, timeoutSeconds: TIMEOUT_SECONDS }), close() {} }),
  CLI: (dir) => ({
    async wait(key) {
      const child = spawn(EXECUTABLE, ["wait", key, "--json", "--timeout", TIMEOUT_SECONDS, "--state-dir", dir]);
      return JSON.parse(await once(child.stdout, "data"));
    },
    close() {},
  }),
  async MCP(dir) {
    const { connect } = await import("../__test__/support/mcp.js");
    const server = await connect({ after() {} }, { dir });
    return { wait: (key) => server.wait({ session_key: key, timeout_seconds: TIMEOUT_SECONDS }), close: () => server.client.close() };
  },
};
