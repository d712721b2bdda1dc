//! Builds a session's runs from its facts. This is the one place that says which messages and records belong to
//! which run, and the quirks of older releases end here. Nothing in it touches the disk.
//!
//! `turns` cuts the transcript into turns. `rows`, `entry`, `aborts` and `acpx` give each turn its records, and `join`
//! makes one run of the turns that continue one another. `stray_ends` removes the ends that are another run's, and
//! `repair` corrects the outcomes that a release records wrongly. `pick` then chooses one run.

mod aborts;
mod acpx;
mod entry;
pub mod exchange;
mod join;
mod pick;
mod repair;
mod rows;
mod run;
mod span;
mod stray_ends;
mod turns;

pub use self::pick::{Which, pick};
pub use self::run::{NextTurn, Run};
use crate::facts::{Facts, Status};

/// Oldest first.
pub fn build(facts: &Facts) -> Vec<Run> {
    let mut turns = turns::split(facts);
    rows::attach(&mut turns, facts);
    entry::attach_lifecycle(&mut turns, facts);
    aborts::attach_notes(&mut turns, facts);
    acpx::attach(&mut turns, facts);
    entry::attach_receipts(&mut turns, facts);
    let mut runs = join::continuations(turns);
    note_next_turns(&mut runs, facts);
    let mut next_began_at = None;
    for run in runs.iter_mut().rev() {
        run.next_began_at = next_began_at;
        stray_ends::remove(run, facts);
        repair::correct_outcome(run, facts);
        next_began_at = run.first_message_at().or(next_began_at);
    }
    runs
}

fn note_next_turns(runs: &mut [Run], facts: &Facts) {
    // acpx may show a prompt before any of the host's stores does.
    let prompted_at = facts.records.last().filter(|record| !record.closed).and_then(|record| record.prompted_at);
    let mut next = None;
    for run in runs.iter_mut().rev() {
        let is_after_end = |at: &_| run.ended_at().is_some_and(|ended| *at > ended);
        run.next_turn = next
            .or(facts.has_unread_send.then_some(NextTurn::Sent))
            .or(prompted_at.filter(is_after_end).map(NextTurn::Prompted));
        run.is_being_written = facts.transcript.is_locked && next.is_none();
        if !run.messages.is_empty() {
            next = Some(NextTurn::Written);
        } else if let Some(started_at) = run.lifecycle.as_ref().and_then(|lifecycle| lifecycle.started_at) {
            // A turn that takes a run up after a restart keeps that run's start.
            let written_at = facts.session.as_ref().and_then(|session| session.updated_at);
            let written_at = written_at.filter(|_| run.status() == Some(Status::Running));
            next = Some(NextTurn::Started(started_at.max(written_at.unwrap_or(started_at))));
        }
    }
}
