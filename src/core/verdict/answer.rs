//! Finds a run's own text: never narration, thinking, tool output or another run's answer.

use std::sync::Arc;

use super::turn::{Turn, Witness};
use crate::facts::{Answer, Body, Facts, Message, Origin, Prompt, Stop, TaskKind};
use crate::time::Time;

/// The turn's messages, without what the host added by itself.
pub fn own_messages<'a>(turn: &Turn<'a>) -> Vec<&'a Message> {
    let (mut messages, ends_in_automatic_turn) = without_additions(turn.messages);
    // The records of an automatic turn stand for the real one before it.
    if let Some(start) = turn.started_at.filter(|_| !ends_in_automatic_turn && !turn.ended_before_it_began()) {
        messages.retain(|message| !message.is_before(start));
    }
    // A queued turn's recorded start can lie in the turn before it.
    let first_own = messages.iter().position(|message| message.run_id.is_some() && message.run_id == turn.id);
    messages.drain(..first_own.unwrap_or(0));
    if let Witness::Registry(run) = turn.witness
        && !turn.is_newest
    {
        let ended_at = run.end.as_ref().and_then(|end| end.at);
        messages.retain(|message| message.at <= ended_at || message.run_id.as_ref().is_none_or(|id| *id == run.id));
    }
    messages
}

fn without_additions(all: &[Message]) -> (Vec<&Message>, bool) {
    let mut kept: Vec<&Message> = Vec::new();
    let (mut is_automatic, mut was_sent, mut was_sent_before) = (false, false, false);
    for message in all {
        let previous = kept.last().copied();
        match (&message.body, previous.map(|previous| &previous.body)) {
            (Body::Prompt(kind, _), _) => {
                is_automatic = *kind == Prompt::Automatic;
                if !is_automatic {
                    (was_sent_before, was_sent) = (was_sent, matches!(kind, Prompt::Sent(_)));
                }
            }
            // Up to 2026.7 the host repeats a run's narration as a final message after a yield or an abort.
            (Body::Reply(Stop::Copied, _), Some(Body::Yield | Body::Reply(Stop::Aborted(_), _))) => continue,
            // It may also repeat an answer when the next turn is already under way.
            (Body::Reply(Stop::Copied, copy), _) if kept.iter().any(|said| is_source_of(copy, said)) => continue,
            (Body::Yield, _) => was_sent = false,
            // Only the exchange's own steps invite these words, so the prompt before one was such a step too.
            (Body::Reply(Stop::Done, text), Some(Body::Prompt(Prompt::Sent(_), _)))
                if !is_automatic && was_sent_before && matches!(text.trim(), "ANNOUNCE_SKIP" | "REPLY_SKIP") =>
            {
                kept.pop();
                is_automatic = true;
            }
            // From 2026.7 the exchange's last step has no prompt: it is a second reply to the one that was sent.
            (Body::Reply(..), _)
                if was_sent && previous.is_some_and(|previous| is_reply_of_other_run(previous, message)) =>
            {
                is_automatic = true
            }
            _ => {}
        }
        if !is_automatic {
            kept.push(message);
        }
    }
    (kept, is_automatic)
}

fn is_source_of(copy: &str, said: &Message) -> bool {
    matches!(&said.body, Body::Reply(Stop::Done, text) if !text.is_empty() && copy.ends_with(&**text))
}

fn is_reply_of_other_run(previous: &Message, message: &Message) -> bool {
    previous.final_text().is_some() && (message.run_id.is_none() || message.run_id != previous.run_id)
}

pub fn ends_in_yield(messages: &[Message]) -> bool {
    without_additions(messages).0.last().is_some_and(|last| last.body == Body::Yield)
}

/// `None` if the turn's messages do not end with a final one.
fn in_transcript(turn: &Turn) -> Option<Answer> {
    let mut wordless = None;
    for message in own_messages(turn).into_iter().rev() {
        match (&message.body, message.final_text()) {
            (body, Some(text)) => match Answer::new(text.clone(), matches!(body, Body::Reply(Stop::Length, _))) {
                Answer::Silent => wordless = Some(Answer::Silent),
                Answer::Empty => wordless = wordless.or(Some(Answer::Empty)),
                answer => return Some(answer),
            },
            // A run that answered, was woken by a late child and had nothing to add has still answered.
            (Body::Prompt(Prompt::Resume, _), _) if wordless.is_some() => {}
            _ => break,
        }
    }
    wordless
}

