//! Waits for orphans: the children of a session that has ended its turn, whose ends the host will not announce to it.

use super::CallSite;
use crate::facts::Outcome;
use crate::key::SessionKey;
use crate::report::{Reply, Report};
use crate::time::Seconds;
use crate::wait::options::{Mode, Options};
use crate::wait::{self, CallSetup};
use crate::{Result, limits};

const FINISHED: &str = "The children that you were waiting for have finished. Call sessions_wait now to read their answers, then go on with the task and tell the user.";
const NEEDED: &str = "A child that you were waiting for needs you. Call sessions_wait now to see what it asks.";
const UNCHECKED: &str =
    "The children that you were waiting for could not be checked. Call sessions_wait now to see how they are.";

/// The caller's unfinished quiet children: those spawned with `expectsCompletionMessage: false`.
pub(super) fn quiet_children<'a>(reply: &'a Reply, caller: &'a SessionKey) -> impl Iterator<Item = &'a SessionKey> {
    let unfinished = reply.reports().iter().filter_map(Report::unfinished).map(|one| &one.about);
    unfinished
        .filter(move |about| about.parent.as_ref() == Some(caller) && !about.announces)
        .map(|about| &about.session_key)
}

/// Waits until the children have finished or need their parent, and gives the notice to wake it with, if any.
pub async fn wait_for(gateway: &CallSite, children: &[String], setup: CallSetup) -> Result<Option<&'static str>> {
    if !gateway.will_wake() {
        return Ok(None);
    }
    let told = setup.told.clone();
    let options =
        Options { timeout_seconds: Some(Seconds(limits::TIMEOUT)), attention: Some(true), ..Options::default() };
    let reply = wait::run(&options.call(setup, Mode::Wait)?, options.targets(children, "children")?).await;
    // The session was told that it would be woken, so a wait that fails must not end in silence.
    let is_readable = |reply: &Reply| !reply.reports().iter().any(|report| matches!(report, Report::Error { .. }));
    let Some(reply) = reply.ok().filter(is_readable) else { return Ok(Some(UNCHECKED)) };
    let is_news = |report: &&Report| report.news_id().is_some_and(|news_id| !told.contains(&news_id));
    let news: Vec<_> = reply.reports().iter().filter(is_news).collect();
    if news.iter().any(|report| report.unfinished().is_some()) {
        return Ok(Some(NEEDED));
    }
    let ends = news.iter().filter_map(|report| if let Report::Closed(closed) = report { Some(closed) } else { None });
    // A `/stop` to an idle session shows only in this: the host cancels whichever of its children are still at work.
    let last = ends.max_by_key(|closed| closed.about.ended_at);
    Ok(last.filter(|closed| closed.outcome != Outcome::Cancelled).map(|_| FINISHED))
}
