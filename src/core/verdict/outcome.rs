//! Whether a run has ended, and how. Each source has its say, in the order of `PRECEDENCE`.

use crate::facts::{Audit, Body, Collector, End, Message, Outcome, Status, Stop, TaskKind};
use crate::runs::{NextTurn, Run};
use crate::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EndSource {
    AgentLog,
    Collector,
    CronRow,
    AcpTask,
    Registry,
    Entry,
    Task,
    Queue,
    Audit,
    Transcript,
    AcpxRecord,
}

/// What one source says of a run.
enum SourceSays {
    AtWork,
    /// With `Outcome::Unknown`, a later source may still name a bad outcome.
    Ended(End),
    /// It knows how the run ended better than later sources do, but leaves it to them to say that it has.
    IfEnded(End),
}

type Ask = fn(&Run) -> Option<SourceSays>;

const PRECEDENCE: [(EndSource, Ask); 11] = [
    (EndSource::AgentLog, agent_log),
    (EndSource::Collector, collector),
    (EndSource::CronRow, |run| Some(ended_or_at_work(run.task(TaskKind::Cron)?.end.as_ref()))),
    (EndSource::AcpTask, acp_task),
    (EndSource::Registry, registry),
    (EndSource::Entry, entry),
    (EndSource::Task, task),
    (EndSource::Queue, queue),
    (EndSource::Audit, audit),
    (EndSource::Transcript, transcript),
    (EndSource::AcpxRecord, acpx_record),
];

pub struct Ending {
    pub end: End,
    /// The source that named the outcome.
    pub source: EndSource,
}

/// `None` while the run is at work.
pub fn of(run: &Run, has_session: bool) -> Option<Ending> {
    let mut statements = PRECEDENCE.iter().filter_map(|(source, ask)| Some((*source, ask(run)?)));
    let mut better = None;
    let mut ending = loop {
        match statements.next() {
            Some((source, SourceSays::IfEnded(end))) => drop(better.get_or_insert(Ending { end, source })),
            Some((source, SourceSays::Ended(end))) => break Ending { end, source },
            // Nothing can add to the transcript of a deleted session.
            Some((EndSource::Task | EndSource::Transcript, SourceSays::AtWork))
                if !has_session && !run.messages.is_empty() =>
            {
                break Ending { end: by_last_message(run), source: EndSource::Transcript };
            }
            Some((_, SourceSays::AtWork)) => return None,
            None => {
                break Ending {
                    end: End { at: None, outcome: Outcome::Unknown, error: None },
                    source: EndSource::Transcript,
                };
            }
        }
    };
    if ending.end.outcome == Outcome::Unknown {
        better = better.or(statements.find_map(|(source, statement)| match statement {
            SourceSays::Ended(end)
                if end.outcome.is_bad() || (source == EndSource::Entry && end.outcome == Outcome::Ok) =>
            {
                Some(Ending { end, source })
            }
            _ => None,
        }));
    }
    // Whatever goes wrong in a run that is being stopped, it was stopped.
    if let Some(Ending { end, source }) = better.filter(|_| ending.end.outcome != Outcome::Cancelled) {
        ending = Ending { end: End { at: ending.end.at.or(end.at), ..end }, source };
    }
    ending.end.error = cause(run, &ending.end);
    Some(ending)
}

fn ended_or_at_work(end: Option<&End>) -> SourceSays {
    end.cloned().map_or(SourceSays::AtWork, SourceSays::Ended)
}

/// Codex and Claude can end a turn in good order with a provider's error as its text.
fn agent_log(run: &Run) -> Option<SourceSays> {
    let error = run.log.as_ref()?.error.clone()?;
    Some(SourceSays::IfEnded(End { at: None, outcome: Outcome::Failed, error: Some(error) }))
}

/// The host checks a collector's answer against its schema only after recording the end.
fn collector(run: &Run) -> Option<SourceSays> {
    let row = run.registry.as_ref()?;
    let Some(Collector::Judged { outcome, error, .. }) = &row.collector else { return None };
    let error = error.clone().or_else(|| row.end.as_ref()?.error.clone());
    Some(SourceSays::Ended(End { at: row.end.as_ref().and_then(|end| end.at), outcome: *outcome, error }))
}

/// The other records can call a cancelled ACP turn a success or a timeout, and stay open after a crash.
fn acp_task(run: &Run) -> Option<SourceSays> {
    let rows = || run.tasks.iter().filter(|task| task.kind == TaskKind::Acp);
    let ends = rows().filter_map(|task| task.end.as_ref());
    let bad = ends.filter(|end| matches!(end.outcome, Outcome::Cancelled | Outcome::Failed)).min_by_key(|end| end.at);
    match (bad, entry(run)) {
        (Some(end), Some(SourceSays::Ended(_))) => Some(SourceSays::Ended(end.clone())),
        (Some(end), _) => Some(SourceSays::IfEnded(end.clone())),
        (None, Some(SourceSays::Ended(end)))
            if end.outcome == Outcome::Failed && rows().any(|task| task.end.is_none()) =>
        {
            Some(SourceSays::Ended(end))
        }
        (None, _) => None,
    }
}

