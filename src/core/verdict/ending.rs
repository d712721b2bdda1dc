//! Tests a recorded end against the other facts. Each hold covers a window that some release really has,
//! and is counted from the recorded end, so an old end is never held.

use std::time::Duration;

use super::turn::{Claim, Turn, Witness, failed_after_success};
use super::{Phase, State, answer};
use crate::facts::{Announce, Body, End, Facts, Message, Outcome, Prompt, Stage, Status, Stop, TaskKind};
use crate::key::SessionKey;
use crate::time::Time;

/// For one write that trails another. The longest lag seen under load was 6 s.
pub const NEXT_WRITE: Duration = Duration::from_secs(10);
/// For the host to start a new run: a fallback model, a steered restart, a turn taken up after a reboot.
const NEXT_RUN: Duration = Duration::from_secs(20);
/// For that run to start or to fail: 2026.5 records a failure only after 15 s, in case a retry follows.
const NEXT_RUN_OR_FAILURE: Duration = Duration::from_secs(35);

pub fn state(facts: &Facts, turn: &Turn, now: Time) -> State {
    let Some(end) = end(facts, turn) else {
        let phase = if let Claim::Unfinished(phase) = turn.claim { phase } else { Phase::Running };
        return State::Unfinished { phase, until: None };
    };
    let hold = |phase, from: Option<Time>, window| {
        let from = from.filter(|from| now.is_within(window, *from))?;
        Some(State::Unfinished { phase, until: Some(from + window) })
    };
    if turn.is_newest && end.outcome != Outcome::Cancelled {
        match pause(facts, turn, &end) {
            Pause::Open => return State::Unfinished { phase: Phase::Paused, until: None },
            Pause::Since(from, window) if let Some(held) = hold(Phase::Paused, from, window) => return held,
            _ => {}
        }
    }
    // acpx may show the next prompt before any of the host's stores does.
    let prompted_at = facts.record.as_ref().filter(|record| !record.closed).and_then(|record| record.prompted_at);
    let next_prompt = prompted_at.filter(|at| turn.is_newest && end.at.is_some_and(|ended| *at > ended));
    let unsettled = unsettled_for(facts, turn, &end).and_then(|window| hold(Phase::Running, end.at, window));
    if let Some(held) = unsettled.or_else(|| hold(Phase::Running, next_prompt, NEXT_WRITE)) {
        return held;
    }
    let end = corrected(facts, turn, end);
    let answer = if end.outcome.is_bad() { None } else { answer::of(facts, turn) };
    State::Closed { end, answer }
}

/// The end on record. For an ACP child the `acp` task row knows best: up to 2026.7 the registry calls a
/// cancelled turn a success or, 15 s late, a timeout.
fn end(facts: &Facts, turn: &Turn) -> Option<End> {
    let acp_ends = turn.tasks(facts).filter(|task| task.kind == TaskKind::Acp).filter_map(|task| task.end.as_ref());
    let bad_acp_end =
        acp_ends.filter(|end| matches!(end.outcome, Outcome::Cancelled | Outcome::Failed)).min_by_key(|end| end.at);
    let session_end =
        facts.session.as_ref().filter(|session| turn.is_newest && session.ended_at >= turn.started_at).and_then(
            |session| match session.status? {
                Status::Ended(outcome) => Some(End { at: session.ended_at, outcome, error: session.error.clone() }),
                Status::Running | Status::Interrupted => None,
            },
        );
    match &turn.claim {
        Claim::Ended(end) if end.outcome == Outcome::Unknown => Some(session_end.unwrap_or_else(|| end.clone())),
        Claim::Ended(end) if end.outcome == Outcome::Cancelled => Some(end.clone()),
        Claim::Ended(end) => Some(bad_acp_end.unwrap_or(end).clone()),
        Claim::Unfinished(_) => {
            let session_end = session_end.filter(|_| facts.key.is_acp())?;
            bad_acp_end.cloned().or_else(|| (session_end.outcome == Outcome::Failed).then_some(session_end))
        }
    }
}

enum Pause {
    No,
    Open,
    Since(Option<Time>, Duration),
}

/// Up to 2026.7 a yield is first written as a success, and flagged up to 6 s later, or never.
fn pause(facts: &Facts, turn: &Turn, end: &End) -> Pause {
    let has_yielded = end.outcome == Outcome::Ok && answer::ends_in_yield(turn.messages);
    let stage = facts.runs.first().map(|run| run.stage);
    if stage == Some(Stage::Paused) {
        return Pause::Open;
    }
    if !has_yielded && stage == Some(Stage::CleanedUp) {
        return Pause::No;
    }
    // Each announce of a child's end gives this session another turn. One that the child silenced never comes.
    let due = facts.children.iter().filter(|child| child.announce != Announce::Off && child.stage != Stage::CleanedUp);
    match due
        .map(|child| child.end.as_ref().filter(|_| child.stage != Stage::Paused).map(|end| end.at))
        .collect::<Option<Vec<_>>>()
    {
        None => Pause::Open,
        Some(ends) if !ends.is_empty() => Pause::Since(ends.into_iter().flatten().chain(end.at).max(), NEXT_RUN),
        Some(_) if has_yielded => {
            let child_ends = facts.children.iter().filter_map(|child| child.end.as_ref()?.at);
            Pause::Since(child_ends.chain(end.at).max(), NEXT_WRITE)
        }
        Some(_) => Pause::No,
    }
}

