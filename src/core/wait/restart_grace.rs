//! How long the evidence for `lost` must stand before a wait believes it.

use std::time::Duration;

use tokio::time::Instant;

use super::read::SECOND_LOOK;
use crate::facts::Gateway;
use crate::time::Time;

/// The time that a dead gateway gets to come back. It then gets as long again to take the run up.
const RESTART: Duration = Duration::from_secs(20);
/// A little more than the time between two heartbeats of a gateway's lease.
const LEASE_HEARTBEAT: Duration = Duration::from_secs(35);
/// A gateway whose stores changed this lately is looked at again before it is called dead.
const JUST_NOW: Duration = Duration::from_secs(2);

/// The state of the gateway that made a run look lost, and from when that is to be believed.
#[derive(Default)]
pub struct RestartGrace(Option<(Gateway, Instant)>);

impl RestartGrace {
    /// From when to believe that the run is lost. `None` if that is past the call's deadline.
    pub fn ends_at(&mut self, gateway: Gateway, read_at: Instant, deadline: Instant) -> Option<Instant> {
        let after_restart = (read_at + RESTART).min(deadline).max(read_at);
        let at = match (self.0, gateway) {
            (Some((known, at)), _) if known == gateway => at,
            // The process looks dead, yet its stores still change: its id may be from another container.
            (Some((Gateway::Dead { pid: known, .. }, _)), Gateway::Dead { pid, .. }) if pid == known => {
                read_at + LEASE_HEARTBEAT
            }
            (_, Gateway::Dead { last_write: Some(at), .. }) if at.is_within(JUST_NOW, Time::now()) => {
                after_restart.max(read_at + SECOND_LOOK)
            }
            _ => after_restart,
        };
        self.0 = Some((gateway, at));
        (at <= deadline.max(read_at) + SECOND_LOOK).then_some(at)
    }
}
