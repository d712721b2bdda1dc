//! Cuts a transcript into turns: by run id where the host wrote one, and else by the order of the messages.

use std::time::Duration;

use super::Run;
use crate::facts::{Body, Facts, Message, Prompt, Receipt, Stop};
use crate::key::RunId;
use crate::time::Time;

/// The host hands a steering message to the model straight after a tool's result.
const STEERS_WITHIN: Duration = Duration::from_secs(5);
/// The longest from a yield to the abort that it causes.
const ABORTS_WITHIN: Duration = Duration::from_secs(10);

pub fn split(facts: &Facts) -> Vec<Run> {
    let mut turns: Vec<Run> = Vec::new();
    for message in &facts.transcript.messages {
        if is_repeat(&turns, message) || is_yields_abort(&turns, message) || is_late_failure(&turns, message, facts) {
            continue;
        }
        let index = match &message.body {
            Body::Prompt(prompt, _) => turn_of_prompt(&mut turns, prompt, message, facts),
            Body::Delivered(_) => match turn_with_id(&turns, message) {
                Some(index) => index,
                // Another session's run wrote to this conversation.
                None => continue,
            },
            Body::AbortNote(outcome) => {
                turns.last_mut().into_iter().for_each(|turn| turn.noted_abort = Some(*outcome));
                continue;
            }
            Body::Reset if turns.is_empty() => continue,
            _ => turn_of_reply(&mut turns, message, facts),
        };
        let turn = &mut turns[index];
        message.run_id.iter().for_each(|id| turn.add_id(id));
        turn.messages.push(message.clone());
    }
    for index in 1..turns.len() {
        if is_exchange_step(&turns[index - 1], &turns[index]) {
            turns[index].opening = Some(Prompt::Exchange);
        }
    }
    turns
}

/// Up to 2026.7 the host writes a run's text once more as a final message: its narration after a yield or an
/// abort, or its answer when the next turn is already under way. After a reset that copy begins the new transcript.
fn is_repeat(turns: &[Run], message: &Message) -> bool {
    let Some(copy) = message.reply().filter(|reply| reply.stop == Stop::Copied) else { return false };
    let mut earlier = turns.iter().rev().take(2).flat_map(|turn| turn.messages.iter().rev()).peekable();
    let is_source = |said: &Message| match said.reply().filter(|said| !said.text.is_empty()) {
        Some(said) if said.stop == Stop::Done => copy.text.ends_with(&*said.text),
        // Only the start of a long narration is kept.
        Some(said) if said.stop == Stop::ToolUse => {
            copy.text.ends_with(&*said.text) || copy.text.starts_with(&*said.text)
        }
        _ => false,
    };
    earlier.peek().is_none_or(|last| last.body == Body::Yield || matches!(last.stop(), Some(Stop::Aborted(_))))
        || earlier.any(is_source)
}

/// A yield aborts the model's stream, and 2026.5 shows that as a message until it takes it out again.
fn is_yields_abort(turns: &[Run], message: &Message) -> bool {
    let turn = turn_with_id(turns, message).or(turns.len().checked_sub(1));
    let yielded = turn.and_then(|index| turns[index].messages.last()).filter(|last| last.body == Body::Yield);
    let times = yielded.and_then(|yielded| yielded.at).zip(message.at);
    matches!(message.stop(), Some(Stop::Aborted(_)))
        && times.is_some_and(|(yielded_at, at)| at.is_within(ABORTS_WITHIN, yielded_at))
}

/// A restart notes a failure for each run whose registry row was left open, though that run may have ended long before.
fn is_late_failure(turns: &[Run], message: &Message, facts: &Facts) -> bool {
    if !matches!(message.stop(), Some(Stop::Failure(_))) {
        return false;
    }
    if let Some(index) = turn_with_id(turns, message) {
        return turns[index].messages.last().is_some_and(|last| last.body == Body::Reset);
    }
    // The run began before the messages that were read. Its row stands for it, in its right place.
    let row = facts.registry.iter().find(|row| message.run_id.as_ref() == Some(&row.id));
    row.is_some_and(|row| Some(row.created_at) < turns.first().and_then(Run::first_message_at))
}

fn open(turns: &mut Vec<Run>, opening: Option<Prompt>) -> usize {
    turns.push(Run { opening, ..Run::default() });
    turns.len() - 1
}

