//! Makes one run of the turns that continue one another.

use std::time::Duration;

use super::Run;
use crate::facts::{End, Message, Origin, Outcome, Prompt, Receipt, Stage, TaskKind};

/// When the host steers a run or starts it again, the new run follows the old one's end within this time.
const REPLACED_WITHIN: Duration = Duration::from_secs(10);

pub fn continuations(turns: Vec<Run>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for mut turn in turns {
        let continued = continued_run(&runs, &turn);
        adopt_spawn(&mut turn);
        if let Some(index) = continued {
            turn = join(runs.remove(index), turn);
        }
        runs.push(turn);
    }
    runs
}

fn continued_run(runs: &[Run], turn: &Run) -> Option<usize> {
    let (index, previous) = runs.iter().enumerate().rfind(|(_, run)| run.opening != Some(Prompt::Exchange))?;
    // A reset leaves the marks of a steer or a restart on the run that it ends.
    if previous.was_reset() {
        return None;
    }
    let origin = turn.registry.as_ref().map(|row| row.origin);
    // The host goes on telling a child that was cancelled of its own children's ends.
    let is_over = |run: &Run| {
        let is_cancel = |end: &End| end.outcome == Outcome::Cancelled && end.at < turn.started_at();
        origin != Some(Origin::Resume) && run.row_ends().any(is_cancel)
    };
    if origin == Some(Origin::Resume) || turn.opening == Some(Prompt::Announce) {
        // Other turns can come between a yield and its resume. If one of them spawned, the news may be for that one.
        let has_spawned =
            |run: &Run| run.messages.iter().any(|message| matches!(message.receipt(), Some(Receipt::Spawn(..))));
        let awaiting_news = runs.iter().rposition(|run| run.ends_in_yield() || has_spawned(run));
        if let Some(yielded) = awaiting_news.filter(|index| runs[*index].ends_in_yield() && !is_over(&runs[*index])) {
            return Some(yielded);
        }
    }
    let is_dropped = turn.queued.as_ref().is_some_and(|input| input.is_dropped);
    let continues = match &turn.opening {
        Some(Prompt::Exchange | Prompt::Background) => false,
        Some(Prompt::Restart) => !is_over(previous) && !was_given_up(previous, turn),
        _ if is_dropped => false,
        _ if origin == Some(Origin::Resume) || is_same_cron_run(previous, turn) || replaces(previous, turn) => true,
        _ if is_over(previous) => false,
        Some(Prompt::Announce) => is_still_tracked(previous, turn),
        // The next message answers a question. The host also takes one for the resume of a child that has yielded.
        _ => previous.question().is_some() || (previous.ends_in_yield() && origin.is_some()),
    };
    continues.then_some(index)
}

/// When 2026.5 starts, it takes each child that was stopped or timed out for one that the restart cut off, however long
/// ago that was. Its end has been reported by then, and stands.
fn was_given_up(previous: &Run, turn: &Run) -> bool {
    let has_timed_out =
        previous.noted_abort.is_some() || previous.row_ends().any(|end| end.outcome == Outcome::TimedOut);
    let ended_at = previous.ended_at().or(previous.last_message_at());
    let is_long_over = has_timed_out && ended_at.is_some_and(|at| Some(at + REPLACED_WITHIN) < turn.started_at());
    previous.has_unnamed_messages() && (previous.was_stopped() || is_long_over)
}

/// The host prompts a cron run again if it has only said that it is starting.
fn is_same_cron_run(previous: &Run, turn: &Run) -> bool {
    let spans_turn = |end: &End| turn.started_at() <= end.at;
    !turn.has_row() && previous.task(TaskKind::Cron).is_some_and(|row| row.end.as_ref().is_none_or(spans_turn))
}

/// A steer cuts a run off and starts another. 2026.9 leaves the first without an end. Up to 2026.7 it is called a
/// timeout, and the host also starts a run that really timed out again, if it takes that for a crash.
fn replaces(previous: &Run, turn: &Run) -> bool {
    if let Some(row) = previous.registry.as_ref().filter(|row| row.end.is_none()) {
        return row.stage == Stage::Interrupted && turn.has_begun();
    }
    let Some(replacement) = &turn.registry else { return false };
    let was_cut_off = |end: &End| {
        end.outcome == Outcome::TimedOut
            && end.at.is_some_and(|at| at.is_within(REPLACED_WITHIN, replacement.created_at))
    };
    let has_answered = previous.last_message().and_then(Message::final_text).is_some();
    let is_cut_off = previous.row_ends().next().map_or(previous.has_row(), was_cut_off);
    is_cut_off && !has_answered && !matches!(turn.opening, Some(Prompt::Sent(_)))
}

/// A child's job lasts until the host has cleaned up after it, so news from its own children until then is part of it.
fn is_still_tracked(previous: &Run, turn: &Run) -> bool {
    match previous.stage() {
        Some(Stage::CleanedUp(at)) => turn.started_at() < Some(at),
        stage => stage.is_some(),
    }
}

fn join(mut earlier: Run, mut turn: Run) -> Run {
    turn.ids.iter().for_each(|id| earlier.add_id(id));
    earlier.accept_by(turn.accepted_at);
    // A later turn's id names the run only if its first turn is known to have none.
    let later_id = turn.lasting_id.take().filter(|_| earlier.has_its_prompt() || turn.registry.is_some());
    let earlier_messages = earlier.messages.len();
    earlier.messages.append(&mut turn.messages);
    // A cron row spans all of its turns.
    turn.tasks.splice(..0, earlier.tasks.into_iter().filter(|task| task.kind == TaskKind::Cron));
    Run {
        ids: earlier.ids,
        lasting_id: earlier.lasting_id.or(later_id),
        opening: earlier.opening,
        accepted_at: earlier.accepted_at,
        messages: earlier.messages,
        earlier_messages,
        unread_turn_at: earlier.unread_turn_at.or(earlier.accepted_at.filter(|_| earlier_messages == 0)),
        ..turn
    }
}

/// The row of a resume remembers the run that it continues, even when that run's messages were not read.
fn adopt_spawn(turn: &mut Run) {
    let Some(row) = turn.registry.clone().filter(|row| row.origin == Origin::Resume) else { return };
    row.spawn_id.iter().for_each(|id| turn.add_id(id));
    turn.lasting_id = row.spawn_id.or(turn.lasting_id.take());
    turn.accept_by(Some(row.spawned_at));
    turn.opening = None;
}
