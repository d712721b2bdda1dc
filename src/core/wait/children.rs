//! The children of a session that the caller names.

use super::newcomers::Newcomers;
use super::resolve::{self, Resolution};
use super::{Call, Subject, group, read};
use crate::facts::Listing;
use crate::key::SessionKey;
use crate::look::RunAddress;
use crate::report::{Group, Report};
use crate::runs::Which;
use crate::stores::Search;
use crate::targets::Target;
use crate::{Error, Result, limits};

/// Oldest first.
pub async fn listed(call: &Call, children: Search) -> Result<Vec<Listing>> {
    let mut children = read::sessions(call, &read::search(call, children, None)).await?.listings.clone();
    children.sort_by_key(Listing::spawned_at);
    Ok(children)
}

/// The parent's key and its children, oldest first, or else the report that says why the parent is not known.
pub async fn family(call: &Call, parent: &Target) -> Result<Result<(SessionKey, Vec<Listing>), Report>> {
    let since = call.terms.after;
    // A parent that only ever called tools over HTTP has children, but no session. With `after` it may be yet to come.
    let key = SessionKey::from(&*parent.text.to_lowercase());
    let children = listed(call, Search::ChildrenOf(key.clone(), since)).await?;
    if !children.is_empty() {
        return Ok(Ok((key, children)));
    }
    Ok(match read::retrying(call, || resolve::resolve(call, parent, false)).await? {
        Resolution::One(found) => Ok((found.key.clone(), listed(call, Search::ChildrenOf(found.key, since)).await?)),
        Resolution::Ambiguous(report) => Err(*report),
        Resolution::Nothing if since.is_some() && parent.has_agent_prefix() => Ok((key, children)),
        Resolution::Nothing => Err(resolve::not_found(call, parent)),
    })
}

pub async fn of(call: &Call, parent: &Target) -> Result<Group> {
    let (key, children) = match family(call, parent).await? {
        Ok(family) => family,
        Err(report) => return Ok(Group::of(vec![report])),
    };
    let Some(after) = call.terms.after else {
        if children.len() > limits::TARGETS {
            return Err(Error::ArgumentLimit(format!(
                "{} has more children than the limit of 10,000 targets.",
                parent.text
            )));
        }
        return gather(call, children, "That session has no children.").await;
    };
    let mut newcomers = Newcomers::new(call, key, after);
    let subjects = newcomers.among(&children);
    group::gather(call, subjects, Some(newcomers)).await
}

/// `if_none` is the hint of an empty group.
pub async fn gather(call: &Call, children: Vec<Listing>, if_none: &str) -> Result<Group> {
    let subject = |child| Subject::Known(RunAddress::of(child, Which::Newest));
    let group = group::gather(call, children.into_iter().map(subject).collect(), None).await?;
    Ok(if group.sessions.is_empty() { Group { hint: Some(if_none.into()), ..group } } else { group })
}
