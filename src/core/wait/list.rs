//! Lists sessions, each by its newest run.

use std::cmp::Reverse;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::{Call, children, read, resolve};
use crate::facts::Listing;
use crate::report::Report;
use crate::runs::Which;
use crate::stores::Search;
use crate::target::Target;
use crate::time::Time;
use crate::{Error, Result};

/// Bounds the answers that are in memory at once.
const LOOKS_AT_ONCE: usize = 64;
/// A session with an end on record may still be at work if it was active this lately, as in a run without a gateway.
const LATELY: Duration = Duration::from_hours(1);

/// Newest first, and without result text.
pub async fn list(call: &Call, parent: Option<Target>, only_active: bool) -> Result<Vec<Report>> {
    let (mut listings, unreadable) = match parent {
        Some(parent) => match children::family(call, &parent).await? {
            Ok((_, children)) => (children, Vec::new()),
            Err(Report::Ambiguous { .. }) => {
                return Err(Error::InvalidArgument(format!(
                    "parent {:?} matches several sessions. Pass its full key.",
                    parent.text
                )));
            }
            Err(_) => Default::default(),
        },
        None => all(call).await?,
    };
    listings.retain(|listing| !only_active || listing.is_open || listing.active_at >= Time::now() - LATELY);
    let is_wanted = |report: &Report| !(only_active && matches!(report, Report::Closed(_)));
    let mut reports = look_at_each(call, listings, |_, report| Some(report.without_result()).filter(is_wanted)).await;
    reports.sort_by_key(|report| {
        Reverse(report.about().and_then(|about| about.started_at.or(about.ended_at).or(about.last_used_at)))
    });
    reports.extend(unreadable);
    reports.iter_mut().for_each(Report::shorten);
    Ok(reports)
}

/// Every session, and a report for each agent whose store cannot be read.
async fn all(call: &Call) -> Result<(Vec<Listing>, Vec<Report>)> {
    let found = read::retrying(call, || async {
        let found = read::once(call, &read::search(call, Search::All, None)).await?;
        let fatal = found.troubles.iter().find(|trouble| trouble.agent.is_none() || found.listings.is_empty());
        fatal.map_or(Ok(found.clone()), |trouble| Err(trouble.error.clone()))
    })
    .await?;
    let unreadable = found.troubles.iter().map(|trouble| {
        Report::of_error(&format!("agent:{}", trouble.agent.as_deref().unwrap_or_default()), &trouble.error)
    });
    Ok((found.listings.clone(), unreadable.collect()))
}

/// What `keep` makes of each session's newest run, in order.
pub async fn look_at_each<T>(
    call: &Call,
    listings: Vec<Listing>,
    keep: impl Fn(Listing, Report) -> Option<T>,
) -> Vec<T> {
    let look = |listing: Listing| async move {
        let report = read::report(call, resolve::place(listing.clone(), Which::Newest)).await;
        (report.unwrap_or_else(|error| Some(Report::of_error(&listing.key, &error))), listing)
    };
    let (mut looks, mut kept) = (stream::iter(listings).map(look).buffered(LOOKS_AT_ONCE), Vec::new());
    while let Some((report, listing)) = looks.next().await {
        kept.extend(report.and_then(|report| keep(listing, report)));
    }
    kept
}
