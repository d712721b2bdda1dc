//! Voids what some releases record wrongly for good, where the transcript or another row is right.

use super::Run;
use crate::facts::{Body, End, Facts, Lifecycle, Message, Origin, Outcome, Status, Stop, TaskKind};
use crate::time::Time;

pub fn mend(run: &mut Run, next_began_at: Option<Time>, facts: &Facts) {
    drop_later_runs_end(run, next_began_at, facts);
    drop_earlier_runs_end(run);
    drop_ends_after_reset(run);
    let last = run.last_message().cloned();
    let has_answered = last.as_ref().and_then(Message::final_text).is_some();
    // When a restart ends an earlier run's row as failed, it writes that into the entry too, under the latest run's id.
    if has_answered && run.registry.is_none() {
        let ends_a_row = |at| facts.registry.iter().any(|row| row.end.as_ref().is_some_and(|end| end.at == at));
        run.lifecycle.take_if(|one| one.status == Status::Ended(Outcome::Failed) && ends_a_row(one.ended_at));
    }
    let was_aborted = run.lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.aborted);
    let cancel = run.tasks.iter().filter_map(|task| task.end.clone()).find(|end| end.outcome == Outcome::Cancelled);
    let was_killed = cancel.is_some() || run.registry.as_ref().is_some_and(|row| row.has_ended_twice);
    let cancelled_at = cancel.as_ref().and_then(|cancel| cancel.at);
    match last.as_ref().and_then(Message::stop) {
        // A reset cancels every row that is still open, and a failure takes a moment to reach its row.
        Some(Stop::Failure(error)) if run.was_reset() && last.as_ref().is_some_and(|last| last.at < cancelled_at) => {
            rewrite(run, &[Outcome::Cancelled], Outcome::Failed, error.as_ref());
        }
        // 2026.5 records a stop as a timeout.
        _ if run.was_stopped && !has_answered && !was_killed => {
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

/// On 2026.7 and 2026.8 the spawn's task row takes on the end and the text of each later run of its session.
/// On 2026.7 so can its registry row, if a message was queued behind it.
fn drop_later_runs_end(run: &mut Run, next_began_at: Option<Time>, facts: &Facts) {
    let own = run.task(TaskKind::Turn).and_then(|task| task.end.clone()).filter(|end| end.at <= next_began_at);
    if let (Some(end), Some(own)) = (run.registry.as_mut().and_then(|row| row.end.as_mut()), own)
        && next_began_at.is_some_and(|began| end.at > Some(began))
    {
        *end = own;
    }
    let follow_ups = || facts.registry.iter().filter(|row| row.origin == Origin::FollowUp);
    run.tasks.retain(|task| {
        task.kind != TaskKind::Subagent || !follow_ups().any(|row| row.spawn_id.as_ref() == Some(&task.run_id))
    });
}

/// A reset can leave a run's rows open, and the next restart then ends them as failed.
fn drop_ends_after_reset(run: &mut Run) {
    let Some(&Message { at: Some(reset_at), body: Body::Reset, .. }) = run.last_turn().last() else { return };
    let of_tasks = run.tasks.iter_mut().filter(|task| task.kind != TaskKind::Cron).map(|task| &mut task.end);
    for end in run.registry.iter_mut().map(|row| &mut row.end).chain(of_tasks) {
        end.take_if(|end| end.at > Some(reset_at));
    }
    run.lifecycle.take_if(|lifecycle| lifecycle.ended_at > Some(reset_at));
}

/// 2026.5 records a failure 15 s late, by when the entry may tell of the next turn's start.
fn drop_earlier_runs_end(run: &mut Run) {
    let has_last_word = run.last_message().is_some_and(Message::is_last_word);
    let stale = run.lifecycle.take_if(|one| {
        one.run_id.is_none() && one.status == Status::Ended(Outcome::Failed) && one.ended_at < one.started_at
    });
    if let Some(stale) = stale.filter(|_| !has_last_word) {
        run.lifecycle = Some(Lifecycle { status: Status::Running, ended_at: None, error: None, ..stale });
    }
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
