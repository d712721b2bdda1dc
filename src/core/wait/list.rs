//! Lists sessions, each by its newest run.

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashSet;
use futures_util::{StreamExt, stream};

use super::read::{self, LOOKS_AT_ONCE};
use super::{Call, children};
use crate::facts::{Listing, Outcome};
use crate::key::SessionKey;
use crate::look::{RunAddress, RunsQuestion, TreeQuestion};
use crate::report::{Report, family};
use crate::runs::Which;
use crate::stores::Search;
use crate::targets::Target;
use crate::time::Time;
use crate::{Error, Result};

/// A session that was active this lately may be at work despite its recorded end, as in `openclaw agent --local`.
pub const LATELY: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Filter {
    /// Only its children or, with `tree`, itself and its descendants.
    pub parent: Option<Target>,
    pub active: bool,
    /// Only the runs that were unfinished at some time since.
    pub since: Option<Time>,
    /// Any of these. Empty for all.
    pub outcomes: Vec<Outcome>,
}

pub struct Listed {
    /// The session's newest run that matches the filter.
    pub report: Report,
    /// With `since`, its others that do, so that totals can count them.
    pub earlier: Vec<Report>,
}

/// Newest first, and without result text. Gives the parent's report instead if that says why it is not known.
pub async fn list(call: &Call, filter: &Filter) -> Result<Result<Vec<Listed>, Report>> {
    let (mut listings, unreadable) = match &filter.parent {
        Some(parent) => match children::family(call, parent).await? {
            Ok((key, _)) if call.terms.tree => (tree(call, key).await?, Vec::new()),
            Ok((_, children)) => (children, Vec::new()),
            Err(Report::Ambiguous { .. }) => {
                return Err(Error::InvalidArgument(format!(
                    "parent {:?} matches several sessions. Pass its full key.",
                    parent.text
                )));
            }
            Err(unknown) => return Ok(Err(unknown)),
        },
        None => all(call).await?,
    };
    listings.retain(|listing| filter.may_match(listing));
    if filter.since.is_some() {
        // A cron job's key then stands for all of its runs, which must not count twice.
        let keys: HashSet<_> = listings.iter().map(|listing| listing.key.clone()).collect();
        listings.retain(|one| !one.key.is_cron_run() || !keys.contains(&one.key.without_cron_run()));
    }
    let mut looks = stream::iter(listings).map(|listing| look(call, listing, filter)).buffered(LOOKS_AT_ONCE);
    let mut listed = Vec::new();
    while let Some(one) = looks.next().await {
        listed.extend(one);
    }
    drop_repeated_cron_runs(&mut listed);
    listed.sort_by_key(|one| {
        Reverse(one.report.about().and_then(|about| about.started_at.or(about.ended_at).or(about.last_used_at)))
    });
    listed.extend(unreadable.into_iter().map(|report| Listed { report, earlier: Vec::new() }));
    Ok(Ok(if call.terms.tree { family::in_tree_order(listed, |one| &one.report) } else { listed }))
}

/// A failed cron run keeps a session of its own beside its job's. That of a run at work stays in the list, since
/// nothing else tells its key before it ends.
fn drop_repeated_cron_runs(listed: &mut Vec<Listed>) {
    let is_of_job = |one: &Listed| one.report.about().is_none_or(|about| !about.session_key.is_cron_run());
    let run_id = |one: &Listed| one.report.about()?.run_id.clone();
    let has_ended = |one: &Listed| one.report.unfinished().is_none();
    let of_jobs: HashSet<_> = listed.iter().filter(|one| is_of_job(one) && has_ended(one)).filter_map(run_id).collect();
    listed.retain(|one| is_of_job(one) || run_id(one).is_none_or(|id| !of_jobs.contains(&id)));
}

pub fn may_be_active(listing: &Listing) -> bool {
    listing.is_open || listing.active_at >= Time::now() - LATELY
}

impl Filter {
    fn may_match(&self, listing: &Listing) -> bool {
        let is_recent = |since| listing.is_open || listing.active_at >= since - LATELY;
        (!self.active || may_be_active(listing)) && self.since.is_none_or(is_recent)
    }

    /// What cannot be read may be what was asked for, so it matches.
    fn matches(&self, report: &Report) -> bool {
        let Report::Closed(closed) = report else { return report.unfinished().is_none() || self.outcomes.is_empty() };
        let last_active_at = closed.about.ended_at.or(closed.about.last_used_at).or(closed.about.started_at);
        !self.active
            && last_active_at >= self.since
            && (self.outcomes.is_empty() || self.outcomes.contains(&closed.outcome))
    }
}

async fn look(call: &Call, listing: Listing, filter: &Filter) -> Option<Listed> {
    let newest = RunAddress::of(listing, Which::Newest);
    let mut reports = Vec::from_iter(brief_report(call, newest.clone()).await);
    if let Some(since) = filter.since.filter(|_| !filter.active)
        && let Ok(runs) =
            read::now(call, &RunsQuestion { home: call.home.clone(), key: newest.key.clone(), since }).await
        && runs.len() > 1
    {
        for run in runs.iter().rev() {
            reports.extend(brief_report(call, RunAddress { which: run.which.clone(), ..newest.clone() }).await);
        }
    }
    let mut names = HashSet::default();
    reports.retain(|report| {
        names.insert(report.about().map(|about| about.lasting_name.clone())) && filter.matches(report)
    });
    let mut reports = reports.into_iter();
    Some(Listed { report: reports.next()?, earlier: reports.collect() })
}

async fn brief_report(call: &Call, address: RunAddress) -> Option<Report> {
    let mut report = read::report_or_error(call, address).await?.without_result();
    report.shorten();
    Some(report)
}

async fn tree(call: &Call, root: SessionKey) -> Result<Vec<Listing>> {
    let question =
        TreeQuestion { home: call.home.clone(), parents: vec![root.clone()], since: None, runs_of_root: None };
    let mut listings = read::now(call, &question).await?.descendants.clone();
    listings.retain(|listing| listing.key != root);
    listings.push(Listing { is_open: true, ..Listing::new(root, Time(0)) });
    Ok(listings)
}

/// Every session, and a report for each agent whose store cannot be read.
async fn all(call: &Call) -> Result<(Vec<Listing>, Vec<Report>)> {
    let found = read::retrying(call, || async {
        let found = read::once(call, &read::search(call, Search::All, None)).await?;
        found.check_shared_stores()?;
        match found.failures.first() {
            Some(failure) if found.listings.is_empty() => Err(failure.error.clone()),
            _ => Ok(found),
        }
    })
    .await?;
    let unreadable = found.failures.iter().map(|failure| {
        Report::of_error(&format!("agent:{}", failure.agent.as_deref().unwrap_or_default()), &failure.error)
    });
    Ok((found.listings.clone(), unreadable.collect()))
}
