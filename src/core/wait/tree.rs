//! Follows named sessions, with `tree` their descendants too, until all of them are over at the same moment.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until};

use super::conclusion::{self, EarlyEnd};
use super::read::{self, Answered, LOOKS_AT_ONCE, WRITTEN_WITHIN};
use super::resolve::{self, Resolution};
use super::tracker::{Admit, Tell, Tracked, Tracker};
use super::{Call, Targets, children, latest};
use crate::Result;
use crate::facts::{Listing, Prompt};
use crate::key::SessionKey;
use crate::look::{RunAddress, RunsQuestion, TreeQuestion};
use crate::report::{Group, Report, family};
use crate::runs::Which;
use crate::targets::Target;
use crate::time::Time;

/// How long after a child's end to expect the announce: the turn in which the host tells its parent.
const FIRST_ANNOUNCE: Duration = Duration::from_mins(2);
/// If the parent has had a turn since the child ended, how long after that turn to expect the announce.
const NEXT_ANNOUNCE: Duration = Duration::from_secs(20);
/// The pause between two readings of a tree. Each run is followed separately, so this delays no end.
const PAUSE: Duration = Duration::from_millis(20);

/// A session whose descendants are followed.
struct Root {
    key: SessionKey,
    /// Descendants that were spawned earlier do not count.
    spawned_from: Option<Time>,
    /// The target means the session, and not one run of it.
    is_whole_session: bool,
    question: TreeQuestion,
    seen: Option<Answered<TreeQuestion>>,
}

enum TreeEvent {
    /// The search for a target is over: with its run, or the report that says why there is none.
    Found(SessionKey, Result<Result<RunAddress, Report>>),
    /// The tree of the root at this position may have changed.
    Changed(usize, Result<()>),
}

struct Trees<'a> {
    call: &'a Call,
    tracker: Tracker<'a>,
    roots: Vec<Root>,
    /// Without `tree`: the sessions whose later runs count.
    sessions: HashSet<SessionKey>,
    /// The sessions of which one run was asked for, by its id or by `after`.
    of_one_run: HashSet<SessionKey>,
    /// Those whose run has just ended, and which may have a message in the queue.
    just_ended: HashSet<SessionKey>,
    /// How many targets have yet to be found.
    unresolved: usize,
    events: FuturesUnordered<BoxFuture<'a, TreeEvent>>,
}

/// One report for each session, a parent before its children. With `tell`, the reports hold no results.
pub async fn follow(call: &Call, targets: Targets, tell: Option<Tell<'_>>) -> Result<Group> {
    let (tracker, events) = (Tracker::new(call, tell), FuturesUnordered::new());
    let (roots, sessions) = (Vec::new(), HashSet::default());
    let (of_one_run, just_ended) = <_>::default();
    let mut trees = Trees { call, tracker, roots, sessions, of_one_run, just_ended, unresolved: 0, events };
    match targets {
        Targets::One(target) => trees.find(vec![target]).await?,
        Targets::Several(targets) => trees.find(targets).await?,
        Targets::ChildrenOf(parent) => match children::family(call, &parent).await? {
            Ok((key, _)) => trees.add_root(key, call.terms.after, None).await?,
            Err(report) => trees.tracker.give_up(report.key().into(), Ok(report)),
        },
        Targets::OwnChildren => {}
    }
    let early_end = trees.run().await?;
    trees.tracker.stop().await;
    trees.conclude(early_end).await
}

