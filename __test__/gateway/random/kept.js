// Stories in which a seed has found a wrong report. They are kept as data, so that they outlive changes to the plan.
import { since } from "../rig/index.js";

const run = (start, ending, more) => ({ start, ending, delay: 300, narrations: 1, text: "short", ...more });
const queued = { queued: true };

const STORIES = [
  // The registry row stays paused, and the reset ends it as killed.
  { from: "2026.9", kind: "child", runs: [run("spawn", "fail", { detour: "ask", resetAfter: true }), run("chat", "answer")] },
  // A reset ends a run that had yielded, so the next message does not resume it.
  { from: "2026.9", kind: "child", announces: true, runs: [run("spawn", "reset", { detour: "yield" }), run("send", "answer")] },
  // A restart ends the row that the reset left open, and notes that after the session's latest run.
  { from: "2026.9", kind: "child", announces: true, runs: [run("spawn", "reset", { detour: "yield" }), run("send", "answer"), run("chat", "answer")] },
  // The reset leaves the row marked as interrupted, and the end of the transcript does not show the reset.
  { kind: "child", announces: true, runs: [run("spawn", "reset", { resetAfter: true }), run("chat", "answer")] },
  // 2026.9 takes the stopped prompt off the conversation.
  { kind: "chat", runs: [run("chat", "answer"), run("chat", "cancel", { narrations: 0 }), run("http", "answer")] },
  // With a message queued behind it, 2026.9 fails to write a turn's error into the transcript.
  { from: "2026.9", kind: "chat", runs: [run("chat", "fail"), run("send", "answer", queued)] },
  // 2026.5 leaves the entry running.
  { kind: "chat", runs: [run("chat", "fail")] },
  // The abort of the second run is written into the first one's row.
  { kind: "child", announces: true, runs: [run("spawn", "fail"), run("send", "cancel", queued)] },
  // 2026.5 records the first failure while the second run is at work.
  { kind: "child", runs: [run("spawn", "fail"), run("send", "fail", queued)] },
  // 2026.5 calls the abort a timeout.
  { kind: "child", runs: [run("spawn", "answer"), run("send", "cancel")] },
  // The registry has only the run before the one that is reset.
  { kind: "child", runs: [run("spawn", "answer"), run("send", "answer"), run("chat", "reset")] },
  // The session is made and reset while a wait with `after` is looking for it.
  { kind: "chat", runs: [run("chat", "reset")] },
  // 2026.5 records the abort once more after the reset.
  { kind: "child", runs: [run("spawn", "answer"), run("chat", "reset"), run("send", "answer")] },
  // 2026.5 has no transcript yet in which to note the stop.
  { kind: "child", runs: [run("spawn", "answer", { resetAfter: true }), run("chat", "cancel", { narrations: 0 })] },
];

export function keptStories(release) {
  const playable = STORIES.filter(({ from }) => !from || since(release, from));
  return playable.map((story, index) => ({ ...story, number: 1001 + index }));
}
