//! What to say of a run that is not over. `paused` and `lost` are judged here, from the verdicts of its children.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Evidence, Verdict};
use crate::facts::{Announce, Body, End, Gateway, Outcome, RegistryRow, Stage, Status};
use crate::key::SessionKey;
use crate::runs::Run;
use crate::time::Time;

/// What an unfinished child is doing. `paused`: it has yielded, to its own children or for an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Queued,
    Running,
    Paused,
}

/// What a run cannot go on without.
#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    /// With what it asked.
    Answer(Arc<str>),
    /// With the approval's id.
    Approval(Arc<str>),
}

/// What a run's children mean for it.
#[derive(Default)]
pub(super) struct Children {
    pub at_work: Vec<SessionKey>,
    /// One of those at work will announce its end, which gives the run another turn.
    will_announce: bool,
    /// The latest end that the host has yet to announce.
    pub unannounced_since: Option<Time>,
    pub last_end: Option<Time>,
}

impl Children {
    pub fn new<'a>(children: impl Iterator<Item = (&'a RegistryRow, Option<Verdict>)>) -> Self {
        let mut all = Self::default();
        for (row, verdict) in children {
            let announces = row.announce != Announce::Off && !matches!(row.stage, Stage::CleanedUp(_));
            let ended_at = match (verdict, &row.end) {
                (Some(Verdict::Closed { end, .. }), _) => end.at,
                (None, Some(end)) => end.at,
                (verdict, _) => {
                    // The host may yet deal with one that is lost, and will then announce that.
                    all.will_announce |= announces;
                    all.at_work.extend((!matches!(verdict, Some(Verdict::Lost { .. }))).then(|| row.key.clone()));
                    continue;
                }
            };
            all.last_end = all.last_end.max(ended_at);
            all.unannounced_since = all.unannounced_since.max(ended_at.filter(|_| announces));
        }
        all
    }
}

/// Whether the news of its children's ends is still part of a run that has an end on record. Up to 2026.7 a yield
/// is first written as a success, and marked up to 6 s later, or never.
pub(super) fn expects_children(run: &Run, end: &End) -> bool {
    let is_tracked = run.stage().is_some_and(|stage| !matches!(stage, Stage::CleanedUp(_)));
    end.outcome != Outcome::Cancelled && (is_tracked || (end.outcome == Outcome::Ok && run.ends_in_yield()))
}

/// Whether an end on record is only that of one turn, with more to come.
pub(super) fn is_paused(run: &Run, end: &End, children: &Children) -> bool {
    let is_marked =
        (run.stage() == Some(Stage::Paused) && !may_never_be_woken(run, children)) || run.question().is_some();
    (is_marked && end.outcome != Outcome::Cancelled) || (children.will_announce && expects_children(run, end))
}

/// The host can mark a run to be woken just as it really ends, and then never wake it.
pub(super) fn may_never_be_woken(run: &Run, children: &Children) -> bool {
    run.registry.as_ref().is_some_and(|row| row.stage == Stage::Paused && row.awaits_descendants)
        && run.last_message().is_some_and(|last| last.body != Body::Yield)
        && children.at_work.is_empty()
}

pub(super) fn judge(evidence: &Evidence, children: &Children, now: Time) -> Verdict {
    let phase = phase(evidence);
    let approval = evidence.approvals.iter().find(|(_, expires_at)| *expires_at > now);
    let (need, until) = match (evidence.run.question().filter(|_| phase == Phase::Paused), approval) {
        (_, Some((id, expires_at))) => (Some(Need::Approval(id.clone())), Some(*expires_at)),
        (question, None) => (question.map(Need::Answer), None),
    };
    match why_lost(evidence, children, need.is_some(), now) {
        Some(reason) => Verdict::Lost { phase, reason },
        None => Verdict::Unfinished { phase, need, until },
    }
}

fn phase(Evidence { run, has_session, .. }: &Evidence) -> Phase {
    let has_row_ended = run.registry.as_ref().is_some_and(|row| row.end.is_some());
    let has_yielded = run.ends_in_yield() && run.registry.is_none() && run.status() != Some(Status::Running);
    if run.stage() == Some(Stage::Paused) || run.status() == Some(Status::Yielded) || has_row_ended || has_yielded {
        Phase::Paused
    // A child that waits for a free slot is written as running, but its session has not begun.
    } else if run.stage() == Some(Stage::Queued) || (*has_session && !run.has_begun()) {
        Phase::Queued
    } else {
        Phase::Running
    }
}

fn why_lost(
    Evidence { run, gateway, .. }: &Evidence,
    children: &Children,
    has_need: bool,
    now: Time,
) -> Option<String> {
    // Up to 2026.7 `openclaw agent --local` leaves only messages, and does not touch a dead gateway's lock.
    let is_local = run.ids.is_empty() && run.lifecycle.is_none() && run.record.is_none() && !run.messages.is_empty();
    match *gateway {
        Gateway::Dead { pid, .. } if !is_local => {
            Some(format!("The gateway (pid {pid}) is dead, and the run has not ended."))
        }
        // A question and a child's work outlast a restart. A gateway that started in the future shows only that the
        // clock was set back.
        Gateway::Alive { pid, since: Some(since) } if since <= now && !has_need && children.at_work.is_empty() => {
            (last_sign_of_life(run).max(children.last_end)? < since).then(|| {
                format!(
                    "The run is older than the live gateway (pid {pid}, up since {since}), which has not taken it up."
                )
            })
        }
        _ => None,
    }
}

fn last_sign_of_life(run: &Run) -> Option<Time> {
    let of_rows = run.registry.iter().map(|row| row.created_at).chain(run.tasks.iter().map(|task| task.created_at));
    let others = [
        run.accepted_at,
        run.last_message_at(),
        run.lifecycle.as_ref().and_then(|lifecycle| lifecycle.started_at),
        run.queued.as_ref().map(|input| input.accepted_at),
        run.record.as_ref().and_then(|record| record.prompted_at.or(record.used_at)),
    ];
    of_rows.chain(others.into_iter().flatten()).max()
}
