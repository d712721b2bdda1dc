//! Who depends on which source, and when each source is next due for a look.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::Recheck;
use super::pace::Pace;
use crate::disk::{Disk, Source, State, Trail};

pub struct Follower {
    pub trail: Arc<Trail>,
    pub poll: Duration,
    pub recheck: Recheck,
}

pub struct Entry {
    followers: HashSet<u64>,
    /// The followers who came after the last look.
    newcomers: HashSet<u64>,
    last_state: Option<State>,
    pub pace: Pace,
    due: Option<Instant>,
    /// Events may have been missed, so a folder has to be listed again.
    pub is_in_doubt: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub followers: HashMap<u64, Follower>,
    /// An entry outlives its last follower for a while, since most followers come straight back.
    entries: HashMap<Source, Entry>,
    /// The sources that have a `due`.
    scheduled: Vec<Source>,
}

impl Ledger {
    pub fn insert(&mut self, id: u64, follower: Follower, now: Instant) {
        for (source, _) in &follower.trail.0 {
            let new = || {
                let (followers, newcomers, pace) = (HashSet::default(), HashSet::default(), Pace::new(source, now));
                Entry { followers, newcomers, last_state: None, pace, due: None, is_in_doubt: false }
            };
            let entry = self.entries.entry(source.clone()).or_insert_with(new);
            entry.followers.insert(id);
            entry.newcomers.insert(id);
        }
        self.followers.insert(id, follower);
    }

    pub fn remove(&mut self, id: u64) -> Option<Follower> {
        let follower = self.followers.remove(&id)?;
        for (source, _) in &follower.trail.0 {
            if let Some(entry) = self.entries.get_mut(source) {
                entry.followers.remove(&id);
                entry.newcomers.remove(&id);
            }
        }
        Some(follower)
    }

    pub fn entry(&mut self, source: &Source) -> Option<&mut Entry> {
        self.entries.get_mut(source).filter(|entry| !entry.followers.is_empty())
    }

    /// Looks at a source, and gives the followers who would now see something else there.
    pub fn outdated(&mut self, source: &Source, disk: &mut Disk) -> Vec<u64> {
        let Some(entry) = self.entries.get_mut(source) else { return Vec::new() };
        let (last_state, newcomers) = (entry.last_state.take(), std::mem::take(&mut entry.newcomers));
        let looked = disk.state_of(source).and_then(|state| {
            // So a look at a source that has not changed costs the same for any number of followers.
            let ids =
                if last_state.is_some_and(|last| last.still_holds(&state)) { &newcomers } else { &entry.followers };
            let sightings = ids.iter().flat_map(|id| {
                let of_source = self.followers[id].trail.0.iter().filter(|(other, _)| other == source);
                of_source.map(|(_, seen)| (*id, seen))
            });
            let outdated = disk.outdated(&source.path, &state, sightings)?;
            entry.last_state = Some(state);
            Ok(outdated)
        });
        // If the source cannot be read, each follower finds that out for itself.
        looked.unwrap_or_else(|_| entry.followers.iter().copied().collect())
    }

    pub fn is_followed(&self, source: &Source) -> bool {
        self.entries.get(source).is_some_and(|entry| !entry.followers.is_empty())
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.entries.keys()
    }

    /// Asks for a look at the time that `when` gives, unless one is due sooner.
    pub fn schedule(&mut self, source: &Source, when: impl FnOnce(&mut Entry) -> Option<Instant>) {
        let Some(entry) = self.entry(source) else { return };
        let Some(at) = when(entry) else { return };
        let before = entry.due.replace(entry.due.map_or(at, |due| due.min(at)));
        if before.is_none() {
            self.scheduled.push(source.clone());
        }
    }

    /// Books a look, and schedules the one that follows from it.
    pub fn charge(&mut self, source: &Source, cost: Duration, changed_answers: usize) {
        let Some(entry) = self.entries.get_mut(source) else { return };
        let next = entry.pace.after_look(Instant::now(), cost, changed_answers);
        self.schedule(source, |_| next);
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.scheduled.iter().filter_map(|source| self.entries.get(source)?.due).min()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<Source> {
        let entries = &mut self.entries;
        let is_due = |source: &mut Source| {
            entries.get_mut(source).is_none_or(|entry| entry.due.take_if(|due| *due <= now).is_some())
        };
        self.scheduled.extract_if(.., is_due).collect()
    }

    pub fn tidy(&mut self) {
        self.entries.retain(|_, entry| !entry.followers.is_empty());
        self.scheduled.retain(|source| self.entries.contains_key(source));
    }
}
