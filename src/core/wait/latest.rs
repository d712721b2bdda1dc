//! A group has one report for each session, though several of a session's runs may have been followed.

use foldhash::HashMap;

use super::tracker::{Tracked, Tracker};
use crate::look::RunName;
use crate::report::Report;

/// The run that stands for each session: one that is unfinished, else the last that had something to say.
/// A run that was named by its id stands for itself.
pub fn of_each_session<'t>(tracker: &'t Tracker) -> Vec<&'t Tracked> {
    let precedence = |run: &Tracked| {
        let name = run.name.as_ref();
        let is_unasked = name.is_some_and(RunName::is_unasked);
        let (is_open, has_news) = match &run.result {
            Some(Ok(report @ Report::Closed(closed))) => {
                (false, !is_unasked || report.result().is_some() || closed.outcome.is_bad())
            }
            _ => (true, true),
        };
        (is_open, has_news, name.and_then(|name| name.started_at))
    };
    let (mut latest, mut positions) = (Vec::<&Tracked>::new(), HashMap::default());
    for run in tracker.runs.values() {
        if run.is_named {
            positions.insert(&run.key, latest.len());
        }
        let position = *positions.entry(&run.key).or_insert(latest.len());
        match latest.get_mut(position) {
            Some(known) if precedence(run) >= precedence(known) => *known = run,
            Some(_) => {}
            None => latest.push(run),
        }
    }
    latest
}
