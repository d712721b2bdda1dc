//! Who follows which source, and when each source is next due for a look.

use std::time::Instant;

use foldhash::HashMap;

use super::Pass;
use super::pace::{Cadence, Pace};
use crate::disk::{Dependencies, Dependents, Source};

/// A waiter who is to be told when the answer to its question changes.
pub struct Follower {
    pub dependencies: Dependencies,
    pub cadence: Cadence,
    pub recheck: Recheck,
}

/// Called when a dependency no longer holds. Gives those to follow from now on, or `None` once the waiter is told.
pub type Recheck = Box<dyn FnMut(&mut Pass) -> Option<Dependencies> + Send>;

/// A source that is followed.
pub struct Followed {
    pub dependents: Dependents,
    pub pace: Pace,
    /// Events may have been missed, so a folder has to be listed again.
    pub is_in_doubt: bool,
}

#[derive(Default)]
pub struct Followers {
    pub by_id: HashMap<u64, Follower>,
    /// A source outlives its last follower for a while, since most followers come straight back.
    pub sources: HashMap<Source, Followed>,
}

impl Followers {
    pub fn insert(&mut self, id: u64, follower: Follower, may_glance: bool) {
        for dependency in follower.dependencies.iter() {
            let (source, dependents) = (&dependency.source, Dependents::default());
            let new = || Followed { dependents, pace: Pace::new(source, may_glance), is_in_doubt: false };
            self.sources.entry(source.clone()).or_insert_with(new).dependents.insert(id, dependency);
        }
        self.by_id.insert(id, follower);
    }

    pub fn remove(&mut self, id: u64) -> Option<Follower> {
        let follower = self.by_id.remove(&id)?;
        for dependency in follower.dependencies.iter() {
            self.sources.entry(dependency.source.clone()).and_modify(|source| source.dependents.remove(id, dependency));
        }
        Some(follower)
    }

    /// `None` if nobody follows it just now.
    pub fn source(&mut self, source: &Source) -> Option<&mut Followed> {
        self.sources.get_mut(source).filter(|followed| !followed.dependents.is_empty())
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
}
