// For tests of watches and trees.
import { randomUUID } from "node:crypto";
import { watchSessions } from "../../index.js";
import { until } from "./harness.js";
import { fromTool } from "./session.js";

/** The turn in which the host tells `parent` of its child's end. From 2026.9 it has no prompt. The test ends that turn. */
export function announce(parent, child) {
  parent.newRun(`announce:v1:${child.key}:${randomUUID()}`);
  parent.writeSessionStart();
  if (!parent.state.since("2026.9.6")) parent.writePrompt("Your child is done.", fromTool("subagent_announce", child.key));
  return parent;
}

export const brief = (report) =>
  [report.label ?? report.session_key, report.outcome ?? report.needs ?? report.phase ?? report.status, report.result].filter(Boolean).join(" ");

/** Reads a watch until the test `t` ends. `told` grows, and `sees(count)` resolves with it once it is that long. */
export function watching(t, state, targets, options) {
  const [reports, atWork] = [[], new Set()];
  const onProgress = (report) => atWork.add(report.session_key);
  const watch = watchSessions(targets, { ...state.options, onProgress, ...options });
  t.after(() => watch.return());
  const done = (async () => {
    for await (const report of watch) reports.push(report);
    return reports.map(brief);
  })();
  return {
    reports,
    done,
    follows: (...sessions) => until("it follows them", () => sessions.every(({ key }) => atWork.has(key))),
    async sees(count) {
      await until(`it has told ${count} things`, () => reports.length >= count).catch(() => {});
      return reports.map(brief);
    },
  };
}
