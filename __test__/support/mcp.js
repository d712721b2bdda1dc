import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { EXECUTABLE } from "./processes.js";

/** The official client, connected to `sessions-wait mcp` until the test `t` ends. `wait` and `check` give the report. */
export async function connect(t, state, ...flags) {
  const client = new Client({ name: "test", version: "1.0.0" });
  const transport = new StdioClientTransport({
    command: EXECUTABLE,
    args: ["mcp", "--state-dir", state.dir, ...flags],
    env: process.env,
  });
  await client.connect(transport);
  t.after(() => client.close());
  const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);
  const reportOf = (name) => async (args, options) => {
    const { isError, content } = await call(name, args, options);
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  };
  return { client, pid: transport.pid, call, wait: reportOf("sessions_wait"), check: reportOf("sessions_check") };
}
