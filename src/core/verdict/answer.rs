//! A run's own text: never narration, thinking, tool output or another run's answer.

use std::sync::Arc;

use crate::facts::{Answer, Body, Collector, Message, Origin, Prompt, Speech, TaskKind};
use crate::runs::Run;

/// This much of an answer's start is enough to find where it begins, after the narration.
const RECOGNISED_CHARS: usize = 200;

/// `None` if there may have been an answer, and it cannot be read.
pub fn of(run: &Run) -> Option<Answer> {
    if let Some(json) = structured(run) {
        return Some(Answer::Whole(json.clone()));
    }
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

/// The host stores all that an ACP agent or a CLI backend said in a turn as one text. The agent's own files show
/// where the answer begins, but may have cut it or lost its white space.
fn without_narration(run: &Run, said: Answer) -> Answer {
    let Some(text) = said.text() else { return said };
    let of_record = run.record.as_ref().and_then(|record| record.turns.last());
    let of_record = of_record.and_then(|turn| Some((turn.answer.as_ref()?, turn.narration_chars)));
    let of_log = run.log.as_ref().and_then(|log| log.answer.clone()).map(|answer| Answer::new(answer, false));
    let start =
        of_record.into_iter().chain(of_log.iter().map(|answer| (answer, 0))).find_map(
            |(answer, narration)| match answer {
                Answer::Whole(answer) => start_of_ending(text, answer),
                Answer::Cut(answer) => start_after(text, narration, answer),
                Answer::Silent => start_of_ending(text, "NO_REPLY"),
                Answer::Empty => None,
            },
        );
    match start {
        Some(start) if !text[..start].trim().is_empty() => Answer::new(text[start..].into(), said.is_cut()),
        _ => said,
    }
}

fn letters(text: &str) -> impl DoubleEndedIterator<Item = (usize, char)> + Clone {
    text.char_indices().filter(|(_, letter)| !letter.is_whitespace())
}

/// Where `ending` begins in `text`, if that ends with it.
fn start_of_ending(text: &str, ending: &str) -> Option<usize> {
    let mut backwards = letters(text).rev();
    letters(ending).rev().try_fold(text.len(), |_, (_, wanted)| {
        backwards.next().filter(|(_, letter)| *letter == wanted).map(|(at, _)| at)
    })
}

/// Where `answer` begins in `text`, after at least `narration` letters.
fn start_after(text: &str, narration: usize, answer: &str) -> Option<usize> {
    letters(text).skip(narration).map(|(at, _)| at).find(|at| starts_alike(&text[*at..], answer))
}

fn starts_alike(text: &str, start: &str) -> bool {
    let mut own = letters(text);
    letters(start).take(RECOGNISED_CHARS).all(|(_, wanted)| own.next().is_some_and(|(_, letter)| letter == wanted))
}

fn sums_up(summary: &str, text: &str) -> bool {
    starts_alike(text, summary.trim_end_matches('…'))
}
