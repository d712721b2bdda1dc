//! Moments on the wall clock, as stores record them, and lengths of time, as callers give them.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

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

    pub fn whole_minute(self) -> Self {
        Self(self.0 - self.0.rem_euclid(60_000))
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Either way, so that a clock that was set back cannot stretch a window without bound.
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

/// A length of time that is written as a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, JsonSchema)]
#[schemars(with = "f64", inline, description = "")]
pub struct Seconds(pub Duration);

impl Seconds {
    /// `None` for a negative or non-finite number.
    pub fn new(seconds: f64) -> Option<Self> {
        let valid = seconds.is_finite() && seconds >= 0.0;
        valid.then(|| Self(Duration::try_from_secs_f64(seconds.abs()).unwrap_or(Duration::MAX)))
    }

    pub fn rounded(length: Duration) -> Self {
        Self(Duration::new(length.as_secs(), length.subsec_millis() * 1_000_000))
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[expect(clippy::cast_precision_loss, reason = "one division prints 1.118, where `as_secs_f64` adds noise")]
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_nanos() as f64 / 1e9),
        }
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let seconds = value.as_f64().and_then(Self::new);
        seconds.ok_or_else(|| de::Error::custom(format!("expected a finite number of seconds, 0 or more, not {value}")))
    }
}
