//! When to look at one source: at once after an event, a few more times if it is a database, and never so
//! often that a busy gateway makes waiting expensive.

use std::time::{Duration, Instant};

use crate::disk::{Kind, Source};

/// A commit becomes readable a little after its last event, so the looks go on at doubling intervals.
const FIRST_RETRY: Duration = Duration::from_micros(200);
const LAST_RETRY: Duration = Duration::from_millis(500);
/// For a source whose events are known not to come.
const SILENT_TICK: Duration = Duration::from_millis(25);
/// For a source that is not watched by choice.
const SLOW_TICK: Duration = Duration::from_secs(2);

/// Looks that find nothing get one part in this many of a core.
const SHARE: u32 = 80;
/// How much quiet time can be saved up for a burst.
const SAVINGS: Duration = Duration::from_secs(3);
const LONGEST_DELAY: Duration = Duration::from_millis(500);
/// A shorter delay is not worth taking a watch off for.
const SHORTEST_REST: Duration = Duration::from_millis(10);
/// What a look may cost for each answer that it changes.
const EARNED: Duration = Duration::from_millis(2);

pub struct Pace {
    is_database: bool,
    tick: Option<Duration>,
    retry: Option<Duration>,
    /// When the time spent so far has been made up for.
    paid_up_at: Instant,
}

impl Pace {
    pub fn new(source: &Source, now: Instant) -> Self {
        let is_database = matches!(source.kind, Kind::Database | Kind::Scan);
        let mut pace = Self { is_database, tick: None, retry: None, paid_up_at: saved_up(now) };
        pace.set_watched(source, true);
        pace
    }

    pub fn set_watched(&mut self, source: &Source, is_watched: bool) {
        // FSEvents says nothing of writes to a file that is held open, as a WAL is.
        let is_silent = !is_watched || (self.is_database && cfg!(target_os = "macos"));
        self.tick = if source.wants_events { is_silent.then_some(SILENT_TICK) } else { Some(SLOW_TICK) };
    }

    pub fn after_event(&mut self, now: Instant) -> Instant {
        self.retry = self.is_database.then_some(FIRST_RETRY);
        now.max(self.paid_up_at)
    }

    /// Until then events would change nothing, and each costs the database's writer a little.
    pub fn rests_until(&self, now: Instant) -> Option<Instant> {
        Some(self.paid_up_at).filter(|at| self.tick.is_none() && *at > now + SHORTEST_REST)
    }

    pub fn after_look(&mut self, now: Instant, cost: Duration, changed_answers: usize) -> Option<Instant> {
        let earned = EARNED.saturating_mul(changed_answers.try_into().unwrap_or(u32::MAX));
        let owed = self.paid_up_at.max(saved_up(now)) + cost * SHARE;
        self.paid_up_at = owed.checked_sub(earned * SHARE).unwrap_or(now).clamp(saved_up(now), now + LONGEST_DELAY);
        let retry = self.retry;
        self.retry = retry.map(|retry| retry * 2).filter(|retry| *retry <= LAST_RETRY);
        let pause = retry.into_iter().chain(self.tick).min()?;
        Some((now + pause).max(self.paid_up_at))
    }
}

fn saved_up(now: Instant) -> Instant {
    now.checked_sub(SAVINGS).unwrap_or(now)
}
