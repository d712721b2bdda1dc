//! When to look at one source: at once after an event, a few more times if it is a database, and never so
//! often that a busy gateway makes waiting expensive.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::disk::{Kind, Source};

/// A commit becomes readable a little after its last event, so the looks go on at doubling intervals.
const FIRST_RETRY: Duration = Duration::from_micros(200);
const LAST_RETRY: Duration = Duration::from_millis(500);
/// A commit makes several events, so a glance waits this long for the rest of them.
pub const COMMIT_TIME: Duration = Duration::from_micros(300);
/// For a file whose events are known not to come.
const SILENT_TICK: Duration = Duration::from_millis(25);
/// PostgreSQL sends no events.
const SERVER_TICK: Duration = Duration::from_millis(50);
/// For a source that is not urgent.
const SLOW_TICK: Duration = Duration::from_secs(2);

/// Looks that find nothing get one part in so many of the time, and are put off by so long at most.
const LOOKS: (u32, Duration) = (80, Duration::from_millis(500));
/// Most of a look at PostgreSQL is spent on waiting for the server.
const LOOKS_AT_SERVER: (u32, Duration) = (10, Duration::from_millis(500));
/// While a busy SQLite database waits for its next look, glances keep wakes prompt.
const GLANCES: (u32, Duration) = (25, Duration::from_millis(10));
/// With a crowd of followers each look is costly, so both get less, and the whole stays near 1/40.
const LOOKS_IN_CROWD: (u32, Duration) = (160, Duration::from_secs(1));
const GLANCES_IN_CROWD: (u32, Duration) = (200, SILENT_TICK);
/// What a look may cost for each answer that it changes.
const EARNED: Duration = Duration::from_millis(2);
/// How much quiet time can be saved up for a burst.
const SAVINGS: Duration = Duration::from_secs(3);

/// What a follower asks of the pace.
#[derive(Clone, Copy)]
pub struct Cadence {
    /// How often everything that it depends on is looked at, whether or not events arrive.
    pub poll: Duration,
    /// How long a followed scan is put off after one that took so long.
    pub rest_after_scan: fn(Duration) -> Duration,
}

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
    looks: Budget,
    /// `None` for a source that cannot be glanced at.
    glances: Option<Budget>,
}

impl Pace {
    pub fn new(source: &Source, may_glance: bool) -> Self {
        let (kind, looks) = (source.kind.clone(), Budget::full());
        let glances = (may_glance && kind == Kind::Sqlite && source.is_urgent).then(Budget::full);
        Self { due: None, last_cost: Duration::ZERO, kind, tick: None, retry: None, looks, glances }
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
        let delay = if self.must_glance() { COMMIT_TIME } else { Duration::ZERO };
        self.look_by(self.free_at().max(Instant::now() + delay));
    }

    /// The host has said that a run began or ended, which is worth a look whatever the last ones cost.
    pub fn after_nudge(&mut self) {
        if matches!(self.kind, Kind::Sqlite | Kind::Postgres(_)) {
            self.retry = Some(FIRST_RETRY);
            self.looks.free_at = self.looks.free_at.min(Instant::now());
            self.look_now();
        }
    }

    /// No commit is under way, so the next one will bring events of its own, where events come at all.
    pub fn stop_retrying(&mut self) {
        self.retry.take_if(|_| self.tick.is_none());
    }

    /// Whether a look that is due now has to be only a glance.
    pub fn must_glance(&self) -> bool {
        self.glances.is_some() && self.looks.free_at > Instant::now()
    }

    /// Whether events come faster than they can be glanced at.
    pub fn is_swamped(&self) -> bool {
        self.tick.is_none() && self.glances.as_ref().is_some_and(|glances| glances.free_at > Instant::now())
    }

    pub fn after_look(&mut self, was_glance: bool, is_crowded: bool, cost: Duration, changed_answers: u32) {
        let (now, earned) = (Instant::now(), EARNED.saturating_mul(changed_answers));
        let (budget, (share, longest_delay)) = match &mut self.glances {
            Some(glances) if was_glance => (glances, if is_crowded { GLANCES_IN_CROWD } else { GLANCES }),
            Some(_) if is_crowded => (&mut self.looks, LOOKS_IN_CROWD),
            _ if matches!(self.kind, Kind::Postgres(_)) => (&mut self.looks, LOOKS_AT_SERVER),
            _ => (&mut self.looks, LOOKS),
        };
        budget.owe(cost.saturating_sub(earned) * share);
        budget.free_at = budget.free_at.min(now + longest_delay);
        self.last_cost = cost;
        if was_glance {
            // A glance sees only the end of a large commit, so what it has found brings the next look closer.
            self.looks.free_at = self.looks.free_at.checked_sub(earned * LOOKS.0).unwrap_or(now);
            self.look_by(self.looks.free_at);
        }
        let retry = self.retry;
        self.retry = retry.map(|retry| retry * 2).filter(|retry| *retry <= LAST_RETRY);
        let next = retry.map(|retry| now + retry).into_iter().chain(self.tick.map(|tick| next_tick(now, tick))).min();
        if let Some(next) = next {
            self.look_by(next.max(self.free_at()));
        }
    }

    fn free_at(&self) -> Instant {
        self.glances.iter().fold(self.looks.free_at, |at, glances| at.min(glances.free_at))
    }

    fn look_by(&mut self, at: Instant) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }
}

/// All sources tick together, so that one round, and one poll of a server, serves them all.
pub fn next_tick(now: Instant, tick: Duration) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let into_tick = now.saturating_duration_since(*START).as_nanos() % tick.as_nanos();
    now + tick.saturating_sub(Duration::from_nanos_u128(into_tick))
}
