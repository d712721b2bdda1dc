//! When to look at one source: at once after an event, a few more times if it is a database, and never so
//! often that a busy gateway makes waiting expensive.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use foldhash::HashMap;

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

/// Looks that find nothing get one part in so many of the time, and are put off by so long at most.
const LOOKS: (u32, Duration) = (80, Duration::from_millis(500));
/// Most of a look at PostgreSQL is spent on waiting for the server.
const LOOKS_AT_SERVER: (u32, Duration) = (10, Duration::from_millis(500));
/// While a busy SQLite database waits for its next look, glances keep wakes prompt.
const GLANCES: (u32, Duration) = (25, Duration::from_millis(10));
/// All followed scans together get one part in this many of the time. With the file events between them, that is 1/80.
const SCAN_SHARE: u32 = 120;
/// What a look may cost for each answer that it changes.
const EARNED: Duration = Duration::from_millis(2);
/// How much quiet time can be saved up for a burst.
const SAVINGS: Duration = Duration::from_secs(3);

/// Keeps work within a share of the time.
struct Budget {
    /// When the work so far has been made up for by rest.
    free_at: Instant,
}

impl Budget {
    fn full() -> Self {
        let now = Instant::now();
        Self { free_at: now.checked_sub(SAVINGS).unwrap_or(now) }
    }

    fn owe(&mut self, rest: Duration) {
        self.free_at = self.free_at.max(Self::full().free_at) + rest;
    }
}

/// By the hash of the question, and not by its follower, who may be woken by each scan and come straight back.
#[derive(Default)]
pub struct ScanBudgets {
    budgets: HashMap<u64, Budget>,
    /// What the looks since the last scan have cost, which the next one pays for.
    pub looks: Duration,
}

impl ScanBudgets {
    pub fn charge(&mut self, question: u64, cost: Duration) {
        // Looks add up over a long quiet time, which has paid for them already.
        let (now, cost) = (Instant::now(), cost + std::mem::take(&mut self.looks).min(cost * 3));
        let others = self.budgets.iter().filter(|(other, budget)| **other != question && budget.free_at > now).count();
        let rest = cost.saturating_mul(SCAN_SHARE.saturating_mul(u32::try_from(others + 1).unwrap_or(u32::MAX)));
        let budget = self.budgets.entry(question).or_insert_with(Budget::full);
        // Calls that ask the same are never put off, and many of them must not silence a follower for long.
        budget.free_at = budget.free_at.min(now + rest * 2);
        budget.owe(rest);
    }

    /// `None` if the question may be asked now.
    pub fn rests_until(&self, question: u64) -> Option<Instant> {
        self.budgets.get(&question).map(|budget| budget.free_at).filter(|at| *at > Instant::now())
    }

    pub fn tidy(&mut self) {
        self.budgets.retain(|_, budget| budget.free_at > Budget::full().free_at);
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
        self.look_by(self.free_at());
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

    pub fn after_look(&mut self, was_glance: bool, cost: Duration, changed_answers: u32) {
        let (budget, (share, longest_delay)) = match &mut self.glances {
            Some(glances) if was_glance => (glances, GLANCES),
            _ if matches!(self.kind, Kind::Postgres(_)) => (&mut self.looks, LOOKS_AT_SERVER),
            _ => (&mut self.looks, LOOKS),
        };
        let now = Instant::now();
        budget.owe(cost.saturating_sub(EARNED.saturating_mul(changed_answers)) * share);
        budget.free_at = budget.free_at.min(now + longest_delay);
        self.last_cost = cost;
        if was_glance {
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
fn next_tick(now: Instant, tick: Duration) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let into_tick = now.saturating_duration_since(*START).as_nanos() % tick.as_nanos();
    now + tick.saturating_sub(Duration::from_nanos_u128(into_tick))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_rests_in_proportion_to_its_own_cost() {
        let (mut budgets, began) = (ScanBudgets::default(), Instant::now());
        budgets.charge(1, Duration::from_secs(2));
        budgets.charge(2, Duration::from_millis(1));
        assert!(budgets.rests_until(1).unwrap() > began + Duration::from_secs(2) * 80);
        assert_eq!(budgets.rests_until(2), None);
    }

    #[test]
    fn slow_scans_share_one_budget() {
        let (mut budgets, began) = (ScanBudgets::default(), Instant::now());
        (1..=3).for_each(|question| budgets.charge(question, Duration::from_secs(1)));
        assert!(budgets.rests_until(3).unwrap() > began + Duration::from_secs(3) * 80);
    }
}