impl Trees<'_> {
    async fn find(&mut self, targets: Vec<Target>) -> Result<()> {
        let (call, mut addresses) = (self.call, Vec::new());
        let resolve = |target: Target| async move { (resolve::resolve(call, &target, true).await, target) };
        let mut resolutions = stream::iter(targets).map(resolve).buffered(LOOKS_AT_ONCE);
        while let Some((resolution, target)) = resolutions.next().await {
            if let Ok(Resolution::One(address)) = resolution {
                addresses.push(address);
                continue;
            }
            let mut member = self.tracker.member(0);
            self.unresolved += 1;
            self.events.push(Box::pin(async move {
                TreeEvent::Found(target.text.as_str().into(), member.find(&target).await)
            }));
        }
        self.admit(addresses).await
    }

    async fn admit(&mut self, addresses: Vec<RunAddress>) -> Result<()> {
        self.tracker.admit(addresses.clone(), Admit::All).await;
        for address in addresses {
            self.of_one_run.extend((address.which != Which::Newest).then(|| address.key.clone()));
            if !self.call.terms.tree {
                self.sessions.extend((address.which == Which::Newest).then_some(address.key));
                continue;
            }
            // A cron job's name means its newest run, which has nothing to do with the children of the one before.
            let run = self.tracker.runs.values().find(|run| run.key == address.key && address.key.cron_job().is_some());
            let since = address.which.since().or_else(|| run?.name.as_ref()?.started_at);
            self.add_root(address.key, since, Some(address.which)).await?;
        }
        Ok(())
    }

    /// `which` is `None` if only the root's descendants were asked for.
    async fn add_root(&mut self, key: SessionKey, spawned_from: Option<Time>, which: Option<Which>) -> Result<()> {
        let (home, lately) = (self.call.home.clone(), self.call.began_at - FIRST_ANNOUNCE - WRITTEN_WITHIN);
        let mut question = TreeQuestion { home, parents: vec![key.clone()], since: spawned_from, runs_of_root: None };
        let mut descendants = read::now(self.call, &question).await?.descendants.clone();
        descendants.retain(|child| spawned_from.is_none_or(|time| child.was_spawned_from(time)));
        // Later readings skip idle sessions, so the parents are listed here, or their children would be missed.
        question.parents.extend(descendants.iter().filter_map(|child| child.parent.clone()).collect::<HashSet<_>>());
        question.since = Some(lately.max(spawned_from.unwrap_or(lately)));
        question.runs_of_root = which.as_ref().map(|which| RunsQuestion {
            home: question.home.clone(),
            key: key.clone(),
            since: which.since().unwrap_or(self.call.began_at),
        });
        descendants.sort_by_key(Listing::spawned_at);
        let addresses = descendants.into_iter().map(|child| RunAddress::of(child, Which::Newest));
        self.tracker.admit(addresses.collect(), Admit::All).await;
        let is_whole_session = which == Some(Which::Newest);
        self.roots.push(Root { key, spawned_from, is_whole_session, question, seen: None });
        let (index, call) = (self.roots.len() - 1, self.call);
        self.apply_reading(index, read::now(call, &self.roots[index].question).await?).await;
        self.await_change(index);
        Ok(())
    }

    fn await_change(&mut self, index: usize) {
        let (call, Root { question, seen: Some(seen), .. }) = (self.call, &self.roots[index]) else { return };
        let (question, seen) = (question.clone(), seen.clone());
        self.events.push(Box::pin(async move {
            sleep(PAUSE).await;
            // A newer reading may have been applied meanwhile, so the change is only a sign to read again.
            TreeEvent::Changed(index, read::next(call, &question, &seen).await.map(drop))
        }));
    }

    /// Follows the runs that are new in this reading of a tree. Says whether it differs from the last.
    async fn apply_reading(&mut self, index: usize, tree: Answered<TreeQuestion>) -> bool {
        let root = &mut self.roots[index];
        let before = root.seen.replace(tree.clone());
        if before.as_deref() == Some(&*tree) {
            return false;
        }
        let before: HashMap<_, _> =
            before.iter().flat_map(|tree| &tree.descendants).map(|one| (&one.key, one)).collect();
        let is_changed = |child: &&Listing| before.get(&child.key) != Some(child);
        let (mut new, mut known): (Vec<_>, Vec<_>) =
            tree.descendants.iter().filter(is_changed).partition(|child| !self.tracker.knows(&child.key));
        new.retain(|child| root.spawned_from.is_none_or(|time| child.was_spawned_from(time)));
        new.sort_by_key(|child| child.spawned_at());
        known.retain(|child| child.active_at >= self.call.began_at || child.is_open);
        if let Some(RunsQuestion { since, .. }) = &root.question.runs_of_root {
            let runs =
                tree.runs_of_root.iter().filter(|run| root.is_whole_session || run.opening == Some(Prompt::Announce));
            self.tracker.take_up(&root.key, runs, *since);
        }
        let keys = |children: &[&Listing]| children.iter().map(|child| child.key.clone()).collect();
        self.tracker.refresh(keys(&new), self.call.began_at - WRITTEN_WITHIN).await;
        self.tracker.refresh(keys(&known), self.call.began_at).await;
        true
    }

    /// Returns at the deadline, when all is over, or else with the reason to end early.
    async fn run(&mut self) -> Result<Option<EarlyEnd>> {
        let call = self.call;
        let may_end_early = call.terms.fail_fast || call.terms.min_finished.is_some();
        loop {
            if may_end_early && let Some(early_end) = self.early_end() {
                return Ok(Some(early_end));
            }
            let mut look_at = None;
            if self.tracker.is_idle() && self.unresolved == 0 {
                if Instant::now() >= call.deadline {
                    return Ok(None);
                }
                if self.has_changed().await? || self.follow_queued().await {
                    continue;
                }
                let due_for = self.announces_due().map(|(_, until)| until.since(Time::now())).min();
                look_at = match due_for {
                    Some(due_for) => Some(call.deadline.min(Instant::now() + due_for)),
                    None if self.expects_more() => Some(call.deadline),
                    None => return Ok(None),
                };
            }
            if let Some(early_end) = self.step(look_at).await? {
                return Ok(Some(early_end));
            }
        }
    }

    /// Handles the next thing that happens.
    async fn step(&mut self, look_at: Option<Instant>) -> Result<Option<EarlyEnd>> {
        let call = self.call;
        tokio::select! {
            biased;
            position = self.tracker.next() => {
                let Tracked { key, result, .. } = &self.tracker.runs[&position];
                let unfinished = result.iter().flatten().find_map(Report::unfinished);
                if let Some(unfinished) = unfinished {
                    return Ok(unfinished.woke_for.map(EarlyEnd::Woken));
                }
                self.just_ended.extend((!self.of_one_run.contains(key)).then(|| key.clone()));
                if self.sessions.contains(key) {
                    self.tracker.refresh(vec![key.clone()], self.call.began_at).await;
                }
            }
            Some(event) = self.events.next() => match event {
                TreeEvent::Found(key, found) => {
                    self.unresolved -= 1;
                    match found {
                        Ok(Ok(address)) => self.admit(vec![address]).await?,
                        Ok(Err(report)) => self.tracker.give_up(key, Ok(report)),
                        Err(error) => self.tracker.give_up(key, Err(error)),
                    }
                }
                TreeEvent::Changed(index, changed) => {
                    changed?;
                    self.apply_reading(index, read::now(call, &self.roots[index].question).await?).await;
                    self.await_change(index);
                }
            },
            () = sleep_until(look_at.unwrap_or(call.deadline)), if look_at.is_some() => {}
        }
        Ok(None)
    }

    /// Runs end one at a time, so it takes a reading after the last end to know that no other has begun.
    async fn has_changed(&mut self) -> Result<bool> {
        let mut has_changed = false;
        for index in 0..self.roots.len() {
            has_changed |= self.apply_reading(index, read::now(self.call, &self.roots[index].question).await?).await;
        }
        Ok(has_changed)
    }

    /// A message that awaits its turn is no run yet, but its session is not over. Says whether there was one.
    async fn follow_queued(&mut self) -> bool {
        let addresses = self.just_ended.drain().map(|key| RunAddress { key, which: Which::Newest, archive: None });
        self.tracker.admit(addresses.collect(), Admit::AtWork).await;
        !self.tracker.is_idle()
    }

    fn expects_more(&self) -> bool {
        !self.roots.is_empty() && conclusion::expects_more(self.call, self.tracker.runs.len())
    }

    /// The parents that are about to get a turn for a child's end, and until when that is believed.
    fn announces_due(&self) -> impl Iterator<Item = (&SessionKey, Time)> {
        let announces = self.roots.iter().flat_map(|root| &root.seen).flat_map(|tree| &tree.announces);
        announces.filter_map(|(parent, ended_at)| {
            let runs = self.tracker.runs.values().filter(|run| run.key == *parent);
            let last_end = runs.map(|run| run.result.as_ref()?.as_ref().ok()?.about()?.ended_at).max()?;
            let until = last_end.filter(|at| at > ended_at).map_or(*ended_at + FIRST_ANNOUNCE, |at| at + NEXT_ANNOUNCE);
            (until > Time::now() && until.is_within(FIRST_ANNOUNCE * 2, Time::now())).then_some((parent, until))
        })
    }

    fn early_end(&self) -> Option<EarlyEnd> {
        let mut closed = HashSet::default();
        let mut results = latest::of_each_session(&self.tracker).into_iter().filter_map(|run| run.result.as_ref());
        results.find_map(|result| conclusion::early_end(self.call, result, &mut closed))
    }

    async fn conclude(mut self, early_end: Option<EarlyEnd>) -> Result<Group> {
        while self.unresolved > 0 {
            if let Some(TreeEvent::Found(key, found)) = self.events.next().await {
                self.unresolved -= 1;
                let awaited = |address: RunAddress| Report::awaited(address.key, None);
                self.tracker.give_up(key, found.map(|found| found.map_or_else(|report| report, awaited)));
            }
        }
        let runs = latest::of_each_session(&self.tracker).into_iter();
        let results = runs.filter_map(|run| Some((run.key.to_string(), run.result.clone()?)));
        let awaiting_announce = self.announces_due().map(|(parent, _)| parent.clone()).collect();
        let mut group =
            conclusion::group(self.call, results.collect(), early_end, awaiting_announce, self.expects_more())?;
        group.sessions = family::in_tree_order(group.sessions, |report| report);
        Ok(group)
    }
}
