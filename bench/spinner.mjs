// The floor for a wake on SQLite: spins on a child's registry row, and says when it saw the end.
import Sqlite from "libsql";
import { now } from "./measure.mjs";

const query = new Sqlite(process.argv[2]).prepare("SELECT payload_json FROM subagent_runs WHERE child_session_key = ?");

process.on("message", (key) => {
  while (!query.get(key).payload_json.includes('"endedAt"'));
  process.send(now());
});
