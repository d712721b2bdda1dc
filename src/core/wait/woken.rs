//! Remembers what has woken a process's waits, so that a question, an approval or idleness wakes it once.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// One that is forgotten only wakes a second time.
const REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct Woken(Mutex<VecDeque<String>>);

impl Woken {
    pub const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// For `Setting::told`.
    pub fn marks(&self) -> HashSet<String> {
        self.lock().iter().cloned().collect()
    }

    pub fn remember(&self, marks: impl IntoIterator<Item = String>) {
        let mut known = self.lock();
        known.extend(marks);
        let excess = known.len().saturating_sub(REMEMBERED);
        known.drain(..excess);
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