fn turn_with_id(turns: &[Run], message: &Message) -> Option<usize> {
    turns.iter().rposition(|turn| message.run_id.as_ref().is_some_and(|id| turn.ids.contains(id)))
}

fn turn_of_prompt(turns: &mut Vec<Run>, prompt: &Prompt, message: &Message, facts: &Facts) -> usize {
    if turns.last().is_some_and(|current| *prompt == Prompt::Steer || steers(current, prompt, message, facts)) {
        return turns.len() - 1;
    }
    let index = open(turns, Some(prompt.clone()));
    turns[index].lasting_id = message.run_id.clone().filter(|_| facts.transcript.has_searchable_prompts);
    index
}

/// Where replies name no run, a message between tool calls steers the turn unless a recorded start or end lies between them.
fn steers(current: &Run, prompt: &Prompt, message: &Message, facts: &Facts) -> bool {
    let Some(Message { at: Some(before), body: Body::ToolResult(_), run_id: None }) = current.messages.last() else {
        return false;
    };
    let of_registry =
        facts.registry.iter().flat_map(|row| [Some(row.created_at), row.end.as_ref().and_then(|end| end.at)]);
    let of_tasks = facts.tasks.iter().map(|task| task.end.as_ref()?.at);
    let of_entry = facts.lifecycle().into_iter().flat_map(|lifecycle| [lifecycle.started_at, lifecycle.ended_at]);
    let lies_between = |at: Time| at > *before && Some(at) <= message.at;
    matches!(prompt, Prompt::Fresh | Prompt::Sent(_) | Prompt::Announce)
        && message.at.is_some_and(|at| at.is_within(STEERS_WITHIN, *before))
        && !of_registry.chain(of_tasks).chain(of_entry).flatten().any(lies_between)
}

fn turn_of_reply(turns: &mut Vec<Run>, message: &Message, facts: &Facts) -> usize {
    if let Some(index) = turn_with_id(turns, message) {
        // A run that goes on after later prompts was steered by them. Its error may just be written late.
        let goes_on = message.is_tool_traffic() || message.final_text().is_some();
        let is_unanswered = |turn: &Run| turn.messages.iter().all(|message| message.prompt().is_some());
        if goes_on && turns[index + 1..].iter().all(is_unanswered) {
            for steer in turns.split_off(index + 1) {
                turns[index].ids.extend(steer.ids);
                turns[index].messages.extend(steer.messages);
            }
        }
        return index;
    }
    let is_announce = message.run_id.as_ref().is_some_and(RunId::is_announce);
    match turns.last() {
        None => open(turns, is_announce.then_some(Prompt::Announce)),
        Some(current) if continues(current, message, facts) => turns.len() - 1,
        // From 2026.7 the exchange's last step has no prompt: it is a second reply to the message that was sent.
        Some(current) if !is_announce && is_between_sessions(current) && !current.ends_in_yield() => {
            open(turns, Some(Prompt::Exchange))
        }
        Some(_) => open(turns, Some(Prompt::Announce)),
    }
}

fn continues(current: &Run, message: &Message, facts: &Facts) -> bool {
    let has_row = |id: &RunId| {
        facts.registry.iter().any(|row| row.id == *id) || facts.tasks.iter().any(|task| task.run_id == *id)
    };
    let is_over = current
        .messages
        .last()
        .is_some_and(|last| last.final_text().is_some() || matches!(last.body, Body::Yield | Body::Reset));
    match &message.run_id {
        // A prompt may bear the id of the request, and its replies that of the run.
        Some(id) => current.reply_id().is_none() && !is_over && !id.is_announce() && !current.ids.iter().any(has_row),
        None => message.reply().is_none() || !is_over,
    }
}

fn is_between_sessions(turn: &Run) -> bool {
    matches!(turn.opening, Some(Prompt::Sent(_) | Prompt::Exchange))
}

/// Only the steps of the exchange invite these words, so the message that they answer was such a step.
fn is_exchange_step(previous: &Run, turn: &Run) -> bool {
    let has_sent = || previous.messages.iter().any(|message| matches!(message.receipt(), Some(Receipt::Send(_))));
    let [_, reply] = &turn.messages[..] else { return false };
    matches!(turn.opening, Some(Prompt::Sent(_)))
        && reply.final_text().is_some_and(|text| matches!(text.trim(), "ANNOUNCE_SKIP" | "REPLY_SKIP"))
        && (is_between_sessions(previous) || has_sent())
        && !previous.ends_in_yield()
}
