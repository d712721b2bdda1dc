//! Moments on the wall clock, as stores record them.

mod seconds;
mod typed;

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

pub use self::seconds::Seconds;

/// Milliseconds since 1970. Deadlines never use this: the wall clock can jump.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "String", inline, description = "")]
pub struct Time(pub i64);

impl Time {
    /// Later than any time on record.
    pub const NEVER: Self = Self(i64::MAX);

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.parse::<jiff::Timestamp>().ok().map(|stamp| Self(stamp.as_millisecond()))
    }

    pub fn local(self) -> ZonedDateTime {
        let stamp = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        stamp.to_zoned_datetime(jiff::tz::TimeZone::system())
    }

    pub fn whole_minute(self) -> Self {
        Self(self.0 - self.0.rem_euclid(60_000))
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Whether it is less than `window` before or after `of`. Counting both ways keeps a clock that was set back from
    /// stretching a window without bound.
    pub fn is_within(self, window: Duration, of: Self) -> bool {
        self.since(of).max(of.since(self)) < window
    }
}

fn millis(length: Duration) -> i64 {
    length.as_millis().try_into().unwrap_or(i64::MAX)
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, millis))
    }
}

impl Add<Duration> for Time {
    type Output = Self;
    fn add(self, length: Duration) -> Self {
        Self(self.0.saturating_add(millis(length)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;
    fn sub(self, length: Duration) -> Self {
        Self(self.0.saturating_sub(millis(length)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[expect(clippy::cast_possible_truncation, reason = "fractions of a millisecond do not matter")]
        match Value::deserialize(deserializer)? {
            Value::Number(number) => number.as_f64().map(|millis| Self(millis as i64)),
            Value::String(text) => Self::parse(&text),
            _ => None,
        }
        .ok_or_else(|| de::Error::custom("expected a time"))
    }
}
