//! Who may see which sessions. A hidden session is dropped before anything is ranked or counted, so it
//! cannot be told from one that does not exist.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::Call;
use crate::facts::Listing;
use crate::key::SessionKey;
use crate::stores::Search;
use crate::target::{Match, Strictness};
use crate::{Error, Result};

/// More than any host allows, and so only an end to a circle of parents.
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
    pub host: Arc<dyn Host>,
}

/// What only the gateway's JavaScript can do.
pub trait Host: Send + Sync {
    /// The host's visibility rule for each session, or `None` if the rule cannot be loaded.
    fn allows(&self, sessions: Vec<Relation>) -> BoxFuture<'_, Result<Option<Vec<bool>>>>;
    fn redact(&self, texts: Vec<String>) -> BoxFuture<'_, Result<Vec<String>>>;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    key: SessionKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    spawned_by: Option<SessionKey>,
}

impl Call {
    pub(super) fn caller(&self) -> Option<&SessionKey> {
        if let Access::Caller(caller) = &self.access { Some(&caller.key) } else { None }
    }

    pub(super) fn is_own_child(&self, listing: &Listing) -> bool {
        listing.parent.is_some() && listing.parent.as_ref() == self.caller()
    }

    pub(super) fn strictness(&self, may_yet_appear: bool) -> Strictness {
        match self.access {
            Access::Spawned => Strictness::Unguessable,
            _ if may_yet_appear || self.after.is_some() => Strictness::MayNotExistYet,
            _ => Strictness::Lenient,
        }
    }

    pub(super) async fn visible(&self, mut matches: Vec<Match>) -> Result<Vec<Match>> {
        let caller = match &self.access {
            Access::Everything => return Ok(matches),
            Access::Spawned => {
                matches.retain(|Match { listing, .. }| listing.parent.is_some() || listing.key.child_id().is_some());
                return Ok(matches);
            }
            Access::Caller(caller) => caller,
        };
        let (mut visible, others): (Vec<_>, Vec<_>) =
            matches.into_iter().partition(|found| self.is_own_child(&found.listing) || found.listing.key == caller.key);
        if others.is_empty() {
            return Ok(visible);
        }
        let relation =
            |found: &Match| Relation { key: found.listing.key.clone(), spawned_by: found.listing.parent.clone() };
        let rulings = caller.host.allows(others.iter().map(relation).collect()).await?;
        for (index, found) in others.into_iter().enumerate() {
            let is_allowed = match &rulings {
                Some(rulings) => rulings.get(index) == Some(&true),
                None => self.lineage(found.listing.parent.clone()).await.contains(&caller.key),
            };
            visible.extend(is_allowed.then_some(found));
        }
        Ok(visible)
    }

    /// Neither the caller nor anything that waits for it can end while it waits.
    pub(super) async fn refuse_deadlock(&self, listing: &Listing) -> Result<()> {
        let Some(caller) = self.caller().filter(|_| self.timeout.is_some() && !self.is_own_child(listing)) else {
            return Ok(());
        };
        if !self.lineage(Some(caller.clone())).await.contains(&listing.key) {
            return Ok(());
        }
        let whom = if listing.key == *caller { "your own session" } else { "your parent or another ancestor" };
        Err(Error::Refused(format!(
            "{} is {whom}, which cannot finish while you wait for it. Wait for a child instead.",
            listing.key
        )))
    }

    /// A session and its ancestors.
    async fn lineage(&self, mut next: Option<SessionKey>) -> Vec<SessionKey> {
        let mut lineage = Vec::new();
        while let Some(key) = next.filter(|_| lineage.len() < DEEPEST_TREE) {
            let reading = self.read(&self.search(Search::Key(key.clone()), None)).await;
            next = reading.answer.as_ref().ok().and_then(|found| found.listings.first()?.parent.clone());
            lineage.push(key);
        }
        lineage
    }
}
