//! Takes from a run the ends that the host wrote into its records for another run.

use super::Run;
use crate::facts::{Body, End, Facts, Lifecycle, Message, Origin, Outcome, RegistryRow, Status, Task, TaskKind};
use crate::key::RunId;

pub fn remove(run: &mut Run, facts: &Facts) {
    of_later_run(run, facts);
    of_earlier_run(run, facts);
    after_reset(run);
}

/// On 2026.7 and 2026.8 the spawn's task row takes on the end and the text of each later run of its session.
/// On 2026.7 so can its registry row, if a message was queued behind it.
fn of_later_run(run: &mut Run, facts: &Facts) {
    let own = run.task(TaskKind::Turn).and_then(|task| task.end.clone());
    let own_at = own.as_ref().and_then(|own| own.at);
    if let (Some(end), Some(own), Some(began)) =
        (run.registry.as_mut().and_then(|row| row.end.as_mut()), own, run.next_began_at)
        && own.at <= Some(began)
        && end.at > Some(began)
    {
        *end = own;
    }
    // A run can be slow to stop, and its turn's row then ends later and as a failure.
    let is_own_cancel = |end: &End| end.outcome == Outcome::Cancelled && end.at <= own_at;
    let was_followed = |id: &RunId| {
        facts.registry.iter().any(|row| row.origin == Origin::FollowUp && row.spawn_id.as_ref() == Some(id))
    };
    let is_stray = |task: &Task| {
        task.kind == TaskKind::Subagent && was_followed(&task.run_id) && !task.end.as_ref().is_some_and(is_own_cancel)
    };
    run.tasks.retain(|task| !is_stray(task));
}

/// A session has one entry, and its follow-ups share a row, so a failure that is recorded late lands on the latest run.
fn of_earlier_run(run: &mut Run, facts: &Facts) {
    let failed_before_it_began = |row: &mut RegistryRow| {
        let failed_at = row.end.as_ref().filter(|end| end.outcome == Outcome::Failed).and_then(|end| end.at);
        row.origin == Origin::FollowUp && failed_at.is_some_and(|at| at < row.created_at)
    };
    if !run.messages.is_empty() {
        run.registry.take_if(failed_before_it_began);
    }
    let Some(failed) = run.lifecycle.take_if(|lifecycle| lifecycle.status == Status::Ended(Outcome::Failed)) else {
        return;
    };
    let mut row_ends = facts.registry.iter().filter_map(|row| row.end.as_ref());
    run.lifecycle = if run.registry.is_none() && row_ends.any(|end| end.at == failed.ended_at) {
        // A restart ends a registry row that was left open, and writes that under the latest run's id.
        None
    } else if failed.run_id.is_none() && failed.ended_at < failed.started_at {
        // 2026.5 records a failure 15 s late, by when the next turn may have started.
        let is_at_work = !run.last_message().is_some_and(Message::can_end_turn);
        is_at_work.then_some(Lifecycle { status: Status::Running, ended_at: None, error: None, ..failed })
    } else {
        Some(failed)
    };
}

/// A reset can leave a run's rows open, and the next restart then ends them as failed.
fn after_reset(run: &mut Run) {
    let Some(&Message { at: Some(reset_at), body: Body::Reset, .. }) = run.last_turn().last() else { return };
    let of_tasks = run.tasks.iter_mut().filter(|task| task.kind != TaskKind::Cron).map(|task| &mut task.end);
    for end in run.registry.iter_mut().map(|row| &mut row.end).chain(of_tasks) {
        end.take_if(|end| end.at > Some(reset_at));
    }
    run.lifecycle.take_if(|lifecycle| lifecycle.ended_at > Some(reset_at));
}
