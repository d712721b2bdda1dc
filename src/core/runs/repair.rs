//! Corrects the outcomes that some releases record wrongly for good, where the transcript or another row is right.

use super::{NextTurn, Run, aborts};
use crate::facts::{End, Facts, Message, Outcome, Stage, Status, Stop, TaskKind};

pub fn correct_outcome(run: &mut Run, facts: &Facts) {
    let last = run.last_message().cloned();
    // 2026.5 can mark a run to be woken just as it ends. Once the session has gone on, no wake will come.
    if facts.awaits_no_one && run.next_turn == Some(NextTurn::Written) && !run.ends_in_yield() {
        run.registry.iter_mut().filter(|row| row.stage == Stage::Paused).for_each(|row| row.stage = Stage::Active);
    }
    let was_aborted = run.lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.aborted);
    let cancel = run.tasks.iter().filter_map(|task| task.end.clone()).find(|end| end.outcome == Outcome::Cancelled);
    let was_killed = cancel.is_some() || run.registry.as_ref().is_some_and(|row| row.has_ended_twice);
    let cancelled_at = cancel.as_ref().and_then(|cancel| cancel.at);
    // A program that the host fails to stop can still answer, when the run is already over.
    let is_in_time = |last: &&Message| cancelled_at.is_none() || last.at <= cancelled_at;
    let has_answered = last.as_ref().filter(is_in_time).and_then(Message::final_text).is_some();
    match last.as_ref().and_then(Message::stop) {
        // A reset cancels every row that is still open, and a failure takes a moment to reach its row.
        Some(Stop::Failure(error)) if run.was_reset() && last.as_ref().is_some_and(|last| last.at < cancelled_at) => {
            rewrite(run, &[Outcome::Cancelled], Outcome::Failed, error.as_ref());
        }
        // Up to 2026.7 a stop can be recorded as a timeout.
        _ if aborts::was_stopped(run) && !has_answered && !was_killed => {
            rewrite(run, &[Outcome::Ok, Outcome::TimedOut], Outcome::Cancelled, None);
        }
        // Up to 2026.7 a kill is rewritten to a success, a timeout or an error in some of the records.
        _ if was_killed && !has_answered && !run.ends_in_yield() && !facts.key.is_acp() => {
            let error = cancel.and_then(|cancel| cancel.error);
            rewrite(run, &[Outcome::Ok, Outcome::TimedOut, Outcome::Failed], Outcome::Cancelled, error.as_ref());
        }
        // Up to 2026.8 a kill or a provider's error can be recorded as a success. The last message says which.
        Some(Stop::Aborted(_) | Stop::Error(_) | Stop::Failure(_)) => {
            rewrite(run, &[Outcome::Ok], Outcome::Unknown, None);
        }
        // On 2026.5 a task's row stays failed although the fallback model has answered.
        Some(Stop::Done) if !facts.key.is_acp() => {
            let is_outdated =
                |end: &mut End| end.outcome == Outcome::Failed && last.as_ref().is_some_and(|last| last.at > end.at);
            run.tasks.retain_mut(|task| task.kind == TaskKind::Cron || !task.end.as_mut().is_some_and(is_outdated));
        }
        _ if was_aborted && !has_answered && !run.ends_in_yield() => {
            rewrite(run, &[Outcome::Ok], Outcome::Cancelled, None)
        }
        _ => {}
    }
    // Up to 2026.7, whose entries name no run, the host can take a child's timeout for a crash.
    run.may_be_revived =
        was_aborted && run.registry.is_some() && run.lifecycle.as_ref().is_some_and(|one| one.run_id.is_none());
}

fn rewrite(run: &mut Run, wrong: &[Outcome], right: Outcome, error: Option<&String>) {
    let of_tasks = run.tasks.iter_mut().filter(|task| task.kind != TaskKind::Cron).filter_map(|task| task.end.as_mut());
    for end in run.registry.iter_mut().filter_map(|row| row.end.as_mut()).chain(of_tasks) {
        if wrong.contains(&end.outcome) {
            (end.outcome, end.error) = (right, error.cloned());
        }
    }
    if let Some(lifecycle) = &mut run.lifecycle
        && matches!(lifecycle.status, Status::Ended(outcome) if wrong.contains(&outcome))
    {
        (lifecycle.status, lifecycle.error) = (Status::Ended(right), error.cloned());
    }
}
