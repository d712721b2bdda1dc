//! A watch: tells its caller whenever a run starts, comes to need an answer or an approval, or ends.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use tokio::time::{Instant, sleep, sleep_until};

use super::read::{self, Answered, WRITTEN_WITHIN};
use super::tracker::{Admit, Tell, Tracker};
use super::{Call, Targets, access, children, list, tree};
use crate::Result;
use crate::facts::Listing;
use crate::key::SessionKey;
use crate::look::{RunAddress, SearchQuestion, StoreFailure};
use crate::report::{Group, Report};
use crate::runs::Which;
use crate::stores::Search;
use crate::targets::Target;
use crate::time::Time;

/// After a search for new runs comes a pause this many times as long, which bounds its cost on a busy gateway.
const PAUSE_PER_SEARCH: u32 = 40;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How far back a store is searched once it can be read again.
const LONGEST_CATCH_UP: Duration = Duration::from_hours(1);

pub enum Watched {
    /// Until all have closed.
    Targets(Targets),
    /// From now on: one session's children or tree, or else every session.
    Sessions { parent: Option<Target> },
}

/// `tell` must not block: a slow consumer queues its reports, since the host may delete a run that is read late.
/// With targets, gives their last reports, without results.
pub async fn watch(call: &Call, watched: Watched, tell: Tell<'_>) -> Result<Option<Group>> {
    let tell = &|mut report: Report| {
        report.shorten();
        tell(report);
    };
    let parent = match watched {
        Watched::Targets(targets) => {
            let group = Box::pin(tree::follow(call, targets, Some(tell))).await?;
            group.sessions.iter().filter(|report| report.unfinished().is_some()).cloned().for_each(tell);
            return Ok(Some(group));
        }
        Watched::Sessions { parent: None } => None,
        Watched::Sessions { parent: Some(parent) } => match children::family(call, &parent).await? {
            Ok((key, _)) => Some(key),
            Err(report) => {
                tell(report.clone());
                return Ok(Some(Group::of(vec![report])));
            }
        },
    };
    let mut tracker = Tracker::new(call, Some(tell));
    Box::pin(SessionsWatch { call, parent }.follow(&mut tracker)).await?;
    tracker.stop().await;
    Ok(None)
}

/// A watch without targets.
struct SessionsWatch<'a> {
    call: &'a Call,
    parent: Option<SessionKey>,
}

impl SessionsWatch<'_> {
    async fn follow(&self, tracker: &mut Tracker<'_>) -> Result<()> {
        let call = self.call;
        let start = call.terms.after.unwrap_or(call.began_at);
        if call.terms.after.is_none() {
            let addresses = self.at_work().await?.into_iter().map(|listing| RunAddress::of(listing, Which::Newest));
            tracker.admit(addresses.collect(), Admit::AtWork).await;
        }
        // Each search reaches back to before the last one, however long this process was held up in between.
        let (mut since, mut seen) = (start - WRITTEN_WITHIN, None::<HashMap<SessionKey, Listing>>);
        let mut unreadable_agents = HashSet::default();
        loop {
            let (searched_at, began) = (Time::now(), Instant::now());
            let question = read::search(call, self.search(since.whole_minute()), None);
            let found = self.read(&question, &mut unreadable_agents, tracker).await?;
            let pause = pause_after(began.elapsed());
            let is_changed = |listing: &&Listing| match &seen {
                Some(seen) => seen.get(&listing.key) != Some(listing),
                None => listing.active_at >= since,
            };
            let changed = self.within(found.listings.iter().filter(is_changed).cloned().collect()).await;
            let keys: HashSet<_> = changed.iter().map(|listing| listing.key.without_cron_run()).collect();
            let unread = tracker.refresh(keys.into_iter().collect(), since.max(start)).await;
            let read = found.listings.iter().filter(|listing| !unread.contains(&listing.key.without_cron_run()));
            seen = Some(read.map(|listing| (listing.key.clone(), listing.clone())).collect());
            since = if unreadable_agents.is_empty() && unread.is_empty() {
                searched_at - WRITTEN_WITHIN
            } else {
                since.max(searched_at - LONGEST_CATCH_UP)
            };
            tracker.forget(since);

            let change = async {
                sleep(pause).await;
                read::next_resting(call, &question, &found, pause_after).await.map(drop)
            };
            if !self.track_until(change, tracker).await? {
                return Ok(());
            }
        }
    }

    /// Follows the known runs until `change` resolves. Gives false if the deadline comes first.
    async fn track_until(&self, change: impl Future<Output = Result<()>>, tracker: &mut Tracker<'_>) -> Result<bool> {
        let mut change = std::pin::pin!(change);
        loop {
            tokio::select! {
                biased;
                position = tracker.next() => tracker.disown_if_unread(position),
                () = sleep_until(self.call.deadline) => return Ok(false),
                changed = &mut change => return changed.map(|()| true),
            }
        }
    }

    /// Tells once of each agent whose store becomes unreadable. The other agents are still watched.
    async fn read(
        &self,
        question: &SearchQuestion,
        unreadable_agents: &mut HashSet<Option<String>>,
        tracker: &mut Tracker<'_>,
    ) -> Result<Answered<SearchQuestion>> {
        let attempt = || async {
            let found = read::once(self.call, question).await?;
            let new = found.failures.iter().find(|failure| !unreadable_agents.contains(&failure.agent));
            new.map_or(Ok(found.clone()), |failure| Err(failure.error.clone()))
        };
        let found = match read::retrying(self.call, attempt).await {
            Ok(found) => found,
            Err(_) => read::once(self.call, question).await?,
        };
        for StoreFailure { agent, error } in
            found.failures.iter().filter(|failure| !unreadable_agents.contains(&failure.agent))
        {
            let agent = agent.as_ref().ok_or_else(|| error.clone())?;
            tracker.give_up(format!("agent:{agent}").as_str().into(), Err(error.clone()));
        }
        *unreadable_agents = found.failures.iter().map(|failure| failure.agent.clone()).collect();
        Ok(found)
    }

    fn search(&self, since: Time) -> Search {
        match &self.parent {
            Some(parent) if !self.call.terms.tree => Search::ChildrenOf(parent.clone(), Some(since)),
            _ => Search::Recent(since),
        }
    }

    /// A long run may have written nothing lately, so this takes the call's one scan.
    async fn at_work(&self) -> Result<Vec<Listing>> {
        let search = match self.search(self.call.began_at - list::LATELY) {
            Search::Recent(_) => Search::All,
            children => children,
        };
        let found = read::sessions(self.call, &read::search(self.call, search, None)).await?;
        let listings =
            found.listings.iter().filter(|listing| list::may_be_active(listing) && !listing.key.is_cron_run());
        Ok(self.within(listings.cloned().collect()).await)
    }

    /// With `tree`, keeps only the parent and its descendants.
    async fn within(&self, listings: Vec<Listing>) -> Vec<Listing> {
        let Some(root) = self.parent.as_ref().filter(|_| self.call.terms.tree) else { return listings };
        let mut within = Vec::new();
        for listing in listings {
            let ancestors = access::lineage(self.call, listing.parent.clone()).await;
            let is_within =
                ancestors.iter().chain([&listing.key]).any(|key| key == root || key.without_cron_run() == *root);
            within.extend(is_within.then_some(listing));
        }
        within
    }
}

fn pause_after(search: Duration) -> Duration {
    (search * PAUSE_PER_SEARCH).min(LONGEST_PAUSE)
}
