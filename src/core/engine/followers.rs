//! Who follows which source, and when each source is next due for a look.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::Pass;
use super::pace::Pace;
use crate::disk::{Dependency, Dependents, Source};

/// A waiter who is to be told when the answer to its question changes.
pub struct Follower {
    /// The hash of the question.
    pub question: u64,
    pub dependencies: Arc<[Dependency]>,
    pub poll: Duration,
    /// Asks the question again, and hands a changed answer to the waiter.
    pub recheck: Box<dyn FnMut(&mut Pass) -> Recheck + Send>,
}

pub enum Recheck {
    Changed,
    Same(Arc<[Dependency]>),
    Outage,
}

/// A source that is followed.
pub struct Followed {
    pub dependents: Dependents,
    pub pace: Pace,
    /// Events may have been missed, so a folder has to be listed again.
    pub is_in_doubt: bool,
}

#[derive(Default)]
pub struct Followers {
    following: HashMap<u64, Follower>,
    /// Those who are out of date and may not be asked again yet, and until when.
    postponed: HashMap<u64, (Instant, Follower)>,
    /// A source outlives its last follower for a while, since most followers come straight back.
    pub sources: HashMap<Source, Followed>,
}

impl Followers {
    pub fn insert(&mut self, id: u64, follower: Follower, may_glance: bool) {
        for dependency in follower.dependencies.iter() {
            let source = &dependency.source;
            let new = || Followed {
                dependents: Dependents::default(),
                pace: Pace::new(source, may_glance),
                is_in_doubt: false,
            };
            self.sources.entry(source.clone()).or_insert_with(new).dependents.insert(id, dependency);
        }
        self.following.insert(id, follower);
    }

    /// Also says whether its sources were being followed, as they are unless it was postponed.
    pub fn remove(&mut self, id: u64) -> Option<(Follower, bool)> {
        let Some(follower) = self.following.remove(&id) else {
            return self.postponed.remove(&id).map(|(_, follower)| (follower, false));
        };
        for dependency in follower.dependencies.iter() {
            if let Some(followed) = self.sources.get_mut(&dependency.source) {
                followed.dependents.remove(id, dependency);
            }
        }
        Some((follower, true))
    }

    pub fn postpone(&mut self, id: u64, follower: Follower, until: Instant) {
        self.postponed.insert(id, (until, follower));
    }

    pub fn is_empty(&self) -> bool {
        self.following.is_empty() && self.postponed.is_empty()
    }

    pub fn postponed_until(&self, now: Instant) -> HashSet<u64> {
        self.postponed.iter().filter(|(_, (until, _))| *until <= now).map(|(id, _)| *id).collect()
    }

    pub fn shortest_poll(&self) -> Option<Duration> {
        self.following.values().map(|follower| follower.poll).min()
    }

    /// `None` if nobody follows it just now.
    pub fn source(&mut self, source: &Source) -> Option<&mut Followed> {
        self.sources.get_mut(source).filter(|followed| !followed.dependents.is_empty())
    }

    pub fn next_due(&self) -> Option<Instant> {
        let looks = self.sources.values().filter_map(|followed| followed.pace.due);
        looks.chain(self.postponed.values().map(|(until, _)| *until)).min()
    }

    /// Those whose last look was quickest come first.
    pub fn take_due(&mut self, now: Instant) -> Vec<Source> {
        let mut due = Vec::new();
        for (source, Followed { pace, .. }) in &mut self.sources {
            due.extend(pace.due.take_if(|at| *at <= now).map(|_| (pace.last_cost, source.clone())));
        }
        due.sort_by_key(|(cost, _)| *cost);
        due.into_iter().map(|(_, source)| source).collect()
    }

    pub fn tidy(&mut self) {
        let postponed = self.postponed.values().flat_map(|(_, follower)| follower.dependencies.iter());
        let kept: HashSet<_> = postponed.map(|dependency| &dependency.source).collect();
        self.sources.retain(|source, followed| !followed.dependents.is_empty() || kept.contains(source));
    }
}
