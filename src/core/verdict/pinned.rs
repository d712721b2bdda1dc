//! A run that was named by its id, and that the session's newest records are not about.

use super::turn::{Claim, Turn, Witness, end_in};
use super::{Phase, answer, ending};
use crate::facts::{Body, End, Facts, Message, Outcome, Pin, Prompt, Stage};
use crate::time::Time;

/// `None` if the newest run only continues it.
pub fn turn<'a>(facts: &'a Facts, pin: &Pin) -> Option<Turn<'a>> {
    let unrecorded = |claim| Turn::new(facts, Witness::Transcript, Some(pin.run_id.clone()), Some(pin.since), claim);
    let run = facts.runs.iter().map(|run| Turn::of_run(facts, run)).find(|turn| turn.answers_to(&pin.run_id));
    let recorded = run.or_else(|| Turn::of_task(facts, Some(&pin.run_id)));
    let end = recorded.as_ref().and_then(|turn| if let Claim::Ended(end) = &turn.claim { Some(end) } else { None });

    // From 2026.8 messages name their run, which matters for one that was accepted while another was at work.
    let tail = &facts.transcript.tail;
    let first_own = tail.iter().position(|message| message.run_id.as_ref() == Some(&pin.run_id));
    let has_begun = pin.is_by_time || first_own.is_some() || end.is_some();
    if !has_begun && facts.session.as_ref().is_some_and(|one| one.waiting_input.is_some()) {
        return Some(Turn { messages: &[], is_newest: false, ..unrecorded(Claim::Unfinished(Phase::Queued)) });
    }
    let since_start = &tail[first_own.unwrap_or(0)..];
    let next_turn = start_of_next_turn(since_start, end.and_then(|end| end.at));
    let messages = &since_start[..next_turn.unwrap_or(since_start.len())];

    let was_taken_up = |message: &Message| matches!(message.body, Body::Yield | Body::Prompt(Prompt::Resume, _));
    let goes_on = answer::ends_in_yield(messages) || (next_turn.is_none() && messages.iter().any(was_taken_up));
    if goes_on || was_replaced(facts, pin, end) {
        return None;
    }
    let turn = if end.is_some() { recorded? } else { unrecorded(next_turn.map(|_| Claim::Ended(end_in(messages)))?) };
    Some(Turn { messages, is_newest: false, ..turn })
}

/// Where the turn after the first one in `messages` begins.
fn start_of_next_turn(messages: &[Message], first_ended_at: Option<Time>) -> Option<usize> {
    let opens_turn = |[before, message]: &[Message; 2]| {
        // A message that arrives between tool calls steers the run in progress.
        let steers = before.is_tool_traffic() && before.body != Body::Yield;
        let is_after_end = first_ended_at.is_some_and(|ended| message.at > Some(ended));
        matches!(&message.body, Body::Prompt(kind, _) if *kind != Prompt::Resume) && (!steers || is_after_end)
    };
    messages.array_windows().position(opens_turn).map(|before| before + 1)
}

/// A steer cuts a run off and starts another. 2026.9 leaves the first without an end, and 2026.5 calls it a timeout.
fn was_replaced(facts: &Facts, pin: &Pin, end: Option<&End>) -> bool {
    let (Some(newest), Some(session)) = (facts.runs.first(), &facts.session) else { return false };
    match end {
        None => newest.id == pin.run_id && newest.stage == Stage::Interrupted,
        Some(end) => {
            let follows_at_once = end.at.is_some_and(|at| at.is_within(ending::NEXT_WRITE, newest.created_at));
            end.outcome == Outcome::TimedOut && session.run_id.is_none() && newest.id != pin.run_id && follows_at_once
        }
    }
}
