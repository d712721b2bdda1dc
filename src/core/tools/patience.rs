//! How long a host lets one tool call run. A call returns `timeout` before that, so that the model can wait again.

use std::time::Duration;

use crate::time::Seconds;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Patience {
    pub(super) longest: Duration,
    /// The limit of a call whose `timeoutSeconds` tells Codex to wait longer.
    pub(super) longest_if_told: Duration,
}

impl Patience {
    pub fn fixed(longest: Duration) -> Self {
        Self { longest, longest_if_told: longest }
    }

    pub fn longest_call(self, told: Option<Seconds>) -> Duration {
        told.map_or(self.longest, |told| told.0.clamp(self.longest, self.longest_if_told))
    }
}
