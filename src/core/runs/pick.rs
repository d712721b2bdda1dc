//! Chooses the run that a target means.

use super::Run;
use crate::facts::{Body, Gateway, Message, Prompt, Stage, Stop};
use crate::key::RunId;
use crate::time::Time;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Which {
    Newest,
    /// With the time at which the host accepted it.
    Id(RunId, Time),
    /// The run with a message of this time.
    At(Time),
    /// The one that was under way at this time, for a run that had no message then. The host may move its start.
    During(Time),
    /// The first that starts at or after this time.
    After(Time),
}

impl Which {
    /// How far back the transcript must be read, if further than its last answer.
    pub fn since(&self) -> Option<Time> {
        match self {
            Self::Newest => None,
            Self::Id(_, since) | Self::At(since) | Self::During(since) | Self::After(since) => Some(*since),
        }
    }
}

/// `gateway` is asked only if a message has been passed over in the queue.
pub fn pick(runs: &[Run], which: &Which, gateway: impl FnOnce() -> Gateway) -> Option<usize> {
    match which {
        Which::Newest => newest(runs, gateway),
        Which::At(at) => runs.iter().position(|run| run.messages.iter().any(|message| message.at == Some(*at))),
        Which::During(at) => runs.iter().position(|run| lasts_until(run, *at)),
        Which::After(after) => {
            runs.iter().position(|run| can_be_the_answer(run) && run.started_at().is_none_or(|at| at >= *after))
        }
        Which::Id(id, since) => runs.iter().position(|run| run.ids.contains(id)).or_else(|| {
            // Up to 2026.7 a follow-up's id goes with its row, which the next turn replaces.
            let first = runs.iter().position(|run| run.started_at() >= Some(*since))?;
            (runs[first].ids.is_empty() && matches!(runs[first].opening, Some(Prompt::Sent(_)))).then_some(first)
        }),
    }
}

fn newest(runs: &[Run], gateway: impl FnOnce() -> Gateway) -> Option<usize> {
    let is_waiting = |run: &Run| !run.has_begun() && !run.has_stopped() && !is_dropped(run);
    let latest = runs.iter().rposition(|run| can_be_the_answer(run) && !is_waiting(run));
    if latest.is_some_and(|latest| !runs[latest].has_stopped()) {
        return latest;
    }
    let after_latest = latest.map_or(0, |latest| latest + 1);
    if let Some(next) = runs[after_latest..].iter().position(is_waiting) {
        return Some(after_latest + next);
    }
    // The queue dies with its gateway, and its rows stay.
    if let Some(queued) = runs.iter().rposition(|run| is_waiting(run) && run.queued.is_some())
        && !matches!(gateway(), Gateway::Alive { since, .. } if since > runs[queued].accepted_at)
    {
        return Some(queued);
    }
    // A pause outlasts the turns that come in between.
    runs.iter()
        .rposition(|run| run.stage() == Some(Stage::Paused) && !run.was_reset())
        .or(latest)
        .or_else(|| runs.iter().rposition(|run| run.opening != Some(Prompt::Exchange)))
}

fn lasts_until(run: &Run, at: Time) -> bool {
    // The rows of an earlier run may be closed after this one has started.
    let ended_at = run.ended_at().filter(|_| run.messages.is_empty() || run.lifecycle.is_some());
    let is_under_way = !run.has_stopped() && run.next_turn.is_none() && (run.has_begun() || run.has_row());
    run.opening != Some(Prompt::Exchange) && (is_under_way || run.last_message_at().max(ended_at) >= Some(at))
}

fn is_dropped(run: &Run) -> bool {
    run.queued.as_ref().is_some_and(|input| input.is_dropped)
}

/// A turn that nobody asked for does not replace the answer unless it has something to say.
fn can_be_the_answer(run: &Run) -> bool {
    let has_spoken = |message: &Message| {
        message.answer().is_some_and(|answer| answer.text().is_some()) || matches!(message.body, Body::Delivered(_))
    };
    let has_failed = matches!(run.last_message().and_then(Message::stop), Some(Stop::Error(_) | Stop::Failure(_)));
    match run.opening {
        Some(Prompt::Exchange) => false,
        Some(Prompt::Announce) if has_failed || run.ends_in_yield() => true,
        Some(Prompt::Announce | Prompt::Background) => !run.has_stopped() || run.messages.iter().any(has_spoken),
        _ => !is_dropped(run) || run.has_row(),
    }
}
