//! Keeps a reading in order: nothing in it is older than what was read before it.
//!
//! The host writes its stores one after another, and rows are shared among the readings of a pass. Without this,
//! a reading could pair a file from after an end with rows from before it.

/// A point in the sequence of reads.
pub type Step = u64;

#[derive(Default)]
pub struct Order {
    latest: Step,
    pass_began: Step,
    /// When the newest thing in this reading was first seen.
    newest_seen: Step,
}

impl Order {
    pub fn now(&mut self) -> Step {
        self.latest += 1;
        self.latest
    }

    pub fn begin_pass(&mut self) {
        self.pass_began = self.now();
        self.begin_reading();
    }

    pub fn begin_reading(&mut self) {
        self.newest_seen = self.pass_began;
    }

    /// The reading has taken in something that was first seen at this step.
    pub fn advance_to(&mut self, step: Step) {
        self.newest_seen = self.newest_seen.max(step);
    }

    /// Whether the reading may go on with something that was last known to be current at this step.
    pub fn admits(&self, checked_at: Step) -> bool {
        checked_at >= self.newest_seen
    }
}