/// How long this end may still change, or be completed by its text.
fn unsettled_for(facts: &Facts, turn: &Turn, end: &End) -> Option<Duration> {
    let last = answer::own_messages(turn).last().map(|message| &message.body);
    match turn.witness {
        _ if !turn.is_newest => None,
        Witness::Registry(_) if end.outcome == Outcome::TimedOut && may_be_revived(facts) => Some(NEXT_WRITE),
        Witness::Registry(run) if run.stage == Stage::Restarting => Some(NEXT_RUN),
        Witness::Session(session) if session.status == Some(Status::Interrupted) => Some(NEXT_RUN),
        // Up to 2026.7 a spawn closes an empty record just before it opens the real one.
        Witness::Record => facts.record.as_ref()?.is_placeholder.then_some(NEXT_WRITE),
        _ if end.outcome != Outcome::Cancelled && facts.has_unread_send => Some(NEXT_RUN_OR_FAILURE),
        _ if end.outcome != Outcome::Cancelled && has_waiting_input(facts) => Some(NEXT_RUN),
        _ if end.outcome != Outcome::Ok => None,
        _ if matches!(last, Some(Body::Reply(Stop::Error(_), _))) => Some(NEXT_RUN),
        _ if matches!(last, Some(Body::Reply(Stop::Aborted(_), _))) => None,
        _ if has_newer_prompt(facts, turn, end) => Some(NEXT_WRITE),
        _ => (!answer::is_final(facts, turn)).then_some(NEXT_WRITE),
    }
}

/// Up to 2026.7, whose entries name no run, the host can take a child's timeout for a crash and start it again.
fn may_be_revived(facts: &Facts) -> bool {
    facts.session.as_ref().is_some_and(|session| session.run_id.is_none() && session.aborted)
}

/// Who may have sent a message that is not in the transcript, and since when. It matters only for an entry from
/// before the host kept waiting inputs: just after an end, or if the message's turn may have failed to start.
pub fn possible_sender(facts: &Facts, now: Time) -> Option<(&SessionKey, Time)> {
    let session = facts.session.as_ref().filter(|session| session.run_id.is_none() && !facts.key.is_acp())?;
    let run = facts.runs.first()?;
    let ended_at = run.end.as_ref()?.at.max(session.ended_at)?;
    let matters = ended_at.is_within(NEXT_RUN_OR_FAILURE, now) || failed_after_success(session, run);
    matters.then_some((session.parent.as_ref()?, run.created_at))
}

fn has_waiting_input(facts: &Facts) -> bool {
    facts.session.as_ref().is_some_and(|session| session.waiting_input.is_some())
}

/// The next turn began between the reading of the records and that of the transcript.
fn has_newer_prompt(facts: &Facts, turn: &Turn, end: &End) -> bool {
    let is_newer = |prompt: &Message| {
        matches!(&prompt.body, Body::Prompt(kind, _) if *kind != Prompt::Automatic) && prompt.at > end.at
    };
    // 2026.5 writes an ACP turn's own prompt after its end.
    !facts.key.is_acp() && turn.messages.last().is_some_and(is_newer)
}

/// On 2026.5 the records can be wrong for good, where the transcript is right.
fn corrected(facts: &Facts, turn: &Turn, end: End) -> End {
    let last = answer::own_messages(turn).last().copied();
    let was_aborted = turn.is_newest && facts.session.as_ref().is_some_and(|session| session.aborted);
    let cancel = turn
        .tasks(facts)
        .filter(|task| task.kind == TaskKind::Subagent)
        .find_map(|task| task.end.as_ref().filter(|end| end.outcome == Outcome::Cancelled));
    let (outcome, error) = match (end.outcome, last.map(|message| &message.body)) {
        // A cancel is rewritten to a timeout everywhere but in the task's row.
        (Outcome::Ok | Outcome::TimedOut, _)
            if let Some(cancel) = cancel.filter(|_| !answer::is_final(facts, turn)) =>
        {
            (Outcome::Cancelled, cancel.error.clone())
        }
        // A kill is rewritten to a success.
        (Outcome::Ok, Some(Body::Reply(Stop::Aborted(error), _))) => (of_abort(error.as_deref()), error.clone()),
        (Outcome::Ok, Some(Body::Reply(Stop::Error(error), _))) => (Outcome::Failed, error.clone()),
        (Outcome::Ok, _) if was_aborted && !answer::is_final(facts, turn) && !answer::ends_in_yield(turn.messages) => {
            (Outcome::Cancelled, None)
        }
        // A task row stays failed although the fallback model answered.
        (Outcome::Failed, Some(Body::Reply(Stop::Done, _)))
            if matches!(turn.witness, Witness::Task)
                && !facts.key.is_acp()
                && last.is_some_and(|last| last.at > end.at) =>
        {
            return End { at: last.and_then(|last| last.at), outcome: Outcome::Ok, error: None };
        }
        // The host's own text is often generic, and the provider's says why.
        (Outcome::Failed, Some(Body::Reply(Stop::Error(Some(cause)), _))) => match end.error {
            Some(error) if error.contains(cause) => (Outcome::Failed, Some(error)),
            Some(error) => (Outcome::Failed, Some(format!("{error} ({cause})"))),
            None => (Outcome::Failed, Some(cause.clone())),
        },
        (outcome, _) => (outcome, end.error.filter(|_| outcome.is_bad())),
    };
    End { at: end.at, outcome, error }
}

/// A run's time limit and a kill both abort the model's stream.
pub fn of_abort(reason: Option<&str>) -> Outcome {
    let is_timeout = reason.is_some_and(|reason| reason.contains("timeout") || reason.contains("timed out"));
    if is_timeout { Outcome::TimedOut } else { Outcome::Cancelled }
}
