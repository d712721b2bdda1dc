//! The gateway and the session from which the plugin's tools are called.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::config::Config;
use super::harness::Harness;
use crate::Result;
use crate::key::SessionKey;

/// What only the gateway's JavaScript can do for a tool.
pub trait Host: Send + Sync {
    /// Each text with its secrets masked, or `None` if it has none.
    fn redact<'a>(&'a self, texts: Vec<&'a str>) -> BoxFuture<'a, Result<Vec<Option<String>>>>;
    /// Resolves when the spawns and sends in the same model message have returned.
    fn siblings(&self) -> BoxFuture<'_, Result<()>>;
}

pub struct CallSite {
    pub caller: SessionKey,
    pub host: Arc<dyn Host>,
    pub harness: Harness,
    pub config: Config,
    /// Whether the plugin follows the host's turns, and so can wait for the children that their parent has left.
    pub follows_turns: bool,
}

impl CallSite {
    /// Whether the plugin can give the caller a new turn when its children finish.
    /// A child's or a cron job's run is over when its turn is, and the host would wake the main session instead.
    pub(super) fn will_wake(&self) -> bool {
        let is_one_run = self.caller.child_id().is_some() || self.caller.bare().starts_with("cron:");
        self.follows_turns && self.harness.can_wake_sessions() && !is_one_run
    }
}
