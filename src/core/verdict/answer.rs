//! A run's own text: never narration, thinking, tool output or another run's answer.

use std::char::REPLACEMENT_CHARACTER;
use std::sync::Arc;

use super::narration::{starts_alike, without_narration};
use crate::facts::{Answer, Body, Collector, Message, Origin, Prompt, Speech, TaskKind};
use crate::runs::Run;

/// `None` if there may have been an answer, and it cannot be read.
pub fn of(run: &Run) -> Option<Answer> {
    if let Some(json) = structured(run) {
        return Some(Answer::Whole(json.clone()));
    }
    as_recorded(run).map(|answer| undamaged(run, &answer).map_or(answer, Answer::Whole))
}

/// codex-acp garbles a character that falls between two reads of its pipe. Codex's own log has it whole.
fn undamaged(run: &Run, answer: &Answer) -> Option<Arc<str>> {
    let damaged = answer.text().filter(|text| text.contains(REPLACEMENT_CHARACTER))?;
    let logged = run.log.as_ref()?.answer.as_ref()?;
    let mut pieces = damaged.split(REPLACEMENT_CHARACTER).map(str::trim);
    pieces.try_fold(&**logged, |rest, piece| Some(rest.split_once(piece)?.1))?;
    Some(logged.clone())
}

fn as_recorded(run: &Run) -> Option<Answer> {
    let said = in_transcript(run);
    let summary = run.task(TaskKind::Cron).and_then(|row| row.copy.as_ref());
    match (said, registry_reply(run)) {
        (Some(said @ (Answer::Whole(_) | Answer::Cut(_))), _) => Some(match summary {
            // A cron run that delegates is summed up by its child's words.
            Some(summary) if summary.text().zip(said.text()).is_some_and(|(summary, text)| !sums_up(summary, text)) => {
                summary.clone()
            }
            _ => without_narration(run, said),
        }),
        _ if let Some(sent) = sent_to_conversation(run) => Some(Answer::Whole(sent)),
        (Some(Answer::Empty), Some(Answer::Silent)) => Some(Answer::Silent),
        (Some(wordless), _) => Some(wordless),
        (None, Some(reply)) if !reply.is_cut() => Some(without_narration(run, reply.clone())),
        (None, _) => best_copy(run),
    }
}

/// The JSON that a collector submitted for its `outputSchema`.
pub fn structured(run: &Run) -> Option<&Arc<str>> {
    match run.registry.as_ref()?.collector.as_ref()? {
        Collector::Judged { structured, .. } => structured.as_ref(),
        Collector::Unjudged => None,
    }
}

/// Whether no later write can add to the text.
pub fn is_written(run: &Run) -> bool {
    let said_nothing = run
        .record
        .as_ref()
        .is_some_and(|record| record.closed && record.turns.iter().all(|turn| turn.answer.is_none()));
    // Codex's own children have a task row and nothing else.
    let is_summed_up = run.registry.is_none() && !run.has_begun() && matches!(best_copy(run), Some(Answer::Whole(_)));
    said_nothing
        || is_summed_up
        || structured(run).is_some()
        || run.task(TaskKind::Cron).is_some()
        || registry_reply(run).is_some_and(|reply| !reply.is_cut())
        || in_transcript(run).is_some()
        || sent_to_conversation(run).is_some()
}

/// `None` if the run's messages do not end with a final one.
fn in_transcript(run: &Run) -> Option<Answer> {
    run.last_message()?;
    let mut wordless = None;
    for message in run.messages.iter().rev().filter(|message| message.body != Body::Reset) {
        match message.answer() {
            Some(Answer::Silent) => wordless = Some(Answer::Silent),
            Some(Answer::Empty) => wordless = wordless.or(Some(Answer::Empty)),
            Some(answer) => return Some(answer),
            // A run that answered, was woken by a late child and had nothing to add has still answered.
            None if wordless.is_some() && message.prompt() == Some(&Prompt::Announce) => {}
            None => break,
        }
    }
    wordless
}

fn registry_reply(run: &Run) -> Option<&Answer> {
    run.registry.as_ref()?.reply.as_ref()
}

/// What it last said with the `message` tool: its last messages with no other tool call in between.
fn sent_to_conversation(run: &Run) -> Option<Arc<str>> {
    let messages = run.last_turn();
    // Up to 2026.7 the host makes no note of a delivery, and only the call shows it.
    let has_notes = messages.iter().any(|message| matches!(message.body, Body::Delivered(_)));
    let (mut texts, mut was_refused) = (Vec::new(), false);
    for message in messages.iter().rev() {
        match &message.body {
            Body::Delivered(text) => texts.push(&**text),
            Body::ToolResult(result) => was_refused = result.is_error,
            Body::Reply(reply) => {
                let sent = reply.calls.iter().rev().filter_map(|call| match &call.speech {
                    Some(Speech::Message(text)) if !has_notes && !was_refused => Some(&**text),
                    _ => None,
                });
                texts.extend(sent);
                if !texts.is_empty() && reply.calls.iter().any(|call| &*call.name != "message") {
                    break;
                }
            }
            _ => {}
        }
    }
    texts.reverse();
    Some(texts.join("\n\n").into()).filter(|text: &Arc<str>| !text.trim().is_empty())
}

fn best_copy(run: &Run) -> Option<Answer> {
    let has_gaps = run.last_turn().iter().any(|message| message.body == Body::Gap);
    // If the transcript shows the run at work and then no answer, a copy of its text is mere narration.
    let shows_no_answer = !has_gaps && run.last_turn().iter().any(Message::is_tool_traffic);
    // A row that replaced another may have inherited its copy.
    let of_registry = run.registry.iter().filter(|row| row.origin == Origin::Spawn).filter_map(|row| row.copy.as_ref());
    let of_record = run.record.iter().filter_map(|record| record.turns.last()?.answer.as_ref());
    let of_tasks = run.tasks.iter().filter(|task| task.kind != TaskKind::Turn).filter_map(|task| task.copy.as_ref());
    let copies = of_record.chain(of_registry).chain(of_tasks).filter(|_| !shows_no_answer);
    let best = registry_reply(run).into_iter().chain(copies).rev().max_by_key(|copy| match copy {
        Answer::Whole(_) | Answer::Silent => usize::MAX,
        Answer::Cut(text) => text.len(),
        Answer::Empty => 0,
    });
    let is_all_read =
        !has_gaps && (!run.last_turn().is_empty() || run.record.is_some() || run.task(TaskKind::Cron).is_some());
    best.cloned().or(is_all_read.then_some(Answer::Empty))
}

fn sums_up(summary: &str, text: &str) -> bool {
    starts_alike(text, summary.trim_end_matches('…'))
}
