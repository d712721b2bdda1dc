//! When to look at one source: at once after an event, a few more times if it is a database, and never so
//! often that a busy gateway makes waiting expensive.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::disk::{Kind, Source};

/// A commit becomes readable a little after its last event, so the looks go on at doubling intervals.
const FIRST_RETRY: Duration = Duration::from_micros(200);
const LAST_RETRY: Duration = Duration::from_millis(500);
/// For a file whose events are known not to come.
const SILENT_TICK: Duration = Duration::from_millis(25);
/// PostgreSQL sends no events.
const SERVER_TICK: Duration = Duration::from_millis(50);
/// For a source that is not urgent.
const SLOW_TICK: Duration = Duration::from_secs(2);

/// Looks that find nothing get one part in this many of the time: more while they are quick, since that is what
/// keeps a wake prompt on a busy gateway.
const SHARE: u32 = 80;
const QUICK_SHARE: u32 = 10;
const QUICK: Duration = Duration::from_micros(500);
const LONGEST_DELAY: Duration = Duration::from_millis(500);
/// What a look may cost for each answer that it changes.
const EARNED: Duration = Duration::from_millis(2);
/// How much quiet time can be saved up for a burst.
const SAVINGS: Duration = Duration::from_secs(3);

/// Keeps work within a share of the time.
pub struct Budget {
    /// When the work so far has been made up for by rest.
    pub free_at: Instant,
}

impl Budget {
    pub fn full() -> Self {
        let now = Instant::now();
        Self { free_at: now.checked_sub(SAVINGS).unwrap_or(now) }
    }

    pub fn owe(&mut self, rest: Duration) {
        self.free_at = self.free_at.max(Self::full().free_at) + rest;
    }
}

pub struct Pace {
    pub due: Option<Instant>,
    pub last_cost: Duration,
    kind: Kind,
    tick: Option<Duration>,
    retry: Option<Duration>,
    budget: Budget,
}

impl Pace {
    pub fn new(source: &Source) -> Self {
        let (kind, budget) = (source.kind.clone(), Budget::full());
        Self { due: None, last_cost: Duration::ZERO, kind, tick: None, retry: None, budget }
    }

    pub fn set_watched(&mut self, source: &Source, is_watched: bool) {
        self.tick = match source.kind {
            _ if !source.is_urgent => Some(SLOW_TICK),
            Kind::Postgres(_) => Some(SERVER_TICK),
            // macOS and Windows say nothing of writes to a file that is held open, as a write-ahead log is.
            Kind::Sqlite if cfg!(any(target_os = "macos", windows)) => Some(SILENT_TICK),
            _ => (!is_watched).then_some(SILENT_TICK),
        };
    }

    pub fn look_now(&mut self) {
        self.look_by(Instant::now());
    }

    /// It may have changed, or be about to.
    pub fn after_event(&mut self) {
        self.retry = (self.kind == Kind::Sqlite).then_some(FIRST_RETRY);
        self.look_by(self.budget.free_at);
    }

    /// The host has said that a run began or ended, which is worth a look whatever the last ones cost.
    pub fn after_nudge(&mut self) {
        if matches!(self.kind, Kind::Sqlite | Kind::Postgres(_)) {
            self.retry = Some(FIRST_RETRY);
            self.budget.free_at = self.budget.free_at.min(Instant::now());
            self.look_now();
        }
    }

    pub fn after_look(&mut self, cost: Duration, changed_answers: u32) {
        let now = Instant::now();
        // Most of a look at a server is spent on waiting for it.
        let share = if cost < QUICK || matches!(self.kind, Kind::Postgres(_)) { QUICK_SHARE } else { SHARE };
        self.budget.owe(cost.saturating_sub(EARNED.saturating_mul(changed_answers)) * share);
        self.budget.free_at = self.budget.free_at.min(now + LONGEST_DELAY);
        self.last_cost = cost;
        let retry = self.retry;
        self.retry = retry.map(|retry| retry * 2).filter(|retry| *retry <= LAST_RETRY);
        let next = retry.map(|retry| now + retry).into_iter().chain(self.tick.map(|tick| next_tick(now, tick))).min();
        if let Some(next) = next {
            self.look_by(next.max(self.budget.free_at));
        }
    }

    fn look_by(&mut self, at: Instant) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }
}

/// All sources tick together, so that one round, and one poll of a server, serves them all.
fn next_tick(now: Instant, tick: Duration) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let into_tick = now.saturating_duration_since(*START).as_nanos() % tick.as_nanos();
    now + tick.saturating_sub(Duration::from_nanos_u128(into_tick))
}
