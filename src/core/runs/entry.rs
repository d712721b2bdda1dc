//! A session's entry tells of one turn, and up to 2026.7 does not say which. This gives it to that turn.

use super::{Run, span};
use crate::facts::{Facts, Lifecycle, Outcome, Prompt, Status, Stop, TaskKind};

/// The entry's model and usage are those of the latest turn that has begun.
pub fn attach_receipts(turns: &mut [Run], facts: &Facts) {
    if let (Some(session), Some(latest)) = (&facts.session, turns.iter_mut().rfind(|turn| turn.has_begun())) {
        // A turn that ended without its entry has not written its receipts there either.
        latest.usage = session.usage.filter(|_| latest.lifecycle.is_some() || latest.task(TaskKind::Cron).is_some());
        latest.model.clone_from(&session.model);
    }
}

pub fn attach_lifecycle(turns: &mut Vec<Run>, facts: &Facts) {
    let Some(lifecycle) = facts.lifecycle() else { return };
    let found = turn_of_lifecycle(turns, lifecycle, facts);
    // After a reset, a repeated abort is that of a turn in the transcript before.
    let is_from_before_reset =
        found.is_none() && has_no_span(lifecycle) && (facts.transcript.blank.is_some() || is_misdirected(facts));
    if is_from_before_reset || is_left_running(lifecycle, turns, facts) {
        return;
    }
    let index = found.unwrap_or_else(|| {
        // Up to 2026.7 the host may take a heartbeat that said nothing out of the transcript again.
        let was_pruned = lifecycle.run_id.is_none()
            && lifecycle.status == Status::Ended(Outcome::Ok)
            && !facts.key.is_acp()
            && !is_misdirected(facts);
        let accepted_at = if died_in_queue(lifecycle, facts) { lifecycle.ended_at } else { lifecycle.started_at };
        let turn = Run { accepted_at, opening: was_pruned.then_some(Prompt::Background), ..Run::default() };
        span::insert(turns, turn)
    });
    let turn = &mut turns[index];
    lifecycle.run_id.iter().for_each(|id| turn.add_id(id));
    // The host dates a queued turn's start back into the turn before it, so a prompt's time is the better one.
    if !turn.has_row() && !turn.has_its_prompt() {
        turn.accepted_at = turn.accepted_at.or(lifecycle.started_at);
    }
    turn.lifecycle = Some(lifecycle.clone());
}

/// On 2026.5 a run's last write can undo a reset. The entry then names the old transcript, begun again with only a copy
/// of that run's text, and the next turn is written where nothing names it.
fn is_misdirected(facts: &Facts) -> bool {
    matches!(&facts.transcript.messages[..], [only] if only.is_copy())
}

/// 2026.5 leaves the entry of a failed chat turn running for good.
fn is_left_running(lifecycle: &Lifecycle, turns: &[Run], facts: &Facts) -> bool {
    // A retry would have recorded a later start, and a compaction would hold the transcript's lock.
    let has_failed = |(index, turn): (usize, &Run)| {
        let error = turn.last_message().filter(|last| matches!(last.stop(), Some(Stop::Error(_))));
        error.is_some_and(|error| error.at >= lifecycle.started_at)
            && !turn.has_row()
            && (index + 1 < turns.len() || !facts.transcript.is_locked)
    };
    lifecycle.status == Status::Running && lifecycle.run_id.is_none() && turns.iter().enumerate().any(has_failed)
}

/// A turn that is slow to stop has its abort recorded once more, by when the host has forgotten its start.
fn has_no_span(lifecycle: &Lifecycle) -> bool {
    let is_abort = lifecycle.aborted || lifecycle.status == Status::Ended(Outcome::TimedOut);
    // The start is then the time of that write, which can be a moment after the end.
    is_abort && lifecycle.ended_at.is_some_and(|ended| Some(ended) <= lifecycle.started_at)
}

fn turn_of_lifecycle(turns: &[Run], lifecycle: &Lifecycle, facts: &Facts) -> Option<usize> {
    let is_named = |turn: &Run| match &lifecycle.run_id {
        Some(id) => turn.ids.contains(id),
        None => turn.registry.as_ref().and_then(|row| row.end.as_ref()).is_some_and(|end| end.at == lifecycle.ended_at),
    };
    if let Some(index) = turns.iter().rposition(is_named) {
        return Some(index);
    }
    if died_in_queue(lifecycle, facts) {
        return None;
    }
    let ended_at =
        lifecycle.ended_at.filter(|ended| lifecycle.status != Status::Running && Some(*ended) >= lifecycle.started_at);
    let is_later = |turn: &Run| {
        let is_waiting = turn.messages.is_empty() && (turn.accepted_at > lifecycle.started_at || turn.queued.is_some());
        is_waiting || turn.started_at().zip(ended_at).is_some_and(|(start, end)| !span::is_by(turn, start, end, facts))
    };
    let index = turns.iter().rposition(|turn| !is_later(turn))?;
    let turn = &turns[index];
    // A prompt can be written some seconds before its turn starts.
    let is_open = turn.registry.as_ref().is_some_and(|row| row.end.is_none())
        || (turn.ended_at().is_none()
            && turn.last_message().is_none_or(|last| last.prompt().is_some() || last.at.is_none()));
    let is_repeated_abort = has_no_span(lifecycle) && turn.was_aborted();
    let was_over = !is_open && !is_repeated_abort && turn.ended_at().max(turn.last_message_at()) < lifecycle.started_at;
    // One of its rows can end late, when the next turn has begun. A reset in between still keeps the two apart.
    let reset_at = facts.session.as_ref().and_then(|session| session.begun_at);
    let was_reset_since = reset_at <= lifecycle.started_at
        && turn.messages.is_empty()
        && turn.row_ends().any(|end| end.at.is_some() && end.at < reset_at);
    let has_other_id = lifecycle.run_id.is_some() && (turn.reply_id().is_some() || turn.has_row());
    (!was_over && !was_reset_since && !has_other_id).then_some(index)
}

/// On a busy 2026.5 a queued message can die on the session's lock, before it has written its start or its prompt.
fn died_in_queue(lifecycle: &Lifecycle, facts: &Facts) -> bool {
    facts.has_unread_send && super::exchange::failed_after_success(lifecycle, facts)
}
