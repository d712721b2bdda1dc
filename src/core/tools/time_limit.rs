//! How long a host lets one tool call run. A call returns `timeout` before that, so that the model can wait again.

use std::time::Duration;

use crate::time::Seconds;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeLimit {
    pub(super) longest: Duration,
    /// The limit of a call whose `timeoutSeconds` tells Codex to wait longer.
    pub(super) longest_on_request: Duration,
}

impl TimeLimit {
    pub fn longest_call(self, requested: Option<Seconds>) -> Duration {
        requested.map_or(self.longest, |requested| requested.0.clamp(self.longest, self.longest_on_request))
    }
}
