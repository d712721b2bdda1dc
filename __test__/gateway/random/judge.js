// Holds one story's reports against the truth, and keeps a log of the story for when they differ.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { checkSession, waitSession } from "../../../index.js";

/** How long a wait may outlast the host's own word on a run. It is well over the longest hold. */
const HANG_SECONDS = 60;
const LASTING_FIELDS = ["status", "outcome", "session_key", "run_id", "result", "silent", "structured"];

const fits = (report, expected) => Object.entries(expected).every(([field, value]) => isDeepStrictEqual(report[field], value));
const lasting = (report) => Object.fromEntries(LASTING_FIELDS.map((field) => [field, report[field]]));
const clock = () => new Date().toISOString().slice(11, 23);
const asReport = (error) => ({ status: "error", code: error.code, error: error.message });

/**
 * A run, to the judge, is `{ name, key, truths }`. `truths` is empty while the run must not be closed, and from the
 * moment that the script lets it end, lists the reports that are right.
 */
export class Judge {
  log = [];
  /** Each is `{ what, target, expected, actual }`. */
  faults = [];
  reportCount = 0;
  /** Called at each fault, while the state is still as the report saw it. */
  onFault;
  #stateDir;
  #waits = new Set();
  /** By run id, the run that a report showed it for. */
  #shown = new Map();
  #abandoned = new AbortController();

  constructor(stateDir) {
    this.#stateDir = stateDir;
  }

  note(text) {
    this.log.push(`${clock()} ${text}`);
  }

  fault(what, target, expected, actual) {
    if (this.#abandoned.signal.aborted) return;
    this.faults.push({ what: `${clock()} ${what}`, target, expected, actual });
    this.onFault?.();
  }

  /** Begins a wait that is to end with `run`. One that `follows` the session moves on to a run that is queued behind. */
  wait(run, how, target, { follows, ...options } = {}) {
    // With no safety re-read to speak of, a missed file event shows as a hang.
    const limits = { timeoutSeconds: 3600, pollInterval: 3600, signal: this.#abandoned.signal };
    const wait = { run, how, target, follows };
    this.#waits.add(wait);
    wait.ended = waitSession(target, { stateDir: this.#stateDir, ...limits, ...options }).catch(asReport).then((report) => {
      if (this.#waits.delete(wait)) this.#judgeEnd(wait.run, `the wait by ${how}`, target, report);
    });
  }

  queuedBehind(run, next) {
    for (const wait of this.#waits) if (wait.run === run && wait.follows) wait.run = next;
  }

  #judgeEnd(run, what, target, report) {
    this.reportCount++;
    const truths = run.truths.map((truth) => ({ status: "closed", ...truth }));
    if (truths.length === 0) return this.fault(`${what} on ${run.name} ended early`, target, "no end yet", report);
    // The runs of a cron job have keys below the job's.
    const isRight = report.session_key?.startsWith(run.key) && truths.some((truth) => fits(report, truth));
    if (!isRight) return this.fault(`${what} on ${run.name} is wrong`, target, truths, report);
    run.report ??= report;
    this.#show(run, report);
  }

  #show(run, report) {
    if (!report.run_id) return;
    const first = this.#shown.get(report.run_id);
    if (first && first.run !== run) this.fault(`${run.name} has the id of ${first.run.name}`, report.run_id, "an id of its own", report);
    else if (first?.report.status !== "closed") this.#shown.set(report.run_id, { run, report });
  }

  check(target) {
    this.reportCount++;
    return checkSession(target, { stateDir: this.#stateDir }).catch(asReport);
  }

  /** Checks a run whose model is being asked, and waits on the run id that the check shows. */
  async checkRunning(run) {
    const report = await this.check(run.key);
    if (report.status !== "running") return this.fault(`${run.name} is at work`, run.key, { status: "running" }, report);
    if (!report.run_id) return;
    this.#show(run, report);
    this.wait(run, "the id shown mid-run", report.run_id);
  }

  /** Checks until the report has `expected`, for a state that reaches the disk a moment after the model has seen it. */
  async expectSoon(run, expected, isAboutRun = () => true) {
    let report;
    for (let second = 0; second < HANG_SECONDS; second++) {
      if (fits((report = await this.check(run.key)), expected) && isAboutRun(report)) return;
      await sleep(1000);
    }
    this.fault(`${run.name} does not show as it should`, run.key, expected, report);
  }

  /** Once `run` is over, its waits must end. */
  async collect(run) {
    const waits = () => [...this.#waits].filter((wait) => wait.run === run);
    await Promise.race([Promise.all(waits().map(({ ended }) => ended)), sleep(HANG_SECONDS * 1000, null, { ref: false })]);
    for (const wait of waits()) {
      this.#waits.delete(wait);
      this.fault(`the wait by ${wait.how} on ${run.name} hangs`, wait.target, run.truths, await this.check(wait.target));
    }
  }

  /** Every run id that was shown must still give its run, and the same report. */
  async recheck(when) {
    for (const [id, { run, report: then }] of this.#shown) {
      if (this.#abandoned.signal.aborted) return;
      const now = await waitSession(id, { stateDir: this.#stateDir, timeoutSeconds: HANG_SECONDS }).catch(asReport);
      // The host may yet record its own end for a run that a restart cut off.
      const expected = then.status === "closed" && !run.wasCut && !run.remark ? [lasting(then)] : run.truths;
      this.reportCount++;
      if (expected.some((truth) => fits(now, truth))) continue;
      this.fault(`the id of ${run.name} gives another report ${when}`, id, expected, now);
      this.#shown.delete(id);
    }
  }

  /** Ends the waits that are left, and judges no more. */
  abandon() {
    this.#abandoned.abort();
  }
}