fn registry(run: &Run) -> Option<SourceSays> {
    let end = run.registry.as_ref()?.end.as_ref();
    // A reset can leave the row of the run that it cut off open.
    (end.is_some() || !run.was_reset()).then(|| ended_or_at_work(end))
}

fn entry(run: &Run) -> Option<SourceSays> {
    let lifecycle = run.lifecycle.as_ref()?;
    let ended = |outcome| SourceSays::Ended(End { at: lifecycle.ended_at, outcome, error: lifecycle.error.clone() });
    Some(match lifecycle.status {
        Status::Ended(outcome) => ended(outcome),
        Status::Interrupted => ended(Outcome::Failed),
        Status::Running | Status::Yielded => SourceSays::AtWork,
    })
}

fn task(run: &Run) -> Option<SourceSays> {
    let end = run.tasks.first()?.end.as_ref();
    // A crash or an upgrade can leave a row open for good.
    (end.is_some() || run.messages.is_empty() || !is_overtaken(run)).then(|| ended_or_at_work(end))
}

fn queue(run: &Run) -> Option<SourceSays> {
    let input = run.queued.as_ref()?;
    let error = Some("The message was dropped before its turn came.".into());
    Some(ended_or_at_work(input.is_dropped.then_some(&End {
        at: Some(input.accepted_at),
        outcome: Outcome::Cancelled,
        error,
    })))
}

fn audit(run: &Run) -> Option<SourceSays> {
    if let Some(Audit::EndedBadly(end)) = &run.audit { Some(SourceSays::Ended(end.clone())) } else { None }
}

fn transcript(run: &Run) -> Option<SourceSays> {
    let last = run.last_message()?;
    let is_mid_turn = last.prompt().is_some() || (last.is_tool_traffic() && last.body != Body::Yield);
    Some(if is_mid_turn && !is_overtaken(run) { SourceSays::AtWork } else { SourceSays::Ended(by_last_message(run)) })
}

fn acpx_record(run: &Run) -> Option<SourceSays> {
    let record = run.record.as_ref()?;
    let end = End { at: record.closed_at.as_deref().and_then(Time::parse), outcome: Outcome::Unknown, error: None };
    Some(ended_or_at_work(record.closed.then_some(&end)))
}

/// Whether the session has gone on to something else.
fn is_overtaken(run: &Run) -> bool {
    run.was_reset() || matches!(run.next_turn, Some(NextTurn::Started(_) | NextTurn::Written))
}

fn by_last_message(run: &Run) -> End {
    let last = run.last_message();
    let has_delivered = run.last_turn().iter().rev().take(2).any(|message| matches!(message.body, Body::Delivered(_)));
    let (outcome, error) = match (last.map(|message| &message.body), last.and_then(Message::stop)) {
        (Some(Body::Yield), _) if !run.was_reset() => (Outcome::Ok, None),
        (_, Some(Stop::Done | Stop::Copied | Stop::Length)) => (Outcome::Ok, None),
        (_, Some(Stop::Error(error) | Stop::Failure(error))) => (Outcome::Failed, error.clone()),
        _ if run.noted_abort == Some(Outcome::TimedOut) => (Outcome::TimedOut, None),
        (_, Some(Stop::Aborted(error))) => (Outcome::of_abort(error.as_deref()), error.clone()),
        (Some(Body::Gap), _) => (Outcome::Unknown, None),
        // The `message` tool can end a turn.
        _ if has_delivered => (Outcome::Ok, None),
        _ if run.was_reset() => (Outcome::Cancelled, Some("The session was reset before the run answered.".into())),
        _ => (Outcome::Cancelled, Some("The run was cut off before it answered.".into())),
    };
    End { at: last.and_then(|message| message.at), outcome, error }
}

/// The host's own words for a failure are often generic, and the provider's or the agent's say why.
fn cause(run: &Run, end: &End) -> Option<String> {
    let error = end.error.clone().filter(|_| end.outcome.is_bad());
    let errors = run.last_turn().iter().rev().map_while(|message| match message.stop()? {
        Stop::Error(cause) | Stop::Failure(cause) => Some(cause.as_deref()),
        _ => None,
    });
    // The host's note of a failure repeats its own words, after the provider's.
    let of_provider = errors.flatten().find(|cause| !error.as_ref().is_some_and(|error| cause.contains(error)));
    let is_generic = error.as_ref().is_some_and(|error| error.contains("Internal error"));
    let of_agent =
        run.record.as_ref().filter(|_| is_generic).and_then(|record| record.turns.last()?.last_text.as_deref());
    match (error, of_provider.or(of_agent).filter(|_| end.outcome == Outcome::Failed)) {
        (Some(error), Some(cause)) if !error.contains(cause) => Some(format!("{error} ({})", cause.trim())),
        (error, cause) => error.or(cause.map(String::from)),
    }
}
