//! Remembers what has woken a process's waits, so that a question, an approval or idleness wakes it once.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Forgetting an older one only means that it may wake a second wait.
const REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct WakeMemory(Mutex<VecDeque<String>>);

impl WakeMemory {
    pub const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// For `CallSetup::told`.
    pub fn news_ids(&self) -> HashSet<String> {
        self.lock().iter().cloned().collect()
    }

    pub fn remember(&self, news_ids: impl IntoIterator<Item = String>) {
        let mut known = self.lock();
        known.extend(news_ids);
        let excess = known.len().saturating_sub(REMEMBERED);
        known.drain(..excess);
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
