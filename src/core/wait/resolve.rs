//! From a target to the one run that it means, or to why there is none.

use std::cmp::Reverse;

use super::read::{self, Answered, WRITTEN_WITHIN};
use super::{Access, Call, access, news};
use crate::look::{RunAddress, SearchQuestion};
use crate::report::Report;
use crate::runs::Which;
use crate::stores::Search;
use crate::targets::{Match, Rank, Strictness, Target};
use crate::time::Time;
use crate::{Error, Result};

/// How many keys an `ambiguous` report names.
const CANDIDATES: usize = 20;

pub enum Resolution {
    One(RunAddress),
    Ambiguous(Box<Report>),
    Nothing,
}

/// While a session of that name may yet appear, another that merely contains the name is no match.
pub async fn resolve(call: &Call, target: &Target, may_yet_appear: bool) -> Result<Resolution> {
    let strictness = strictness(call, may_yet_appear);
    let mut searches: Vec<_> = target.exact_searches();
    if let Some(caller) = call.caller() {
        searches.push(news::children_search(caller));
        searches.extend((!target.has_agent_prefix()).then(|| Search::ChildrenOf(caller.clone(), None)));
    }
    searches.extend(target.wider_searches());
    let mut failure = None;
    for search in searches {
        // Only a search that gives every session with that part in its key can show that the part is unambiguous.
        let is_complete = matches!(search, Search::All | Search::Prefix(_));
        let (mut matches, error) = matches_in(call, target, search, strictness).await?;
        matches.retain(|found| is_complete || found.rank < Rank::Fragment);
        // A caller that has an ancestor's whole key learns nothing from being refused.
        if let Some(exact) = matches.iter().find(|found| found.rank == Rank::Key) {
            access::refuse_deadlock(call, &exact.listing).await?;
        }
        match choose(call, target, access::visible(call, matches).await?).await? {
            Resolution::Nothing => failure = failure.or(error),
            found => return Ok(found),
        }
    }
    failure.map_or(Ok(Resolution::Nothing), Err)
}

fn strictness(call: &Call, may_yet_appear: bool) -> Strictness {
    match call.access {
        Access::Spawned => Strictness::Unguessable,
        _ if may_yet_appear || call.terms.after.is_some() => Strictness::MayNotExistYet,
        _ => Strictness::Lenient,
    }
}

/// Also gives the error of a store that could not be searched, and so may hold a match.
async fn matches_in(
    call: &Call,
    target: &Target,
    search: Search,
    strictness: Strictness,
) -> Result<(Vec<Match>, Option<Error>)> {
    let found = if search == Search::All {
        scan(call).await?
    } else {
        read::once(call, &read::search(call, search.clone(), target.agent.clone())).await?
    };
    let mut matches = target.matches(&found.listings, strictness);
    // A call scans only once, so the sessions that have changed since then are searched separately.
    if search == Search::All && call.began.elapsed() > read::SECOND_LOOK {
        let mut recent = target.matches(&read::once(call, &recent(call, target)).await?.listings, strictness);
        matches.retain(|old| !recent.iter().any(|new| new.listing.key == old.listing.key && new.rank <= old.rank));
        recent.retain(|new| matches.iter().all(|old| old.listing.key != new.listing.key));
        matches.extend(recent);
    }
    let concerns_target = |agent: &Option<String>| agent.is_none() || target.agent.is_none() || *agent == target.agent;
    let failures: Vec<_> = found.failures.iter().filter(|failure| concerns_target(&failure.agent)).cloned().collect();
    let failure = access::first_failure(call, &failures).cloned();
    // The next attempt must scan again, as the store may be readable by then.
    if failure.is_some() && search == Search::All && matches.is_empty() {
        call.scan.lock().await.take();
    }
    Ok((matches, failure.or_else(|| found.config_error.clone())))
}

async fn scan(call: &Call) -> Result<Answered<SearchQuestion>> {
    let mut scan = call.scan.lock().await;
    match &*scan {
        Some(found) => Ok(found.clone()),
        None => Ok(scan.insert(read::once(call, &read::search(call, Search::All, None)).await?).clone()),
    }
}

fn recent(call: &Call, target: &Target) -> SearchQuestion {
    // In whole minutes, so that the calls of one minute share the question.
    let since = (Time::now() - call.began.elapsed() - WRITTEN_WITHIN).whole_minute();
    read::search(call, Search::Recent(since), target.agent.clone())
}

