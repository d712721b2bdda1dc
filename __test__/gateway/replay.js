// When a failed scenario may be played again: only if the host, and not the product, spoiled it.

/** How a busy gateway drops a turn, with or without the plugin: 2026.5 by the first two, and later ones by the others. */
const HOST_FAULTS = /file lock stale|EmbeddedAttemptSessionTakeoverError|ACP meta(data is missing| \.\.\.)|transcript changed while preparing rewrite|owns state-lifecycle|codex app-server request timed out/;

/** The first such fault that `log` has about one of `sessions`. */
export const hostFault = (log, sessions) => linesAbout(log, sessions).join("\n").match(HOST_FAULTS)?.[0];

/** The lines of `log` that have the key of one of `sessions`. */
export function linesAbout(log, sessions) {
  // The log masks the rest of a key from where it looks like a secret.
  const names = (line, key) => line.includes(key) || key.startsWith(line.match(/session:(\S+)\*\*\*/)?.[1] ?? line);
  return log.split("\n").filter((line) => line && sessions.some(({ key }) => key && names(line, key)));
}

/**
 * Whether a dropped turn can be the cause of `error`. It stalls a script, or leaves a run unfinished, failed or cut off.
 * Any other `closed` is the product's own mistake, and so is a failed assertion that shows no report.
 */
export function faultExplains(error) {
  if (error.code !== "ERR_ASSERTION") return true;
  if (!error.report) return false;
  const reports = error.report.sessions ?? [error.report];
  const closed = reports.filter(({ status }) => status === "closed");
  return closed.length === 0 || closed.some(({ outcome, error: cause }) => outcome === "failed" || /cut off before it answered/.test(cause));
}
