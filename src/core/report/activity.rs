//! What a run has been doing, for a caller who must tell work from a hang or a loop.

use std::sync::Arc;

use crate::facts::{Answer, Body, Message, Stop, TaskKind, ToolCall, Usage};
use crate::runs::Run;
use crate::time::Time;

/// This many identical failing calls in a row are a loop.
const LOOP: usize = 3;

/// The latest thing that it said, finished or not.
pub fn last_text(run: &Run) -> Option<Arc<str>> {
    let of_log = run.log.as_ref().and_then(|log| log.last_text.clone());
    let of_record = || run.record.as_ref()?.turns.last()?.last_text.clone();
    let said = || {
        run.messages.iter().rev().find_map(|message| match &message.body {
            Body::Reply(reply) if !matches!(reply.stop, Stop::Error(_) | Stop::Failure(_)) => {
                Answer::new(reply.text.clone(), false).text().cloned()
            }
            Body::Delivered(text) => Some(text.clone()),
            _ => None,
        })
    };
    let of_task = || run.task(TaskKind::Acp)?.copy.as_ref()?.text().cloned();
    of_log.or_else(of_record).or_else(said).or_else(of_task)
}

pub fn last_active_at(run: &Run) -> Option<Time> {
    let others = [
        run.lifecycle.as_ref().and_then(|lifecycle| lifecycle.started_at),
        run.registry.as_ref().map(|row| row.created_at),
        run.record.as_ref().and_then(|record| record.used_at),
        run.log.as_ref().and_then(|log| log.last_active_at),
    ];
    others.into_iter().chain([run.started_at(), run.last_message_at()]).flatten().max()
}

/// The tool that it is in.
pub fn tool(run: &Run) -> Option<String> {
    let messages = run.last_turn();
    let unanswered = messages.iter().rposition(|message| message.reply().is_some()).and_then(|index| {
        let results =
            messages[index..].iter().filter(|message| matches!(message.body, Body::ToolResult(_) | Body::Yield));
        messages[index].reply()?.calls.get(results.count())
    });
    let of_record = || run.record.as_ref()?.turns.last()?.activity.as_deref().map(String::from);
    unanswered
        .map(|call| call.name.to_string())
        .or_else(|| run.log.as_ref().map_or_else(of_record, |log| log.activity.clone()))
}

pub fn tool_calls(run: &Run) -> Option<usize> {
    let counts = [
        Some(run.messages.iter().filter_map(Message::reply).map(|reply| reply.calls.len()).sum()),
        run.tasks.iter().filter_map(|task| task.tool_calls).max(),
        run.record.as_ref().and_then(|record| Some(record.turns.last()?.tool_calls)),
        run.log.as_ref().and_then(|log| log.tool_calls),
    ];
    counts.into_iter().flatten().max().filter(|_| run.has_begun())
}

/// The tool that it keeps calling in the same way and in vain, and how often.
pub fn failing_call(run: &Run) -> Option<(Arc<str>, usize)> {
    let (mut repeated, mut count, mut has_failed): (Option<&[ToolCall]>, _, _) = (None, 0, false);
    for message in run.last_turn().iter().rev() {
        match &message.body {
            Body::ToolResult(result) if result.is_error => has_failed = true,
            Body::Reply(reply) if *repeated.get_or_insert(&reply.calls) == reply.calls => {
                count += usize::from(std::mem::take(&mut has_failed))
            }
            _ => break,
        }
    }
    (count >= LOOP).then_some((repeated?.first()?.name.clone(), count))
}

pub fn usage(run: &Run) -> Option<Usage> {
    let replies = || run.messages.iter().filter_map(Message::reply);
    let summed = || replies().filter_map(|reply| reply.usage).reduce(Usage::plus).filter(|_| run.has_its_prompt());
    // For claude-cli the host counts only the model's last reply.
    let cost_usd = run.usage.and_then(|usage| usage.cost_usd);
    let of_last_turn = run.log.as_ref().and_then(|log| Some(Usage { cost_usd, ..log.usage? })).or(run.usage);
    let of_only_turn = of_last_turn.filter(|_| run.earlier_messages == 0);
    let of_tasks = || run.tasks.iter().find_map(|task| task.usage);
    of_only_turn.or_else(of_tasks).or_else(summed).or(of_last_turn).or_else(|| run.record.as_ref()?.usage)
}

pub fn model(run: &Run) -> Option<Arc<str>> {
    let of_reply = run.messages.iter().rev().find_map(|message| message.reply()?.model.clone());
    of_reply.or_else(|| run.tasks.iter().find_map(|task| task.model.clone())).or_else(|| run.model.clone())
}
