//! Keeps a reading in order: nothing in it is older than what was read before it.
//!
//! The host writes its stores one after another, and rows are shared among the readings of a pass. Without this,
//! a reading could pair a file from after an end with rows from before it.

/// A point in the sequence of reads.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

#[derive(Default)]
pub struct Order {
    latest: Moment,
    pass_began: Moment,
    /// When the newest thing in this reading was first seen.
    horizon: Moment,
}

impl Order {
    pub fn now(&mut self) -> Moment {
        self.latest.0 += 1;
        self.latest
    }

    pub fn begin_pass(&mut self) {
        self.pass_began = self.now();
        self.begin_reading();
    }

    pub fn begin_reading(&mut self) {
        self.horizon = self.pass_began;
    }

    /// The reading has taken in something that was first seen at this moment.
    pub fn advance_to(&mut self, moment: Moment) {
        self.horizon = self.horizon.max(moment);
    }

    /// Whether the reading may go on with something that was last known to be current at this moment.
    pub fn admits(&self, checked_at: Moment) -> bool {
        checked_at >= self.horizon
    }
}
