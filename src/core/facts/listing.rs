//! What a search can tell of a session without opening it.

use std::sync::Arc;

use crate::key::{RunId, SessionKey};
use crate::time::Time;

#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    pub key: SessionKey,
    pub parent: Option<SessionKey>,
    /// Its label, its `taskName`, or its cron job's id and name.
    pub names: Vec<String>,
    /// Its known runs, each with the time at which the host accepted it.
    pub runs: Vec<(RunId, Time)>,
    /// The latest time at which a store says that something happened to it.
    pub active_at: Time,
    /// Some store has not recorded an end of its latest run.
    pub is_open: bool,
    /// If it was deleted: the id of its transcript's archive, which takes a scan to find by key.
    pub archive: Option<Arc<str>>,
}

impl Listing {
    pub fn new(key: SessionKey, active_at: Time) -> Self {
        Self { key, parent: None, names: Vec::new(), runs: Vec::new(), active_at, is_open: false, archive: None }
    }

    /// When its first known run was accepted.
    pub fn spawned_at(&self) -> Time {
        self.runs.iter().map(|(_, at)| *at).min().unwrap_or(self.active_at)
    }

    /// Whether it is known to have been spawned at that time or later.
    pub fn was_spawned_from(&self, time: Time) -> bool {
        !self.runs.is_empty() && self.spawned_at() >= time
    }

    /// Takes in what another store says of the same session. What is already known stands.
    pub fn merge(&mut self, other: Self) {
        self.parent = self.parent.take().or(other.parent);
        self.archive = self.archive.take().or(other.archive);
        for name in other.names {
            if !self.names.contains(&name) {
                self.names.push(name);
            }
        }
        self.runs.extend(other.runs);
        self.active_at = self.active_at.max(other.active_at);
        self.is_open |= other.is_open;
    }
}
