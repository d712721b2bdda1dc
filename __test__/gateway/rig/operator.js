// An operator's WebSocket connection, for what the gateway doesn't offer over HTTP.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createRequire } from "node:module";

/** Gives `{ request(method, params), close() }`. */
export async function connectOperator({ host, port, token }) {
  // Node 20 has no WebSocket client, so borrow the host's.
  const WebSocket = createRequire(host.entry)("ws");
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  const frames = new EventEmitter();
  const closed = new AbortController();
  socket.on("message", (data) => {
    const frame = JSON.parse(data);
    frames.emit(frame.id ?? frame.type, frame);
  });
  socket.on("error", (error) => closed.abort(error));
  socket.on("close", (code, reason) => closed.abort(new Error(`The gateway hung up: ${code} ${reason}`)));

  async function request(method, params) {
    const id = randomUUID();
    socket.send(JSON.stringify({ type: "req", id, method, params }));
    const [{ ok, payload, error }] = await once(frames, id, { signal: closed.signal });
    if (!ok) throw new Error(`${method} failed: ${JSON.stringify(error)}`);
    return payload;
  }

  // The gateway speaks first, with a challenge that a local client with the token needn't sign.
  await once(frames, "event", { signal: closed.signal });
  await request("connect", {
    minProtocol: 3,
    maxProtocol: 4,
    client: { id: "gateway-client", mode: "backend", version: "0.0.0", platform: process.platform },
    role: "operator",
    scopes: ["operator.admin", "operator.read", "operator.write"],
    auth: { token },
  });
  return { request, close: () => socket.terminate() };
}
