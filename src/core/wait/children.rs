//! Calls that name no sessions: a parent's children, those that the caller still has to hear of, and lists.

use std::cmp::Reverse;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::resolve::Resolution;
use super::{Call, Subject};
use crate::facts::{Body, Listing, Message};
use crate::key::SessionKey;
use crate::report::{Closed, Group, GroupStatus, Report};
use crate::stores::{MessagesQuestion, Search};
use crate::target::Target;
use crate::time::Time;
use crate::verdict::Verdict;
use crate::{Error, Result, limits};

/// An end that is older than this is no longer news.
const NEWS: Duration = Duration::from_hours(24);
/// Bounds the answers that are in memory at once.
const LOOKS_AT_ONCE: usize = 64;

/// Newest first, and without result text.
pub async fn list(call: &Call, parent: Option<Target>, only_active: bool) -> Result<Vec<Report>> {
    let listings = match parent {
        Some(parent) => match call.family(&parent).await? {
            Ok(children) => children,
            Err(Report::Ambiguous { .. }) => {
                return Err(Error::InvalidArgument(format!(
                    "parent {:?} matches several sessions. Pass its full key.",
                    parent.text
                )));
            }
            Err(_) => Vec::new(),
        },
        None => call.listings(Search::All).await?,
    };
    let mut reports = call
        .look_at_each(&listings, |listing, look| match look {
            Ok((_, report)) => {
                Some(report.without_result()).filter(|report| !only_active || report.unfinished().is_some())
            }
            Err(error) => Some(Report::of_error(&listing.key, &error)),
        })
        .await;
    reports.sort_by_key(|report| {
        Reverse(report.about().and_then(|about| about.started_at.or(about.ended_at).or(about.last_used_at)))
    });
    call.present(&mut reports).await?;
    Ok(reports)
}

impl Call {
    /// Oldest first.
    async fn listings(&self, search: Search) -> Result<Vec<Listing>> {
        let found = self.read(&self.search(search, None)).await.answer.clone()?;
        let mut listings = found.trouble.map_or(Ok(found.listings), Err)?;
        listings.sort_by_key(|listing| listing.runs.first().map_or(listing.began_at, |(_, at)| *at));
        Ok(listings)
    }

    /// A parent's children, or else the report that says why the parent is not known.
    async fn family(&self, parent: &Target) -> Result<Result<Vec<Listing>, Report>> {
        // A parent that only ever called tools over HTTP has children, but no session.
        let children = self.listings(Search::ChildrenOf(parent.text.to_lowercase().as_str().into())).await?;
        if !children.is_empty() {
            return Ok(Ok(children));
        }
        Ok(match self.resolve(parent, false).await? {
            Resolution::One(found) => Ok(self.listings(Search::ChildrenOf(found.listing.key)).await?),
            Resolution::Ambiguous(report) => Err(report),
            Resolution::Nothing(..) => Err(self.not_found(parent)),
        })
    }

    async fn look_at_each<T>(
        &self,
        listings: &[Listing],
        keep: impl Fn(&Listing, Result<(Verdict, Report)>) -> Option<T>,
    ) -> Vec<T> {
        let mut looks = stream::iter(0..listings.len())
            .map(|index| async move { (index, self.look_once(&listings[index]).await) })
            .buffered(LOOKS_AT_ONCE);
        let mut kept = Vec::new();
        while let Some((index, look)) = looks.next().await {
            kept.extend(look.transpose().and_then(|look| keep(&listings[index], look)));
        }
        kept
    }

    pub(super) async fn children_of(&self, parent: Target) -> Result<Group> {
        match self.family(&parent).await? {
            Ok(children) if children.len() > limits::TARGETS => Err(Error::ArgumentLimit(format!(
                "{} has more children than the limit of 10,000 targets.",
                parent.text
            ))),
            Ok(children) => {
                self.gather_known(children.into_iter().map(|child| child.key), "That session has no children.").await
            }
            Err(report) => {
                Ok(Group { status: GroupStatus::Closed, sessions: vec![report], pending: Vec::new(), hint: None })
            }
        }
    }

    pub(super) async fn own_children(&self) -> Result<Group> {
        let Some(caller) = self.caller() else {
            return Err(Error::InvalidArgument(
                "Pass session_key or session_keys: this server cannot tell whose children are meant.".into(),
            ));
        };
        let children = self.listings(Search::ChildrenOf(caller.clone())).await?;
        let (mut keys, if_none, which) = if self.timeout.is_some() {
            let if_none = "You have no unfinished children, and have been told how each of the others ended.";
            (self.unheard_of(caller, children).await, if_none, "oldest")
        } else {
            (
                children.into_iter().rev().map(|child| child.key).collect(),
                "You have no children: start one with sessions_spawn.",
                "newest",
            )
        };
        let more = keys.split_off(keys.len().min(limits::TOOL_TARGETS)).len();
        if self.timeout.is_none() {
            keys.reverse();
        }
        let mut group = self.gather_known(keys.into_iter(), if_none).await?;
        if more > 0 {
            let next = if self.timeout.is_some() {
                "Call again for the others."
            } else {
                "Name any other by its key or label."
            };
            group.hint =
                Some(format!("These are the {which} 50 of your children, and {more} more are left out. {next}"));
        }
        Ok(group)
    }

    async fn gather_known(&self, keys: impl Iterator<Item = SessionKey>, if_none: &str) -> Result<Group> {
        let group = self.gather(keys.map(Subject::Known).collect()).await?;
        Ok(if group.sessions.is_empty() { Group { hint: Some(if_none.into()), ..group } } else { group })
    }

    /// In doubt a child is reported again, so one that ends between two calls is never dropped.
    async fn unheard_of(&self, caller: &SessionKey, mut children: Vec<Listing>) -> Vec<SessionKey> {
        let long_ago = Time::now() - NEWS;
        children.retain(|child| child.ended_at.is_none_or(|ended| ended >= long_ago || child.began_at > ended));
        let mut news = self
            .look_at_each(&children, |child, look| match look {
                Ok((verdict, Report::Closed(mut closed))) => {
                    let is_old = closed.about.ended_at.or(verdict.last_active_at).is_some_and(|at| at < long_ago);
                    closed.page = None;
                    (!is_old && !verdict.announced).then(|| (child.key.clone(), Some(closed)))
                }
                _ => Some((child.key.clone(), None)),
            })
            .await;
        if let Some(since) = news.iter().filter_map(|(_, closed)| closed.as_ref()?.about.started_at).min() {
            let reading = self.read(&MessagesQuestion { home: self.home.clone(), key: caller.clone(), since }).await;
            let heard = reading.answer.as_deref().unwrap_or_default();
            news.retain(|(_, closed)| {
                !closed.as_ref().is_some_and(|closed| heard.iter().any(|message| tells_of(message, closed)))
            });
        }
        news.into_iter().map(|(key, _)| key).collect()
    }
}

fn tells_of(message: &Message, closed: &Closed) -> bool {
    let Body::ToolResult(reported) = &message.body else { return false };
    let about = &closed.about;
    about.started_at.is_none_or(|started| !message.is_before(started))
        && reported.iter().any(|told| {
            let is_same_run = told.run_id.is_none() || told.run_id == about.run_id;
            told.key == about.session_key && told.outcome == closed.outcome && is_same_run
        })
}