fn hosts_reading<'a>(turn: &Turn<'a>) -> Option<&'a Answer> {
    if let Witness::Registry(run) = turn.witness { run.reply.as_ref() } else { None }
}

/// Whether no later write can add to the text.
pub fn is_final(facts: &Facts, turn: &Turn) -> bool {
    let said_nothing = facts
        .record
        .as_ref()
        .is_some_and(|record| record.closed && record.message_count > 0 && record.answer.is_none());
    said_nothing
        || hosts_reading(turn).is_some_and(|reply| !matches!(reply, Answer::Cut(_)))
        || in_transcript(turn).is_some()
}

/// `None` if there may have been an answer, and it cannot be read.
pub fn of(facts: &Facts, turn: &Turn) -> Option<Answer> {
    let has_gaps = own_messages(turn).iter().any(|message| message.body == Body::Gap);
    match (in_transcript(turn), hosts_reading(turn)) {
        (Some(Answer::Empty), Some(Answer::Silent)) => return Some(Answer::Silent),
        (Some(answer), _) => return Some(answer),
        (None, Some(reply)) if !matches!(reply, Answer::Cut(_)) => return Some(reply.clone()),
        _ => {}
    }
    // If the transcript shows the run at work and then no answer, the older kind of copy is mere narration.
    let shows_no_answer = !has_gaps && own_messages(turn).iter().any(|message| message.is_tool_traffic());
    let copies = hosts_reading(turn).into_iter().chain(copies(facts, turn).filter(|_| !shows_no_answer));
    let best = copies.rev().max_by_key(|copy| match copy {
        Answer::Whole(_) | Answer::Silent => usize::MAX,
        Answer::Cut(text) => text.len(),
        Answer::Empty => 0,
    });
    best.cloned().or((!has_gaps).then_some(Answer::Empty))
}

/// Best first.
fn copies<'a>(facts: &'a Facts, turn: &Turn<'a>) -> impl DoubleEndedIterator<Item = &'a Answer> {
    // A record that replaced another may have inherited its copy.
    let registry = if let Witness::Registry(run) = turn.witness {
        run.copy.as_ref().filter(|_| run.origin == Origin::Spawn)
    } else {
        None
    };
    let record = facts
        .record
        .as_ref()
        .filter(|record| turn.is_newest && (record.prompted_at.is_none() || record.prompted_at >= turn.started_at));
    let is_resumed = matches!(turn.witness, Witness::Registry(run) if run.origin == Origin::Resume);
    let tasks: Vec<_> = turn
        .tasks(facts)
        .filter(|task| task.kind != TaskKind::Turn && !is_resumed)
        .filter_map(|task| task.copy.as_ref())
        .collect();
    registry.into_iter().chain(record.and_then(|record| record.answer.as_ref())).chain(tasks)
}

/// When the prompt that led to the answer was written or, if that is out of reach, a message since.
pub fn anchor(turn: &Turn) -> Option<Time> {
    let messages = own_messages(turn);
    let prompt =
        messages.iter().rfind(|message| matches!(&message.body, Body::Prompt(kind, _) if *kind != Prompt::Resume));
    prompt.or(messages.first())?.at
}

/// The latest thing that the run said, finished or not.
pub fn last_text(facts: &Facts, turn: &Turn) -> Option<Arc<str>> {
    let said = own_messages(turn).into_iter().rev().find_map(|message| match &message.body {
        Body::Reply(stop, text) if !matches!(stop, Stop::Error(_)) => Answer::new(text.clone(), false).text().cloned(),
        _ => None,
    });
    said.or_else(|| {
        copies(facts, turn).filter(|_| facts.key.is_acp() || !facts.is_known_to_host()).find_map(Answer::text).cloned()
    })
}
