//! A report in words for people. Its own `hint` is written for a model, and is shown only as JSON.

use std::time::Duration;

use sessions_wait_core::facts::Outcome;
use sessions_wait_core::home::Home;
use sessions_wait_core::key::SessionKey;
use sessions_wait_core::report::{Needs, Report, Unfinished, WokeFor};
use sessions_wait_core::targets::ID_CHARS;
use sessions_wait_core::time::Time;

use super::one_line;
use super::units::duration;

/// What its parent called it, or else its key without what most keys share.
pub fn name(report: &Report) -> String {
    let Some(about) = report.about() else { return one_line(report.key()) };
    let key = &about.session_key;
    let of_key = || match key.child_id() {
        Some(id) => format!("{}{}", &key.bare()[..key.bare().len() - id.len()], &id[..ID_CHARS]),
        None => key.to_string(),
    };
    let label = about.label.iter().chain(&about.task_name).map(|label| one_line(label)).find(|label| !label.is_empty());
    label.unwrap_or_else(|| one_line(&of_key()))
}

/// Empty if it has neither a label nor a task name.
pub fn label(report: &Report) -> String {
    let label = report.about().and_then(|about| about.label.as_deref().or(about.task_name.as_deref()));
    one_line(label.unwrap_or_default())
}

/// The start of a child's id, which is a target too. Other sessions have none.
pub fn short_key(report: &Report) -> String {
    SessionKey::from(report.key()).child_id().map_or_default(|id| id[..ID_CHARS].into())
}

/// The outcome, else the phase, else the status, as JSON spells it.
pub fn state(report: &Report) -> String {
    let word = match report {
        Report::Closed(closed) => serde_json::to_value(closed.outcome),
        Report::Timeout { unfinished, .. } | Report::Running(unfinished) => serde_json::to_value(unfinished.phase),
        other => serde_json::to_value(other).map(|mut report| report["status"].take()),
    };
    word.ok().and_then(|word| word.as_str().map(String::from)).unwrap_or_default()
}

pub fn state_or_need(report: &Report) -> String {
    match report.unfinished().and_then(|unfinished| unfinished.needs) {
        Some(Needs::Answer) => "needs_answer".into(),
        Some(Needs::Approval) => "needs_approval".into(),
        None => state(report),
    }
}

/// The first line of its error or its question.
pub fn error_or_question(report: &Report) -> Option<String> {
    let text = match report {
        Report::Closed(closed) => closed.error.as_ref(),
        Report::Error { error, .. } => Some(error),
        _ => report.unfinished()?.question.as_ref(),
    };
    text.map(|text| first_line(text))
}

pub fn first_line(text: &str) -> String {
    one_line(text.trim_start().lines().next().unwrap_or_default())
}

/// What there is to say about it beside its result, in sentences.
pub fn remarks(report: &Report, home: &Home) -> Vec<String> {
    let mut remarks = Vec::new();
    match report {
        Report::Closed(closed) => {
            remarks.extend(closed.error.clone());
            if closed.outcome == Outcome::Unknown {
                remarks.push("No record says how it ended.".into());
            }
            if closed.silent {
                remarks.push("It chose to say nothing.".into());
            }
            if closed.result_partial {
                remarks.push("Its whole answer is no longer on record.".into());
            }
            let missing = closed.artifacts.iter().flat_map(|artifacts| &artifacts.missing);
            remarks.extend(missing.map(|glob| format!("It wrote no file that matches {glob}.")));
        }
        Report::Timeout { unfinished, .. } | Report::Running(unfinished) => remarks.extend(at_work(unfinished)),
        Report::NotFound { .. } => remarks.push(format!("Nothing in {} matches.", home.state_dir.display())),
        Report::Ambiguous { .. } => remarks.push("Several sessions match: pass one's key, or --after.".into()),
        Report::Error { error, .. } => remarks.push(error.clone()),
    }
    let last_text = report.about().and_then(|about| about.last_message.as_ref());
    let is_question = |text: &&String| report.unfinished().is_some_and(|one| one.question.as_ref() == Some(*text));
    remarks.extend(last_text.filter(|text| !is_question(text)).map(|text| format!("Last text: {}", one_line(text))));
    remarks
}

fn at_work(unfinished: &Unfinished) -> Option<String> {
    let in_tool = unfinished.activity.as_ref().map_or_default(|tool| format!(", in {tool}"));
    match (unfinished.needs, &unfinished.question, unfinished.about.idle_seconds) {
        (Some(Needs::Answer), Some(question), _) => Some(format!("It asks: {question}")),
        (Some(Needs::Answer), None, _) => Some("It has paused for a message.".into()),
        (Some(Needs::Approval), ..) => Some(format!("It waits for an approval{in_tool}.")),
        (None, _, Some(idle)) if unfinished.woke_for == Some(WokeFor::Idle) || idle >= 60 => {
            Some(format!("It has done nothing for {}{in_tool}.", duration(Duration::from_secs(idle))))
        }
        (None, ..) => unfinished.about.started_at.is_none().then(|| "No run has started yet.".into()),
    }
}

/// How long it took, or has taken so far.
pub fn elapsed(report: &Report) -> String {
    let elapsed = || {
        let about = report.about()?;
        Some(duration(about.ended_at.or(report.unfinished().map(|_| Time::now()))?.since(about.started_at?)))
    };
    elapsed().unwrap_or_default()
}

pub fn age(report: &Report) -> String {
    let started_at = report.about().and_then(|about| about.started_at);
    started_at.map_or_default(|at| format!("{} ago", duration(Time::now().since(at))))
}
