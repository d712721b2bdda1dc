// Telegram's Bot API on loopback, with one person in it, for OpenClaw's real Telegram channel to talk to.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const BOT = { id: 1, is_bot: true, first_name: "Bot", username: "rig_bot" };
const PERSON = { id: 2, is_bot: false, first_name: "User" };
const CHAT = { id: PERSON.id, type: "private" };

/** Gives the channel's `config`, `write(text)` for the person, and `shown`: each text that the bot has sent or edited in. */
export async function startTelegram() {
  const [updates, shown, written] = [[], [], new EventEmitter()];
  let messageCount = 0;
  const message = (from, body) => ({ message_id: ++messageCount, date: Math.floor(Date.now() / 1000), chat: CHAT, from, text: body });

  async function answer(method, { offset = 0, timeout = 0, text: body }) {
    if (method === "getMe") return BOT;
    if (method === "getUpdates") {
      const unread = () => updates.filter(({ update_id }) => update_id >= offset);
      if (unread().length === 0) await Promise.race([once(written, "update"), sleep(timeout * 1000, null, { ref: false })]);
      return unread();
    }
    if (!body) return true;
    shown.push(body);
    return message(BOT, body);
  }

  const server = createServer(async (request, response) => {
    const result = await answer(request.url.split("/").at(-1), JSON.parse((await text(request)) || "{}"));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ ok: true, result }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");

  const apiRoot = `http://127.0.0.1:${server.address().port}`;
  return {
    config: { enabled: true, botToken: "1:dummy", apiRoot, dmPolicy: "allowlist", allowFrom: [String(PERSON.id)] },
    shown,
    write(body) {
      updates.push({ update_id: updates.length + 1, message: message(PERSON, body) });
      written.emit("update");
    },
  };
}
