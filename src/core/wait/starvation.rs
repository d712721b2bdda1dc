//! Notices that all of a sub-agent's children stay queued. A sub-agent holds one of the host's concurrency slots
//! while it waits, and that may be the very one that its children are queued for.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Call;
use crate::verdict::Phase;

const STARVED_AFTER: Duration = Duration::from_secs(20);
const CHECK_EVERY: Duration = Duration::from_secs(2);

/// The phase of one run while it is unfinished.
pub type SharedPhase = Arc<Mutex<Option<Phase>>>;

pub struct Starvation {
    check_at: Instant,
    queued_since: Instant,
}

impl Starvation {
    /// `None` unless the caller is a sub-agent.
    pub fn of(call: &Call) -> Option<Self> {
        call.caller()?.child_id()?;
        Some(Self { check_at: call.began + CHECK_EVERY, queued_since: call.began })
    }

    /// Resolves once all have been queued for too long. The time counted so far is kept if this is dropped.
    pub async fn noticed(&mut self, phases: &[SharedPhase]) {
        loop {
            sleep_until(self.check_at).await;
            self.check_at += CHECK_EVERY;
            if !are_all_queued(phases) {
                self.queued_since = Instant::now();
            }
            if self.queued_since.elapsed() >= STARVED_AFTER {
                return;
            }
        }
    }
}

fn are_all_queued(phases: &[SharedPhase]) -> bool {
    let mut phases = phases.iter().filter_map(|phase| *phase.lock().unwrap_or_else(PoisonError::into_inner)).peekable();
    phases.peek().is_some() && phases.all(|phase| phase == Phase::Queued)
}
