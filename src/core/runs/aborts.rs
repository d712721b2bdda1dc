//! Tells a stop from a timeout. Up to 2026.7 the records can call both a timeout, and only the host's notes differ.

use super::Run;
use crate::facts::{Body, Facts, Message, Outcome, Stop};

/// For the turns whose note is not in the transcript. The turn in the entry may have no id.
pub fn attach_notes(turns: &mut [Run], facts: &Facts) {
    for turn in turns.iter_mut().filter(|turn| turn.noted_abort.is_none()) {
        let began_at = turn.lifecycle.as_ref().and_then(|lifecycle| lifecycle.started_at.max(turn.first_message_at()));
        let is_own = |note: &&Message| match began_at.filter(|_| turn.ids.is_empty()) {
            Some(began_at) => note.at >= Some(began_at),
            None => note.run_id.as_ref().is_some_and(|id| turn.ids.contains(id)),
        };
        let latest = facts.abort_notes.iter().filter(is_own).max_by_key(|note| note.at);
        if let Some(Message { body: Body::AbortNote(outcome), .. }) = latest {
            turn.noted_abort = Some(*outcome);
        }
    }
}

/// A host that hangs while it aborts a run writes no note. A run that had no time limit was then stopped all the same.
pub fn was_stopped(run: &Run) -> bool {
    let is_unexplained = matches!(
        run.last_message().and_then(Message::stop),
        Some(Stop::Aborted(reason)) if run.noted_abort.is_none() && Outcome::of_abort(reason.as_deref()) == Outcome::Cancelled
    );
    let is_unlimited = run.registry.as_ref().is_some_and(|row| row.time_limit == Some(0.0));
    run.was_stopped() || (is_unexplained && is_unlimited && run.has_unnamed_messages())
}