/// Returns when the target matches something other than what it is known to match, and notes that in `known`.
pub async fn appears(call: &Call, target: &Target, known: &mut Vec<Match>) -> Result<()> {
    let question = match target.exact_searches().as_slice() {
        [exact] if target.is_uncut_key() || target.is_cron_request() => read::search(call, exact.clone(), None),
        _ => recent(call, target),
    };
    let mut found = read::now(call, &question).await?;
    loop {
        let matches = target.matches(&found.listings, strictness(call, true));
        if std::mem::replace(known, matches) != *known && !known.is_empty() {
            return Ok(());
        }
        found = read::next(call, &question, &found).await?;
    }
}

async fn choose(call: &Call, target: &Target, mut matches: Vec<Match>) -> Result<Resolution> {
    let best = matches.iter().map(|found| found.rank).min();
    matches.retain(|found| Some(found.rank) == best);
    if best == Some(Rank::Label) {
        if matches.iter().any(|found| access::is_own_child(call, &found.listing)) {
            matches.retain(|found| access::is_own_child(call, &found.listing));
        }
        matches = match call.terms.after {
            Some(after) => first_after(call, matches, after).await?,
            None if matches.len() > 1 && access::is_own_child(call, &matches[0].listing) => {
                unfinished_or_newest(call, matches).await?
            }
            None => matches,
        };
    }
    if matches.len() > 1 {
        return Ok(Resolution::Ambiguous(Box::new(ambiguous(call, target, matches))));
    }
    let Some(Match { listing, which, .. }) = matches.pop() else { return Ok(Resolution::Nothing) };
    access::refuse_deadlock(call, &listing).await?;
    Ok(Resolution::One(RunAddress::of(listing, which.or(call.terms.after.map(Which::After)).unwrap_or(Which::Newest))))
}

/// Keeps the children with a run that started after `after`, and of each parent's only the earliest.
async fn first_after(call: &Call, matches: Vec<Match>, after: Time) -> Result<Vec<Match>> {
    let mut counted = Vec::new();
    for found in matches {
        if found.listing.parent.is_none() {
            counted.push((None, found));
        } else if found.listing.active_at >= after || found.listing.is_open {
            let report = read::report(call, RunAddress::of(found.listing.clone(), Which::After(after))).await?;
            let started_at = report.and_then(|report| report.about()?.started_at);
            counted.extend(started_at.is_some().then_some((started_at, found)));
        }
    }
    counted.sort_by_key(|(started_at, _)| *started_at);
    let mut parents = Vec::new();
    let is_first = |found: &Match| {
        let is_first = found.listing.parent.is_none() || !parents.contains(&found.listing.parent);
        parents.push(found.listing.parent.clone());
        is_first
    };
    Ok(counted.into_iter().map(|(_, found)| found).filter(is_first).collect())
}

async fn unfinished_or_newest(call: &Call, mut children: Vec<Match>) -> Result<Vec<Match>> {
    let mut unfinished = Vec::new();
    for child in children.iter().filter(|child| news::may_have_news(&child.listing)) {
        let report = read::report(call, RunAddress::of(child.listing.clone(), Which::Newest)).await?;
        unfinished.extend(report.is_some_and(|report| report.unfinished().is_some()).then(|| child.clone()));
    }
    let newest = children.iter().map(|child| child.listing.spawned_at()).max();
    children.retain(|child| Some(child.listing.spawned_at()) == newest);
    Ok(if unfinished.is_empty() { children } else { unfinished })
}

fn ambiguous(call: &Call, target: &Target, mut matches: Vec<Match>) -> Report {
    matches.sort_by_key(|found| Reverse(found.listing.active_at));
    let may_tell = !matches!(call.access, Access::Spawned);
    let how_many = if may_tell { matches.len().to_string() } else { "Several".into() };
    Report::Ambiguous {
        session_key: target.text.clone(),
        candidates: may_tell.then(|| matches.into_iter().take(CANDIDATES).map(|found| found.listing.key).collect()),
        hint: Some(format!("{how_many} sessions match: pass a full session key or a run id.")),
    }
}

pub fn not_found(call: &Call, target: &Target) -> Report {
    let folder = call.home.state_dir.display();
    let hint = match target.without_doubled_prefix() {
        Some(meant) => format!("The key has its agent prefix doubled, and is not in {folder}: try {meant}."),
        None => format!("Nothing in {folder} matches: pass the childSessionKey or runId that sessions_spawn returned."),
    };
    Report::NotFound { session_key: target.text.clone(), files_found: 0, hint: Some(hint) }
}
