//! Who may see which sessions. A hidden session is dropped before anything is ranked or counted, so it
//! cannot be told from one that does not exist.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::{Call, read};
use crate::facts::Listing;
use crate::home::DEFAULT_AGENT;
use crate::key::SessionKey;
use crate::look::StoreFailure;
use crate::report::Report;
use crate::stores::Search;
use crate::targets::Match;
use crate::{Error, Result};

/// Deeper than any host lets children nest. It only stops a circle of parents in damaged records.
const DEEPEST_TREE: usize = 32;

pub enum Access {
    /// Whatever the OS user can read.
    Everything,
    /// Spawned children only, for a caller without an identity.
    Spawned,
    Caller(Caller),
}

pub struct Caller {
    pub key: SessionKey,
    pub visibility: Arc<dyn Visibility>,
}

/// The host's rule of who sees which session, which only its JavaScript can apply.
pub trait Visibility: Send + Sync {
    /// Whether the caller may see each session, or `None` if the rule cannot be loaded.
    fn allows(&self, sessions: Vec<Relation>) -> BoxFuture<'_, Result<Option<Vec<bool>>>>;
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    key: SessionKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    spawned_by: Option<SessionKey>,
}

pub fn is_own_child(call: &Call, listing: &Listing) -> bool {
    listing.parent.is_some() && listing.parent.as_ref() == call.caller()
}

pub async fn visible(call: &Call, matches: Vec<Match>) -> Result<Vec<Match>> {
    let relation =
        |Match { listing, .. }: &Match| Relation { key: listing.key.clone(), spawned_by: listing.parent.clone() };
    let rulings = may_see(call, matches.iter().map(relation).collect()).await?;
    Ok(matches.into_iter().zip(rulings).filter_map(|(found, is_allowed)| is_allowed.then_some(found)).collect())
}

async fn may_see(call: &Call, sessions: Vec<Relation>) -> Result<Vec<bool>> {
    let caller = match &call.access {
        Access::Everything => return Ok(vec![true; sessions.len()]),
        Access::Spawned => {
            return Ok(sessions.iter().map(|one| one.spawned_by.is_some() || one.key.child_id().is_some()).collect());
        }
        Access::Caller(caller) => caller,
    };
    let is_own = |one: &Relation| one.key == caller.key || one.spawned_by.as_ref() == Some(&caller.key);
    let others: Vec<_> = sessions.iter().filter(|one| !is_own(one)).cloned().collect();
    let mut of_host =
        if others.is_empty() { None } else { caller.visibility.allows(others).await?.map(Vec::into_iter) };
    let mut rulings = Vec::new();
    for one in sessions {
        rulings.push(match &mut of_host {
            _ if is_own(&one) => true,
            Some(of_host) => of_host.next() == Some(true),
            None => lineage(call, one.spawned_by).await.contains(&caller.key),
        });
    }
    Ok(rulings)
}

/// Takes the parents and children that the caller may not see out of its reports.
pub async fn hide_relatives(call: &Call, reports: &mut [Report]) -> Result<()> {
    if matches!(call.access, Access::Everything) {
        return Ok(());
    }
    for report in reports {
        let Some(about) = report.about_mut() else { continue };
        let own_key = about.session_key.clone();
        if let Some(key) = about.parent.take() {
            let spawned_by = if Some(&key) == call.caller() { None } else { parent_of(call, &key).await };
            let is_allowed = may_see(call, vec![Relation { key: key.clone(), spawned_by }]).await? == [true];
            // A caller without an identity may read any child whose key it knows, so it is not given a parent's.
            about.parent = (is_allowed && call.caller().is_some()).then_some(key);
        }
        if let Report::Closed(closed) = report {
            let relation = |key: &SessionKey| Relation { key: key.clone(), spawned_by: Some(own_key.clone()) };
            let mut rulings = may_see(call, closed.pending_children.iter().map(relation).collect()).await?.into_iter();
            closed.pending_children.retain(|_| rulings.next() == Some(true));
        }
    }
    Ok(())
}

/// The first failure that the caller may hear of. Another agent's would show that the agent exists.
pub fn first_failure<'a>(call: &Call, failures: &'a [StoreFailure]) -> Option<&'a Error> {
    let own_agent = match &call.access {
        Access::Everything => return failures.first().map(|failure| &failure.error),
        Access::Spawned => Some(DEFAULT_AGENT),
        Access::Caller(caller) => caller.key.agent(),
    };
    let may_hear = |failure: &&StoreFailure| failure.agent.is_none() || failure.agent.as_deref() == own_agent;
    failures.iter().find(may_hear).map(|failure| &failure.error)
}

/// Takes the file's path out of an error, if it may give away the name of another agent.
pub fn hide_path(call: &Call, mut error: Error) -> Error {
    if let Some(path) = error.store_mut()
        && !matches!(call.access, Access::Everything)
        && !call.home.is_common_path(path, call.caller().and_then(SessionKey::agent))
    {
        *path = if path.starts_with(&call.home.state_dir) { call.home.state_dir.join("…") } else { "…".into() };
    }
    error
}

/// Refuses a wait for the caller itself or for an ancestor: neither can end while the caller waits.
pub async fn refuse_deadlock(call: &Call, listing: &Listing) -> Result<()> {
    let Some(caller) = call.caller().filter(|_| call.is_wait() && !is_own_child(call, listing)) else { return Ok(()) };
    if !lineage(call, Some(caller.clone())).await.contains(&listing.key) {
        return Ok(());
    }
    let whom = if listing.key == *caller { "your own session" } else { "your parent or another ancestor" };
    Err(Error::Refused(format!(
        "{} is {whom}, which cannot finish while you wait for it. Wait for a child instead.",
        listing.key
    )))
}

/// A session and its ancestors.
pub async fn lineage(call: &Call, mut next: Option<SessionKey>) -> Vec<SessionKey> {
    let mut lineage = Vec::new();
    while let Some(key) = next.filter(|_| lineage.len() < DEEPEST_TREE) {
        next = parent_of(call, &key).await;
        lineage.push(key);
    }
    lineage
}

async fn parent_of(call: &Call, key: &SessionKey) -> Option<SessionKey> {
    let found = read::now(call, &read::search(call, Search::Key(key.clone()), None)).await.ok()?;
    found.listings.first()?.parent.clone()
}
