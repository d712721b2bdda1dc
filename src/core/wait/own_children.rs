//! A tool call that names no session: a wait takes the children whose end the caller has not heard of, and a check
//! lists them all.

use futures_util::{StreamExt, stream};

use super::read::{self, LOOKS_AT_ONCE};
use super::{Call, children, news};
use crate::facts::{Listing, Receipt};
use crate::key::SessionKey;
use crate::look::{ReceiptsQuestion, RunAddress};
use crate::report::{Closed, Group, Report};
use crate::runs::Which;
use crate::stores::Search;
use crate::time::Time;
use crate::{Error, Result, limits};

pub async fn gather(call: &Call) -> Result<Group> {
    let Some(caller) = call.caller() else {
        return Err(Error::InvalidArgument(
            "Pass session_key or session_keys: this server cannot tell whose children are meant.".into(),
        ));
    };
    let (group, left_out, which, advice) = if call.is_wait() {
        let mut children = unheard_of(call, caller, children::listed(call, news::children_search(caller)).await?).await;
        let left_out = children.split_off(children.len().min(limits::TOOL_TARGETS)).len();
        let if_none = "You have no unfinished children, and have been told how each of the others ended.";
        (children::gather(call, children, if_none).await?, left_out, "oldest", "Call again for the others.")
    } else {
        let mut older = children::listed(call, Search::ChildrenOf(caller.clone(), None)).await?;
        let children = older.split_off(older.len().saturating_sub(limits::TOOL_TARGETS));
        let mut group =
            children::gather(call, children, "You have no children: start one with sessions_spawn.").await?;
        group.sessions = group.sessions.into_iter().map(Report::without_result).collect();
        (group, older.len(), "newest", "Name any other by its key or label.")
    };
    let hint = (left_out > 0)
        .then(|| format!("These are the {which} 50 of your children, and {left_out} more are left out. {advice}"));
    Ok(Group { hint: hint.or(group.hint), ..group })
}

/// The children that are unfinished, or whose end the caller has not been told. In doubt a child is reported again,
/// so one that ends between two calls is never dropped.
async fn unheard_of(call: &Call, caller: &SessionKey, mut children: Vec<Listing>) -> Vec<Listing> {
    children.retain(news::may_have_news);
    let mut unheard = look_at_each(call, children, |child, report| {
        let was_told = report.news_id().is_some_and(|news_id| call.told.contains(&news_id));
        let Report::Closed(mut closed) = report else { return Some((child, None)) };
        let is_old = closed.about.ended_at.or(closed.about.last_used_at).is_some_and(|at| at < news::since());
        closed.page = None;
        (!is_old && !was_told && !closed.about.was_announced).then_some((child, Some(closed)))
    })
    .await;
    // What was told before a restart is only in the caller's transcript.
    if let Some(since) = unheard.iter().filter_map(|(_, closed)| reportable_from(closed.as_ref()?)).min()
        && let Ok(receipts) =
            read::once(call, &ReceiptsQuestion { home: call.home.clone(), key: caller.clone(), since }).await
    {
        unheard.retain(|(_, closed)| {
            !closed.as_ref().is_some_and(|closed| receipts.iter().any(|receipt| has_reported(receipt, closed)))
        });
    }
    unheard.into_iter().map(|(child, _)| child).collect()
}

/// No earlier reply can have told of this end.
fn reportable_from(closed: &Closed) -> Option<Time> {
    closed.about.ended_at.or(closed.about.started_at)
}

fn has_reported((at, receipt): &(Time, Receipt), closed: &Closed) -> bool {
    let Receipt::Reports(reported) = receipt else { return false };
    let about = &closed.about;
    Some(*at) >= reportable_from(closed)
        && reported.iter().any(|one| {
            one.key == about.session_key
                && one.outcome == closed.outcome
                && (one.run_id.is_none() || one.run_id == about.run_id)
        })
}

/// What `keep` makes of each session's newest run, in order.
async fn look_at_each<T>(call: &Call, listings: Vec<Listing>, keep: impl Fn(Listing, Report) -> Option<T>) -> Vec<T> {
    let look = |listing: Listing| async move {
        (read::report_or_error(call, RunAddress::of(listing.clone(), Which::Newest)).await, listing)
    };
    let (mut looks, mut kept) = (stream::iter(listings).map(look).buffered(LOOKS_AT_ONCE), Vec::new());
    while let Some((report, listing)) = looks.next().await {
        kept.extend(report.and_then(|report| keep(listing, report)));
    }
    kept
}
