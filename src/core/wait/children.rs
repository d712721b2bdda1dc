//! Calls that name no sessions: a parent's children, and those that the caller has yet to hear of.

use std::time::Duration;

use foldhash::HashSet;

use super::list::look_at_each;
use super::read::{self, Answered};
use super::resolve::{self, Resolution};
use super::{Call, Subject, group};
use crate::facts::{Listing, Receipt};
use crate::key::SessionKey;
use crate::look::{ReceiptsQuestion, SearchQuestion};
use crate::report::{Closed, Group, Report};
use crate::runs::Which;
use crate::stores::Search;
use crate::targets::Target;
use crate::time::Time;
use crate::{Error, Result, limits};

/// An end that is older than this is no longer news.
const NEWS: Duration = Duration::from_hours(24);

/// The search for the children that may be unfinished, or have news.
pub fn recent(parent: &SessionKey) -> Search {
    // In whole minutes, so that the calls of one minute share the question.
    Search::ChildrenOf(parent.clone(), Some((Time::now() - NEWS).whole_minute()))
}

pub fn may_have_news(child: &Listing) -> bool {
    child.is_open || child.active_at >= Time::now() - NEWS
}

/// An agent whose store is damaged spoils only its own sessions, when they are looked at.
pub async fn search(call: &Call, question: &SearchQuestion) -> Result<Answered<SearchQuestion>> {
    read::retrying(call, || async {
        let found = read::once(call, question).await?;
        found
            .failures
            .iter()
            .find(|failure| failure.agent.is_none())
            .map_or(Ok(found.clone()), |failure| Err(failure.error.clone()))
    })
    .await
}

/// Oldest first.
async fn listed(call: &Call, children: Search) -> Result<Vec<Listing>> {
    let mut children = search(call, &read::search(call, children, None)).await?.listings.clone();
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
        Resolution::Nothing if since.is_some() && parent.is_full_key() => Ok((key, children)),
        Resolution::Nothing => Err(resolve::not_found(call, parent)),
    })
}

pub async fn of(call: &Call, parent: &Target) -> Result<Group> {
    let (key, children) = match family(call, parent).await? {
        Ok(family) => family,
        Err(report) => return Ok(Group::of_one(report)),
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
    let question = read::search(call, Search::ChildrenOf(key, Some(after)), None);
    let mut newcomers = Newcomers { question, after, known: HashSet::default() };
    let subjects = newcomers.among(&children);
    group::gather(call, subjects, Some(newcomers)).await
}

/// The children that a parent spawns from some time on.
pub struct Newcomers {
    question: SearchQuestion,
    after: Time,
    known: HashSet<SessionKey>,
}

impl Newcomers {
    pub async fn now(&mut self, call: &Call) -> Result<Vec<Subject>> {
        Ok(self.among(&search(call, &self.question).await?.listings))
    }

    /// Waits until there is one. None is lost if this is dropped meanwhile.
    pub async fn next(&mut self, call: &Call) -> Result<Vec<Subject>> {
        let mut found = search(call, &self.question).await?;
        loop {
            let newcomers = self.among(&found.listings);
            if !newcomers.is_empty() {
                return Ok(newcomers);
            }
            found = read::next(call, &self.question, &found).await?;
        }
    }

    fn among(&mut self, children: &[Listing]) -> Vec<Subject> {
        let is_new = |child: &&Listing| {
            !child.runs.is_empty() && child.spawned_at() >= self.after && self.known.insert(child.key.clone())
        };
        let mut new: Vec<_> = children.iter().filter(is_new).cloned().collect();
        new.sort_by_key(Listing::spawned_at);
        new.into_iter().map(subject).collect()
    }
}

fn subject(child: Listing) -> Subject {
    Subject::Known(resolve::address(child, Which::Newest))
}

async fn gather(call: &Call, children: Vec<Listing>, if_none: &str) -> Result<Group> {
    let group = group::gather(call, children.into_iter().map(subject).collect(), None).await?;
    Ok(if group.sessions.is_empty() { Group { hint: Some(if_none.into()), ..group } } else { group })
}

pub async fn of_caller(call: &Call) -> Result<Group> {
    let Some(caller) = call.caller() else {
        return Err(Error::InvalidArgument(
            "Pass session_key or session_keys: this server cannot tell whose children are meant.".into(),
        ));
    };
    let (group, left_out, which, advice) = if call.is_wait() {
        let mut children = unheard_of(call, caller, listed(call, recent(caller)).await?).await;
        let left_out = children.split_off(children.len().min(limits::TOOL_TARGETS)).len();
        let if_none = "You have no unfinished children, and have been told how each of the others ended.";
        (gather(call, children, if_none).await?, left_out, "oldest", "Call again for the others.")
    } else {
        let mut older = listed(call, Search::ChildrenOf(caller.clone(), None)).await?;
        let children = older.split_off(older.len().saturating_sub(limits::TOOL_TARGETS));
        let mut group = gather(call, children, "You have no children: start one with sessions_spawn.").await?;
        group.sessions = group.sessions.into_iter().map(Report::without_result).collect();
        (group, older.len(), "newest", "Name any other by its key or label.")
    };
    let hint = (left_out > 0)
        .then(|| format!("These are the {which} 50 of your children, and {left_out} more are left out. {advice}"));
    Ok(Group { hint: hint.or(group.hint), ..group })
}

/// In doubt a child is reported again, so one that ends between two calls is never dropped.
async fn unheard_of(call: &Call, caller: &SessionKey, mut children: Vec<Listing>) -> Vec<Listing> {
    children.retain(may_have_news);
    let mut news = look_at_each(call, children, |child, report| {
        let was_told = report.news_id().is_some_and(|news_id| call.told.contains(&news_id));
        let Report::Closed(mut closed) = report else { return Some((child, None)) };
        let is_old = closed.about.ended_at.or(closed.about.last_used_at).is_some_and(|at| at < Time::now() - NEWS);
        closed.page = None;
        (!is_old && !was_told && !closed.about.was_announced).then_some((child, Some(closed)))
    })
    .await;
    // What was told before a restart is only in the caller's transcript.
    if let Some(since) = news.iter().filter_map(|(_, closed)| earliest_telling(closed.as_ref()?)).min()
        && let Ok(receipts) =
            read::once(call, &ReceiptsQuestion { home: call.home.clone(), key: caller.clone(), since }).await
    {
        news.retain(|(_, closed)| {
            !closed.as_ref().is_some_and(|closed| receipts.iter().any(|receipt| tells_of(receipt, closed)))
        });
    }
    news.into_iter().map(|(child, _)| child).collect()
}

fn earliest_telling(closed: &Closed) -> Option<Time> {
    closed.about.ended_at.or(closed.about.started_at)
}

fn tells_of((at, receipt): &(Time, Receipt), closed: &Closed) -> bool {
    let Receipt::Reports(reported) = receipt else { return false };
    let about = &closed.about;
    Some(*at) >= earliest_telling(closed)
        && reported.iter().any(|told| {
            told.key == about.session_key
                && told.outcome == closed.outcome
                && (told.run_id.is_none() || told.run_id == about.run_id)
        })
}
