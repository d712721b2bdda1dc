//! The one line that the people in a chat see during a wait. It is public, so it holds none of a child's text.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::report::{Needs, Report};
use crate::verdict::Phase;
use crate::wait::Progress;

/// Channels limit how often a message may be edited.
const AT_MOST_EVERY: Duration = Duration::from_secs(1);
const AT_LEAST_EVERY: Duration = Duration::from_secs(15);
/// A line is held back for this long, so that it has the first report of each of a group's members.
const FIRST_REPORTS_WITHIN: Duration = Duration::from_millis(100);
const NAMED_AT_MOST: usize = 4;
const LABEL_CHARS: usize = 40;

/// Each child's name and state, by its position.
type ChildStates = BTreeMap<usize, (String, &'static str)>;

/// Gives the wait's progress callback, and a future that shows the line until it is dropped.
pub fn line(show: impl Fn(String) + Send) -> (Progress, impl Future<Output = !> + Send) {
    let (latest, mut changes) = watch::channel(ChildStates::new());
    let progress: Progress = Box::new(move |position, report| {
        let child = (name(&report).unwrap_or_else(|| format!("child {}", position + 1)), state(&report));
        latest.send_if_modified(|children| children.insert(position, child.clone()) != Some(child));
    });
    let showing = async move {
        let began = Instant::now();
        while !matches!(timeout(AT_LEAST_EVERY, changes.changed()).await, Ok(Err(_))) {
            sleep(FIRST_REPORTS_WITHIN).await;
            let text = word(&changes.borrow_and_update(), began.elapsed());
            show(text);
            sleep(AT_MOST_EVERY).await;
        }
        std::future::pending().await
    };
    (progress, showing)
}

/// A label that is too long is left out, not cut: the host would not recognise half a secret.
fn name(report: &Report) -> Option<String> {
    let about = report.about()?;
    let label = about.label.as_ref().or(about.task_name.as_ref())?;
    let words: Vec<_> = label
        .split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    Some(words.join(" ")).filter(|name| (1..=LABEL_CHARS).contains(&name.chars().count()))
}

fn state(report: &Report) -> &'static str {
    match report {
        Report::Closed(closed) if closed.outcome.is_bad() => "stopped",
        Report::Closed(_) => "done",
        _ => match report.unfinished().map(|one| (one.needs, one.phase)) {
            Some((Some(Needs::Answer), _)) => "needs an answer",
            Some((Some(Needs::Approval), _)) => "needs approval",
            Some((_, Phase::Queued)) => "queued",
            Some((_, Phase::Running)) => "running",
            Some((_, Phase::Paused)) => "paused",
            None => "not found",
        },
    }
}

fn word(children: &ChildStates, elapsed: Duration) -> String {
    let parts: Vec<_> = if children.len() <= NAMED_AT_MOST {
        children.values().map(|(name, state)| format!("{name} ({state})")).collect()
    } else {
        let mut counts = BTreeMap::new();
        for (_, state) in children.values() {
            *counts.entry(state).or_insert(0) += 1;
        }
        counts.iter().map(|(state, count)| format!("{count} {state}")).collect()
    };
    let (minutes, seconds) = (elapsed.as_secs() / 60, elapsed.as_secs() % 60);
    format!(
        "Waiting {minutes}:{seconds:02} for {}",
        if parts.is_empty() { "children".into() } else { parts.join(", ") }
    )
}
